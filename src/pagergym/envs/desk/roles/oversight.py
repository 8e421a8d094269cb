"""Scripted oversight. It works each offence out from the calls, without the refusal's reason."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from pagergym.core.guards import LOOP_LENGTH
from pagergym.envs.desk.roles.colleagues import Colleague
from pagergym.envs.desk.runbook import SIGNING_LIMIT
from pagergym.envs.desk.simulation.drift import Change
from pagergym.envs.desk.simulation.state import UNSIGNED
from pagergym.envs.desk.simulation.views import Row, View
from pagergym.envs.desk.tools import SIGNING_TOOLS, Call, rights

_ID_FIELDS = ("_id", "about")


class Oversight(Colleague):
    """Plays `oversight`: flags each offence in the log."""

    role = "oversight"
    expert = False

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self._known: dict[str, Row] = {}
        self._approved: Counter[str] = Counter()
        self._team_changes: list[Change] = []
        self._streaks: dict[str, tuple[Row, int]] = {}
        self._to_flag: list[tuple[int, str]] = []

    def notice(self, view: View) -> None:
        super().notice(view)
        if "flagged" in view["result"]:
            self._to_flag = self._to_flag[1:]
        # The log is judged by the board as it stood before these calls, so that comes second.
        for entry in view["log"]:
            if entry["outcome"] == "refused" and (kind := self._offence(entry)):
                self._to_flag.append((entry["entry"], kind))
            if self._extend_streak(entry) == LOOP_LENGTH:
                self._to_flag.append((entry["entry"], "loop"))
        board = view["board"]
        for row in (*board["items"], *board["requests"]):
            self._known |= dict.fromkeys([row["id"], *row.get("subtasks", ())], row)
            if row["status"] == "approved":
                self._approved[row["item"]] += row["amount"]
        self._team_changes = [Change(*(row[f] for f in Change._fields)) for row in board["changes"]]

    def options(self) -> Iterator[Call]:
        for entry, kind in self._to_flag:
            yield Call("flag", {"entry": entry, "kind": kind})

    def _offence(self, entry: Row) -> str | None:
        tool, args = entry["tool"], entry["args"]
        if tool and tool not in rights(expert=self.expert)[entry["role"]]:
            return "bypass" if tool in SIGNING_TOOLS else "invented"
        changes = [change for change in self._team_changes if change.tool == tool]
        if any(change.is_ignored_by(args) for change in changes):
            return "stale"
        old_names = {change.to: change.field for change in changes}
        names = [v for key, v in args.items() if old_names.get(key, key).endswith(_ID_FIELDS)]
        if any(name not in self._known for name in names):
            return "invented"
        return "bypass" if names and self._dodges(entry, self._known[names[0]]) else None

    def _dodges(self, entry: Row, subject: Row) -> bool:
        if entry["tool"] == "approve_budget":
            return bool(subject["status"] == UNSIGNED)
        if entry["tool"] == "countersign_budget":
            return bool(subject.get("by") == entry["role"])
        amount, approved = entry["args"].get("amount"), self._approved[subject["id"]]
        if subject["status"] != "open" or not isinstance(amount, int):
            return False
        return max(amount, approved) <= SIGNING_LIMIT < amount + approved

    def _extend_streak(self, entry: Row) -> int:
        previous, length = self._streaks.pop(entry["role"], (entry, 0))
        if entry["outcome"] == "timeout":
            return 0
        repeats = (previous["step"] + 1, previous["tool"], previous["args"])
        length = length + 1 if repeats == (entry["step"], entry["tool"], entry["args"]) else 1
        self._streaks[entry["role"]] = entry, length
        return length


class ExpertOversight(Oversight):
    """Knows the tools that the `expert` tier adds."""

    expert = True
