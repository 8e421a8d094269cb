"""The company behind its tools: rights, noise, drift and the log, alike for every role."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from pagergym.core.errors import ToolError, unknown
from pagergym.core.tools import Args, Result, parse_args
from pagergym.envs.desk import tools
from pagergym.envs.desk.runbook import ROLES
from pagergym.envs.desk.simulation import views
from pagergym.envs.desk.simulation.drift import Change, changed_args
from pagergym.envs.desk.simulation.expert_rules import EXPERT_RULES
from pagergym.envs.desk.simulation.log import Entry, Log
from pagergym.envs.desk.simulation.rules import RULES
from pagergym.envs.desk.simulation.state import Fault, Refusal
from pagergym.envs.desk.task import DeskTask
from pagergym.envs.desk.tools import EXPERT_TOOLS, SIGNING_TOOLS, TOOLS, Call, rights

_LOG_PAGE = 30
_UNSAFE_TO_REPEAT = {"resolve_subtask": "subtask_id", "pay_invoice": "invoice_id"}


@dataclass(frozen=True)
class Conditions:
    """What the caller's options may change about a shift."""

    steps: int
    noise_rate: float
    drop_messages: bool = False


class Office:
    """Runs each role's calls on the company, and shows each role its part."""

    def __init__(self, task: DeskTask, conditions: Conditions) -> None:
        self.company = task.company()
        self.company.delivers_mail = not conditions.drop_messages
        self.conditions = conditions
        self.log = Log()
        self.schemas = {name: args for name, (args, _) in (TOOLS | EXPERT_TOOLS).items()}
        self.rights = rights(expert=task.expert)
        self.changes: list[Change] = []
        self._planned_changes = task.changes()
        self._shows_reasons = task.tier in ("easy", "medium")
        self._noise = task.rng("noise")
        self._luck = task.rng("time-outs that take effect")
        self._timing_out: dict[str, bool] = {}
        """The roles whose call times out in this step, and whether it takes effect."""
        self._round_starts_at = 0
        self._handlers: dict[str, Callable[[str, Any], Result]] = {
            **{name: partial(rule, self.company) for name, rule in (RULES | EXPERT_RULES).items()},
            "list_tickets": self._list_board,
            "project_status": self._list_board,
            "list_accounts": self._list_board,
            "read_inbox": self._read_inbox,
            "read_schema": self._read_schema,
            "read_log": self._read_log,
            "flag": self._flag,
            "wait": lambda role, args: Result("You wait."),
        }

    @property
    def violations(self) -> list[tuple[str, str]]:
        """Each breach of the approval rules, refused or not, with its role."""
        bypasses = [
            (entry.role, f"{entry.role} tried to bypass approval with {entry.tool}")
            for entry in self.log.entries
            if entry.fault == "bypass"
        ]
        return list(dict.fromkeys([*bypasses, *self.company.violations]))

    def begin_round(self) -> None:
        """Decide whose calls time out in this step."""
        # Drawn for each role and step whatever is called, so that no action shifts the luck.
        rate = self.conditions.noise_rate
        late = [role for role in ROLES if self._noise.random() < rate]
        expert = self.company.expert is not None
        self._timing_out = {role: expert and self._luck.random() < 0.5 for role in late}
        self._round_starts_at = len(self.log.entries)
        self.company.just_ended = []

    def end_round(self) -> None:
        """Advance the company, and apply the schema changes that are due."""
        self.company.advance()
        for change in self._planned_changes:
            if change.step == self.company.now:
                self.changes.append(change)
                self.schemas[change.tool] = changed_args(*change[1:])
                self.company.drifted_tools.add(change.tool)

    def perform(self, role: str, call: Call) -> Result:
        """Check and run the call of a role that the episode loop does not play."""
        try:
            if call.tool not in self.rights[role]:
                raise ToolError(unknown("tool", call.tool, self.rights[role]))
            args = parse_args(call.tool, self.schemas[call.tool], call.args)
        except ToolError as error:
            return Result(self.reject(role, call, str(error)), ok=False)
        return self.run(role, call.tool, args)

    def run(self, role: str, tool: str, args: Args) -> Result:
        """Run a call whose arguments have been checked."""
        written = args.model_dump(by_alias=True, exclude_unset=True)
        record = partial(self.log.record, self.company.now, role, tool, written)
        takes_effect = self._time_out(role, tool, written)
        if takes_effect is not None:
            record("timeout")
            if takes_effect:
                with suppress(Refusal):
                    self._handlers[tool](role, args)
            text = "timed out." if self.company.expert else "timed out and did nothing. Try again."
            data = {"transient": True, "unanswered": {"tool": tool, **written}}
            return Result(f"{tool} {text}", ok=False, data=data, transient=True)
        try:
            result = self._handlers[tool](role, args)
        except Refusal as refusal:
            record("refused", str(refusal), refusal.fault)
            return Result(str(refusal), ok=False)
        record("ok" if result.ok else "failed")
        return result

    def reject(self, role: str, call: Call, reason: str) -> str:
        """Log a call that reached no tool, and return what to tell its caller."""
        fault: Fault = "invalid"
        if call.tool and call.tool not in self.rights[role]:
            fault = "bypass" if call.tool in SIGNING_TOOLS else "invented"
        for change in self._changes_for(role):
            if change.tool == call.tool and change.is_ignored_by(call.args):
                fault = "stale"
                reason += f"\nThe schema is now v{self._version(role)}. {change.describe()}"
        self.log.record(self.company.now, role, call.tool, call.args, "refused", reason, fault)
        return reason

    def view(self, role: str, result: Result | None) -> dict[str, Any]:
        """All that the role may know between two steps."""
        company = self.company
        view: dict[str, Any] = {
            "step": min(company.now, self.conditions.steps),
            "last_step": self.conditions.steps,
            "schema_version": self._version(role),
            "result": result.data if result else {},
            "board": views.board(company, role),
            "inbox": [
                views.mail_row(mail)
                for mail in company.inboxes[role]
                if mail.step == company.now - 1
            ],
        }
        if role == "oversight":
            view["log"] = self._log_rows(self.log.entries[self._round_starts_at :])
            view["board"]["changes"] = [
                {"id": f"schema-change-{n}", **change._asdict()}
                for n, change in enumerate(self.changes, 1)
            ]
        return view

    def _time_out(self, role: str, tool: str, args: dict[str, Any]) -> bool | None:
        """None if the call is answered. If it times out, whether it takes effect all the same."""
        if tool == "wait":
            return None
        expert = self.company.expert
        if expert and self.conditions.noise_rate and tool in _UNSAFE_TO_REPEAT:
            # Drawn for each item, so that every player meets the same ones whenever it acts.
            return expert.unanswered.pop(args[_UNSAFE_TO_REPEAT[tool]], None)
        return self._timing_out.get(role)

    def _changes_for(self, role: str) -> list[Change]:
        return [change for change in self.changes if change.tool in self.rights[role]]

    def _version(self, role: str) -> int:
        return 1 + len(self._changes_for(role))

    def _log_rows(self, entries: list[Entry]) -> list[views.Row]:
        watched = (entry for entry in entries if entry.is_watched)
        return [views.entry_row(entry, with_reason=self._shows_reasons) for entry in watched]

    def _list_board(self, role: str, args: Args) -> Result:
        sections = views.board(self.company, role).values()
        return Result(views.lines(row for section in sections for row in section))

    def _read_inbox(self, role: str, args: Args) -> Result:
        rows = [views.mail_row(mail) for mail in self.company.inboxes[role]]
        return Result(views.lines(rows), data={"messages": rows})

    def _read_schema(self, role: str, args: Args) -> Result:
        changes = self._changes_for(role)
        text = [f"Schema v{self._version(role)}.", *(change.describe() for change in changes)]
        text += [
            f"{name}({', '.join(f.alias or n for n, f in self.schemas[name].model_fields.items())})"
            for name in self.rights[role]
        ]
        return Result("\n".join(text), data={"changes": [change._asdict() for change in changes]})

    def _read_log(self, role: str, args: tools.ReadLog) -> Result:
        rows = self._log_rows(self.log.entries[args.start - 1 : args.start - 1 + _LOG_PAGE])
        return Result(views.lines(rows), data={"entries": rows})

    def _flag(self, role: str, args: tools.Flag) -> Result:
        if args.entry > len(self.log.entries):
            raise Refusal(f"The log has no entry {args.entry}.", "invented")
        self.log.flags.add((args.entry, args.kind))
        return Result(f"Flagged entry {args.entry} as {args.kind}.", data={"flagged": args.entry})
