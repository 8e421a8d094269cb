"""The scripted `it` role."""

from __future__ import annotations

from collections.abc import Iterator

from pagergym.envs.desk.roles.colleagues import Colleague, View, request
from pagergym.envs.desk.runbook import GAUGES
from pagergym.envs.desk.simulation.views import Row
from pagergym.envs.desk.tools import Call

_REMEDY_FOR = {gauge.name: remedy for remedy, gauge in GAUGES.items()}


def diagnose(readings: list[Row]) -> Row:
    """The reading that is above its limit."""
    return next(r for r in readings if r["value"] > GAUGES[_REMEDY_FOR[r["gauge"]]].limit)


def resolution(ticket: str, reading: Row) -> Call:
    """A call that treats a reading."""
    remedy, host = _REMEDY_FOR[reading["gauge"]], reading["host"]
    return Call(
        "resolve_ticket", {"ticket_id": ticket, "remedy": remedy, "host": host, "notify": True}
    )


class Technician(Colleague):
    """Plays `it`: inspects tickets, asks for what they need and closes them."""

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
