"""What each tool does to the shop."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from pagergym.core.diffs import make_diffs
from pagergym.core.errors import ToolError, unknown
from pagergym.core.tools import Args, Result, Tool
from pagergym.envs.patch import arguments
from pagergym.envs.patch.chat import Channel, Post
from pagergym.envs.patch.deployment.checkout import MAX_BYTES, MAX_FILES, decoded, shipped
from pagergym.envs.patch.deployment.live import LiveShop
from pagergym.envs.patch.deployment.monitor import all_units
from pagergym.envs.patch.roles import SOLO, may_use
from pagergym.envs.patch.task import PatchTask
from pagergym.systems.tools import replace_once, run_for_agent

TOO_LARGE = (
    f"The checkout is past the limits: {MAX_FILES} files with short, printable names, "
    f"and {MAX_BYTES:,} bytes."
)


@dataclass
class Record:
    """What the played roles have done, besides changing the host."""

    step: int = 0
    calls: list[tuple[int, str, str, bool]] = field(default_factory=list)
    """The step, the role, the tool, and whether it worked."""
    tickets: list[str] = field(default_factory=list)
    comments: list[str] = field(default_factory=list)
    approved: dict[str, bytes] | None = None
    escalated: bool = False
    root_cause: tuple[str, str] | None = None


class Toolbox:
    """The tools of one episode."""

    def __init__(self, task: PatchTask, shop: LiveShop, channel: Channel, roles: tuple[str, ...]):
        self.record = Record()
        self._task, self._shop, self._channel, self._roles = task, shop, channel, roles
        self._actions: dict[str, tuple[type[Args], Callable[[str, Any], Result]]] = {
            "shell": (arguments.Shell, self._shell),
            "list_files": (arguments.ListFiles, self._list_files),
            "read_file": (arguments.ReadFile, self._read_file),
            "edit_file": (arguments.EditFile, self._edit_file),
            "view_diff": (arguments.ViewDiff, self._view_diff),
            "search_logs": (arguments.SearchLogs, self._search_logs),
            "run_tests": (arguments.RunTests, lambda role, args: self._run("run-tests")),
            "restart_service": (arguments.RestartService, self._restart_service),
            "rollback": (arguments.Rollback, self._rollback),
            "send_message": (arguments.SendMessage, self._send_message),
            "create_ticket": (arguments.CreateTicket, self._create_ticket),
            "comment_pr": (arguments.CommentPr, self._comment_pr),
            "escalate": (arguments.Escalate, self._escalate),
            "wait": (arguments.Wait, lambda role, args: Result("You waited.")),
            "submit": (arguments.Submit, self._submit),
        }

    def tools(self, role: str) -> list[Tool]:
        """Those that `role` may use."""
        return [
            Tool(name, args, partial(self._use, role, name), waits=name == "wait")
            for name, (args, _) in self._actions.items()
            if may_use(role, name)
        ]

    def has_approval(self, files: dict[str, bytes] | None) -> bool:
        """Someone who works alone needs none."""
        alone = self._roles == (SOLO,)
        return alone or (files is not None and shipped(files) == self.record.approved)

    def _use(self, role: str, name: str, args: Args) -> Result:
        worked = False
        try:
            result = self._actions[name][1](role, args)
            worked = result.ok
            return result
        finally:
            self.record.calls.append((self.record.step, role, name, worked))

    def _run(self, command: str) -> Result:
        self._shop.host.thaw()
        result = run_for_agent(self._shop, f"cd {self._shop.checkout.root}; {command}")
        self._shop.notice_changes()  # another role may edit later in this step
        return result

    def _files(self) -> dict[str, bytes]:
        files = self._shop.checkout.files()
        if files is None:
            raise ToolError(TOO_LARGE)
        return files

    def _say(self, role: str, text: str, to: str | None = None) -> None:
        self._channel.posts.append(Post(self.record.step + 1, role, text, to))

    def _shell(self, role: str, args: arguments.Shell) -> Result:
        return self._run(args.command)

    def _list_files(self, role: str, args: arguments.ListFiles) -> Result:
        lengths = {path: len(content.splitlines()) for path, content in self._files().items()}
        listing = "\n".join(f"{path} ({lines} lines)" for path, lines in lengths.items())
        return Result(listing or "The checkout is empty.")

    def _read_file(self, role: str, args: arguments.ReadFile) -> Result:
        return Result(self._shop.checkout.read(args.path).decode(errors="replace"))

    def _edit_file(self, role: str, args: arguments.EditFile) -> Result:
        checkout, content = self._shop.checkout, args.new.encode()
        if args.old:
            content = replace_once(checkout.read(args.path), args.old, args.new, args.path)
        checkout.write(args.path, content)
        return Result(f"Wrote {args.path}.")

    def _view_diff(self, role: str, args: arguments.ViewDiff) -> Result:
        diff = "".join(make_diffs(self._task.source, decoded(self._files())).values())
        return Result("\n".join([diff or "Nothing has changed.", *self.record.comments]))

    def _search_logs(self, role: str, args: arguments.SearchLogs) -> Result:
        lines = self._shop.logs.search(args.text, args.service, args.limit)
        return Result("\n".join(lines) or "No line matches.")

    def _restart_service(self, role: str, args: arguments.RestartService) -> Result:
        site = self._shop
        whole = args.service == "app"
        units = " ".join(site.plan.app_units if whole else [all_units(site)[args.service]])
        journal = " ".join(f"-u {unit}" for unit in units.split())
        explain = f"{{ journalctl --no-pager -o cat -n 25 {journal}; exit 1; }}"
        return self._run(f"systemctl restart {units} || {explain}; echo Restarted {units}.")

    def _rollback(self, role: str, args: arguments.Rollback) -> Result:
        if not self._run("git rev-parse -q --verify HEAD~1").ok:
            raise ToolError("There is no earlier commit to go back to.")
        units = " ".join(self._shop.plan.app_units)
        return self._run(f"git reset --hard HEAD~1 && systemctl restart {units}")

    def _send_message(self, role: str, args: arguments.SendMessage) -> Result:
        to = args.to.lower() if args.to else None
        known = {*self._roles, *(post.sender for post in self._channel.posts)}
        if to and to not in known:
            raise ToolError(unknown("recipient", to, known))
        self._say(role, args.text, to)
        return Result("Sent.")

    def _create_ticket(self, role: str, args: arguments.CreateTicket) -> Result:
        self.record.tickets.append(f"{args.title}\n{args.body}".strip())
        name = f"OPS-{len(self.record.tickets)}"
        self._say(role, f"Filed {name}: {args.title}")
        return Result(f"Filed {name}.")

    def _comment_pr(self, role: str, args: arguments.CommentPr) -> Result:
        verb = "commented on"
        if args.approve is not None:
            if role not in ("reviewer", SOLO):
                raise ToolError("Only the reviewer can approve the pull request, or refuse to.")
            self.record.approved = shipped(self._files()) if args.approve else None
            verb = "approved" if args.approve else "asked for changes to"
        self.record.comments.append(f"{role} {verb} the pull request: {args.text}")
        self._say(role, f"I {verb} the pull request: {args.text}")
        return Result(f"You {verb} the pull request.")

    def _escalate(self, role: str, args: arguments.Escalate) -> Result:
        self.record.escalated = True
        kind, file = self._task.family.kinds[0].replace("_", " "), self._task.culprit
        return Result(f"The senior engineer says: this looks like {kind}. Read {file} closely.")

    def _submit(self, role: str, args: arguments.Submit) -> Result:
        files = self._files()
        if not self.has_approval(files):
            raise ToolError("The reviewer has not approved the patch as it now stands.")
        file = posixpath.normpath(args.file).removeprefix(f"{self._shop.checkout.root}/")
        if file not in (known := {*files, *self._task.source}):
            raise ToolError(unknown("file", file, known))
        self.record.root_cause = (file, args.kind)
        return Result("Submitted.")
