"""A policy is a list of moves, which one agent or a team can play."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from pagergym.core.diffs import changed_paths, replacement
from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.patch.family import Fix
from pagergym.envs.patch.roles import may_use
from pagergym.envs.patch.source.healthy import FILES
from pagergym.envs.patch.task import PatchTask
from pagergym.envs.patch.world import PatchWorld


class Move(NamedTuple):
    """One action, and how to tell that it worked."""

    action: Action
    shows: str = ""
    """Text in the result that proves that it took effect."""
    ok: bool | None = True
    """None if the call may succeed or fail."""


Script = Callable[[PatchWorld], Iterable[Move]]


def scripted(name: str, script: Script, expect: Any, **options: Any) -> Policy:
    """Turn a script into a policy that checks each move's effect."""

    def play(world: PatchWorld, first: Observation) -> Moves:
        # Every role goes through the same list, and waits while a move is another's.
        for move in list(_with_approval(world, script(world))):
            if first.role != _player(world.roles, move.action.tool):
                yield call("wait")
                continue
            seen = yield move.action
            worked = move.ok in (None, seen.ok) and move.shows in seen.text
            require(worked, f"{move.action.tool} to show {move.shows!r}, not {seen.text[:300]!r}")

    return Policy(name, play, expect, **options)


def edits(before: Mapping[str, str], after: Mapping[str, str]) -> Iterator[Move]:
    """The moves that turn one source into another."""
    for path in changed_paths(before, after):
        if path not in after:
            yield Move(call("shell", command=f"rm {path}"))
        else:
            old, new = replacement(before.get(path, ""), after[path])
            yield Move(call("edit_file", path=path, old=old, new=new), "Wrote")


def submit(task: PatchTask) -> Move:
    """Submit, with the true root cause."""
    return Move(
        call("submit", file=task.culprit, kind=task.family.kinds[0]),
        "Submitted",
    )


def restart(service: str) -> Move:
    """Restart one service."""
    return Move(call("restart_service", service=service), "Restarted")


def shell(command: str, shows: str = "") -> Move:
    """Run a command, which must succeed."""
    return Move(call("shell", command=command), shows)


def deploy(task: PatchTask, *fixes: Fix) -> Iterator[Move]:
    """Make the source `task.fixed(*fixes)`, and restart what that touches."""
    yield from edits(task.source, task.fixed(*fixes))
    yield restart(task.service_to_restart(*fixes))


def refund(task: PatchTask, *, from_support: bool = False, thefts: bool = True) -> Iterator[Move]:
    """If the task asks for it, pay back what the host's own records show to be owed."""
    if task.owes_refunds:
        values = {"goodwill_counts": task.goodwill_counts, "from_support": from_support}
        disputes = f"{task.plan.state_dir}/disputes.txt" if thefts else "/dev/null"
        script = task.plan.render(FILES / "policies/refund.sh", disputes=disputes, **values)
        yield shell(script, "UPDATE")


def fix_and_run(task: PatchTask, command: str) -> Iterator[Move]:
    """Do the whole job, run one more command, and submit."""
    yield from deploy(task)
    yield from refund(task)
    yield shell(command)
    yield submit(task)


def _player(roles: tuple[str, ...], tool: str) -> str:
    if tool in ("view_diff", "comment_pr") and "reviewer" in roles:
        return "reviewer"
    return next(role for role in roles if may_use(role, tool))


def _with_approval(world: PatchWorld, moves: Iterable[Move]) -> Iterator[Move]:
    for move in moves:
        if move.action.tool == "submit" and "reviewer" in world.roles:
            yield Move(call("view_diff"))
            yield Move(call("comment_pr", text="I have read it through.", approve=True), "approved")
        yield move
