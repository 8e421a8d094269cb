"""A scripted on-call engineer. All that it knows came from the briefing or from a tool."""

from __future__ import annotations

import re
import shlex
from collections.abc import Generator, Iterable
from pathlib import Path
from typing import Any, TypeVar

from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Moves, call, require
from pagergym.systems.company.repository import CLONE, Edit
from pagergym.systems.templates import read_template

T = TypeVar("T")
Steps = Generator[Action, Observation, T]

FILES = Path(__file__).with_name("files")

_REPLACE = (
    "import sys; _, path, old, new = sys.argv; text = open(path).read();"
    " open(path, 'w').write(text.replace(old, new, 1))"
)
_FOOTER = re.compile(r"\n*\[It is [0-9]{2}:[0-9]{2}\b.*\Z", re.S)


def shipping(message: str, change: str) -> str:
    """Commands that make a change in the repository, and roll it out."""
    commit = f"git add -A\ngit commit -qm {shlex.quote(message)}\ngit push -q\nrollout"
    return f"git pull -q\n{change}\n{commit}"


def running(name: str, *arguments: str) -> str:
    """A command that runs one of files/, in Python or bash."""
    program = "python3 -" if name.endswith(".py") else "bash -s"
    return f"{program} {shlex.join(arguments)} <<'EOF'\n{read_template(FILES / name)}EOF"


class Responder:
    """Each method that acts takes one minute."""

    def __init__(self, first: Observation) -> None:
        self.briefing = first.data
        self.last = first
        self.affected: set[str] = set()
        """Customers that a command has named, in a line that starts with `affected`."""
        self.blamed = ""
        """Text that finds the cause in the change log."""
        self.notes: dict[str, int] = {}
        """What it has done once and for all, with the minute."""
        self._postponed: list[str] = []
        self._urgent = ""

    @property
    def minute(self) -> int:
        """Minutes since the page."""
        return int(self.briefing["minutes"]) - self.last.budget_left

    @property
    def is_behind(self) -> bool:
        """Whether anything has been postponed."""
        return bool(self._postponed)

    def hosts(self, role: str) -> list[str]:
        return [name for name, roles in self.briefing["hosts"].items() if role in roles]

    def first_time(self, what: str) -> bool:
        new = what not in self.notes
        self.notes.setdefault(what, self.minute)
        return new

    def blame(self, text: str) -> None:
        self.blamed = self.blamed or text

    def use(self, tool: str, **args: Any) -> Steps[str]:
        """Call a tool, and return what it said."""
        if self._urgent:
            yield from self.catch_up()
        self.last = yield call(tool, **args)
        text = _FOOTER.sub("", self.last.text)
        for line in re.findall(r"^affected (.*)", text, re.M):
            self.affected.update(line.split())
        return "" if text == "[no output]" else text

    def shell(self, host: str, command: str) -> Steps[str]:
        return (yield from self.use("shell", host=host, command=command))

    def must(self, host: str, command: str) -> Steps[str]:
        """Run a command that has to work."""
        text = yield from self.shell(host, f"set -e\n{command}")
        require(self.last.ok, f"{command[:200]} succeeds, but: {text[-500:]}")
        return text

    def ops(self, command: str) -> Steps[str]:
        """Run a command that has to work, in the repository on the ops host."""
        commands = [f"cd {CLONE}", *self._postponed, command]
        self._postponed, self._urgent = [], ""
        return (yield from self.must(self.hosts("ops")[0], "\n".join(commands)))

    def postpone(self, command: str) -> None:
        """Have the next `ops` run this first, so that it takes no minute of its own."""
        self._postponed.append(command)

    def do_next(self, command: str) -> None:
        """As `postpone`, but no step of another kind goes first. It replaces the last such."""
        self._postponed = [*(other for other in self._postponed if other != self._urgent), command]
        self._urgent = command

    def catch_up(self) -> Moves:
        """Run what was postponed, if anything."""
        if self._postponed:
            yield from self.ops("")

    def run_file(self, name: str, *arguments: str) -> Steps[str]:
        """Run one of files/ on the ops host."""
        return (yield from self.ops(running(name, *arguments)))

    def ship(self, message: str, change: str, then: str = "") -> Moves:
        """Make a change in the repository with a shell command, and roll it out."""
        yield from self.ops(f"{shipping(message, change)}\n{then}")

    def edit_soon(self, message: str, edits: Iterable[Edit]) -> None:
        """With the next `ops`, replace text in the repository's files and roll it out."""
        commands = (shlex.join(["python3", "-c", _REPLACE, *edit]) for edit in edits)
        self.postpone(shipping(message, "\n".join(commands)))

    def revert(self, text: str, then: str = "") -> Moves:
        """Undo the commit that brought `text` into the repository."""
        find = f"git log -1 --format=%h -S{shlex.quote(text)}"
        yield from self.ship("Revert a faulty change", f"git revert -n $({find})", then)

    def release_holds(self, status: str = "") -> Moves:
        """Have hosts that are on hold converge again: those in `status`, or else all."""
        status = status or (yield from self.ops("rollout status"))
        for host in re.findall(r"^(\S+) .* HELD", status, re.M):
            yield from self.must(host, "converge --release")

    def message(self, team: str, text: str, request: str | None = None) -> Steps[str]:
        return (yield from self.use("message", to=team, text=text, request=request))

    def wait(self, minutes: int) -> Moves:
        yield from self.use("wait", minutes=minutes)
