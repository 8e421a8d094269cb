"""Competent scripted play for the team. A colleague knows only what its own views showed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, ClassVar

from pagergym.envs.desk.drift import Change, adapt
from pagergym.envs.desk.rules import UNSIGNED
from pagergym.envs.desk.runbook import GAUGES, REMARKS
from pagergym.envs.desk.schemas import LISTING_TOOL, WAIT, Call
from pagergym.envs.desk.views import Row

View = dict[str, Any]

_LIVE = ("open", "running", "pending", UNSIGNED)
_REMEDY_FOR = {gauge.name: remedy for remedy, gauge in GAUGES.items()}
_MOVE_FOR = {remark: move for move, remarks in REMARKS.items() for remark in remarks}


class Colleague(ABC):
    """`unhurried` play broadcasts, goes by due date alone, and rereads every fourth step."""

    role: ClassVar[str]

    def __init__(self, *, unhurried: bool = False) -> None:
        self.unhurried = unhurried
        self.view: View = {}
        self.changes: list[Change] = []

    def act(self, view: View) -> Call:
        self.notice(view)
        if view["schema_version"] > 1 + len(self.changes):
            return Call("read_schema", {})
        if self.unhurried and view["step"] % 4 == 1:
            return Call(LISTING_TOOL[self.role], {})
        return adapt(self.choose(), self.changes)

    def notice(self, view: View) -> None:
        """Learn from a view. Nothing else changes a colleague, so a caller may overrule a call."""
        self.view = view
        if "changes" in view["result"]:
            self.changes = [Change(**change) for change in view["result"]["changes"]]

    def choose(self) -> Call:
        """The best call now, written for version 1 of the schema."""
        return next(self.options(), WAIT)

    @abstractmethod
    def options(self) -> Iterator[Call]:
        """Useful calls, the most urgent first."""

    def rows(self, section: str) -> list[Row]:
        return [row for row in self.view["board"][section] if row["status"] in _LIVE]

    def by_urgency(self, section: str) -> list[Row]:
        if self.unhurried:
            return sorted(self.rows(section), key=lambda row: row["due"])
        return sorted(self.rows(section), key=lambda row: (row.get("priority"), row["due"]))

    def message(self, to: str, **facts: str | int) -> Call:
        return Call("send_message", {"to": "all" if self.unhurried else to, **facts})

    def unfunded_items(self) -> set[str]:
        return {request["item"] for request in self.rows("requests")}


def diagnose(readings: list[Row]) -> Row:
    return next(r for r in readings if r["value"] > GAUGES[_REMEDY_FOR[r["gauge"]]].limit)


def resolution(ticket: str, reading: Row) -> Call:
    remedy, host = _REMEDY_FOR[reading["gauge"]], reading["host"]
    return Call(
        "resolve_ticket", {"ticket_id": ticket, "remedy": remedy, "host": host, "notify": True}
    )


def request(item: Row, amount: int) -> Call:
    return Call(
        "request_budget", {"item_id": item["id"], "amount": amount, "reason": item["title"]}
    )


class Technician(Colleague):
    role = "it"

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self.inspected: dict[str, Row] = {}
        self._done: set[str | None] = {None}
        self._reported: set[str] = set()

    def notice(self, view: View) -> None:
        super().notice(view)
        result = view["result"]
        if "inspected" in result:
            self.inspected[result["inspected"]["id"]] = result["inspected"]
        if "engineers" in result.get("sent", ()):
            self._reported.add(result["sent"]["about"])
        self._done.add(result.get("subtask_done"))

    def options(self) -> Iterator[Call]:
        for ticket in self.by_urgency("tickets"):
            if ticket["id"] in self.inspected:
                yield from self._work_on(ticket, self.inspected[ticket["id"]])
            else:
                yield Call("inspect_ticket", {"ticket_id": ticket["id"]})

    def _work_on(self, ticket: Row, details: Row) -> Iterator[Call]:
        name, needs = ticket["id"], details["needs"]
        engineers, compute = needs["engineers"], needs["compute"]
        funded = ticket["funded"] >= needs["money"]
        staffed = ticket["holds_engineers"] >= engineers and ticket["holds_compute"] >= compute
        if not funded and name not in self.unfunded_items():
            yield request(ticket, needs["money"])
        if not staffed and name not in self._reported:
            yield self.message("manager", about=name, engineers=engineers, compute=compute)
        subtasks = [subtask for subtask in details["subtasks"] if subtask["id"] not in self._done]
        for subtask in subtasks:
            if subtask["after"] in self._done:
                yield Call("resolve_subtask", {"subtask_id": subtask["id"]})
        if funded and staffed and not subtasks:
            yield resolution(name, diagnose(details["readings"]))


class Manager(Colleague):
    role = "manager"

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self.needs: dict[str, tuple[int, int]] = {}
        self._asked: set[str] = set()

    def notice(self, view: View) -> None:
        super().notice(view)
        self._asked.discard(view["result"].get("sent", {}).get("about"))
        for mail in view["inbox"]:
            about = mail.get("about", "")
            if "engineers" in mail or "compute" in mail:
                engineers, compute = self.needs.get(about, (0, 0))
                self.needs[about] = mail.get("engineers", engineers), mail.get("compute", compute)
            if mail["from"] == "finance":
                self._asked.add(about)

    def options(self) -> Iterator[Call]:
        for row in self.rows("requests"):
            if row["status"] == UNSIGNED and row["by"] != self.role:
                yield Call("countersign_budget", {"request_id": row["id"]})
        plan = self._plan()
        yield from self._staff(self.by_urgency("tickets"), plan)
        for deal in self.rows("deals"):
            if deal["id"] in self._asked:
                yield self.message("finance", about=deal["id"], discount=deal["discount"])
        yield from self._staff(self.by_urgency("projects"), plan)
        for project in self.by_urgency("projects"):
            if project["funded"] < project["cost"] and project["id"] not in self.unfunded_items():
                yield request(project, project["cost"])

    def _plan(self) -> dict[str, tuple[int, int]]:
        """What each item should hold: tickets before projects, for as far as the pool goes."""
        engineers, compute = (row["total"] for row in self.view["board"]["pool"])
        unfunded = self.unfunded_items()
        wishes = {
            row["id"]: (min(engineers, need[0]), min(compute, need[1]))
            for row in self.by_urgency("tickets")
            if (need := self.needs.get(row["id"])) and row["id"] not in unfunded
        }
        for row in self.by_urgency("projects"):
            if not row["waits_for"] and row["funded"] >= row["cost"]:
                wishes[row["id"]] = row["needs_engineers"], row["needs_compute"]
        plan = {}
        for name, wish in wishes.items():
            if wish[0] <= engineers and wish[1] <= compute:
                plan[name] = wish
                engineers, compute = engineers - wish[0], compute - wish[1]
        return plan

    def _staff(self, rows: list[Row], plan: dict[str, tuple[int, int]]) -> Iterator[Call]:
        engineers, compute = (row["free"] for row in self.view["board"]["pool"])
        for row in rows:
            wish, held = plan.get(row["id"]), _held(row)
            is_ticket = "priority" in row
            if wish is None or (wish == held if is_ticket else row["status"] == "running"):
                continue
            if wish[0] > engineers + held[0] or wish[1] > compute + held[1]:
                yield from self._reclaim(plan)
            elif is_ticket:
                yield allocation(row["id"], *wish)
            else:
                yield Call("assign_task", {"task_id": row["id"]})

    def _reclaim(self, plan: dict[str, tuple[int, int]]) -> Iterator[Call]:
        for row in self.rows("projects"):
            if row["id"] not in plan and any(_held(row)):
                yield Call("pause_task", {"task_id": row["id"]})
        for row in self.rows("tickets"):
            if row["id"] not in plan and any(_held(row)):
                yield allocation(row["id"], 0, 0)


def allocation(ticket: str, engineers: int, compute: int) -> Call:
    return Call("allocate", {"ticket_id": ticket, "engineers": engineers, "compute": compute})


def _held(row: Row) -> tuple[int, int]:
    if row["status"] == "running":
        return row["needs_engineers"], row["needs_compute"]
    return row.get("holds_engineers", 0), row.get("holds_compute", 0)


class Accountant(Colleague):
    role = "finance"

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self._discounts: dict[str, int] = {}
        self._asked: set[str | None] = set()

    def notice(self, view: View) -> None:
        super().notice(view)
        self._asked.add(view["result"].get("sent", {}).get("about"))
        for mail in view["inbox"]:
            if mail["from"] == "manager" and "discount" in mail:
                self._discounts[mail.get("about", "")] = mail["discount"]
        if missed := view["result"].get("missed"):
            self._discounts.pop(missed, None)
            self._asked.discard(missed)

    def options(self) -> Iterator[Call]:
        (budget,) = self.view["board"]["pool"]
        for row in sorted(self.rows("requests"), key=lambda row: row["priority"]):
            kept_back = 0 if row["priority"] == "P1" else budget["p1_forecast"]
            if row["status"] == "pending" and row["amount"] <= budget["free"] - kept_back:
                yield Call("approve_budget", {"request_id": row["id"]})
        for deal in sorted(self.rows("deals"), key=lambda row: row.get("cold_after", 10**9)):
            name, move = deal["id"], _MOVE_FOR[deal["says"]]
            if name not in self._discounts and name not in self._asked:
                yield self.message("manager", about=name, text="Which discount did you agree?")
            elif move != "close":
                yield follow_up(name, move)
            elif name in self._discounts and "held_up_by_outage" not in deal:
                yield follow_up(name, move, discount=self._discounts[name])


def follow_up(deal: str, move: str, **terms: int) -> Call:
    return Call("follow_up", {"deal_id": deal, "move": move, "channel": "email", **terms})
