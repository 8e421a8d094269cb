"""The scripted `it` role."""

from __future__ import annotations

from collections.abc import Iterator

from pagergym.envs.desk.roles.colleagues import Colleague, request
from pagergym.envs.desk.runbook import GAUGES, SAMPLE_TIMES
from pagergym.envs.desk.simulation.views import Row, View
from pagergym.envs.desk.tools import Call

_UNUSUAL_SHARE_OF_LIMIT = 0.15
_REMEDY_FOR = {gauge.name: remedy for remedy, gauge in GAUGES.items()}


def limit_of(reading: Row) -> int:
    """The highest value at which a reading's gauge is well."""
    return GAUGES[_REMEDY_FOR[reading["gauge"]]].limit


def diagnose(readings: list[Row]) -> Row:
    """The reading that is above its limit."""
    return next(r for r in readings if r["value"] > limit_of(r))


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

    def cause(self, details: Row) -> Row:
        """The reading to treat."""
        return diagnose(details["readings"])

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
            yield resolution(name, self.cause(details))


class ExpertTechnician(Technician):
    """Follows trouble back to where it began, and checks before it repeats a subtask."""

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self._hosts: dict[str, Row] = {}
        self._lag = 0
        self._in_doubt: dict[str, int] = {}
        """Tickets with a subtask that timed out, and the step at which it did."""
        self._told_at: dict[str, int] = {}

    def notice(self, view: View) -> None:
        super().notice(view)
        result, step = view["result"], view["step"] - 1
        if "host" in result:
            host = result["host"]
            self._hosts[host["host"]] = host | {"began": self._began(host)}
        if details := result.get("inspected"):
            self._lag = step - 1 - details["as_of"]
            self._done |= {subtask["id"] for subtask in details["subtasks"] if subtask["done"]}
            if details["as_of"] >= self._in_doubt.get(details["id"], step):
                del self._in_doubt[details["id"]]
        if (cost := result.get("new_cost")) and (old := self.inspected.get(cost["id"])):
            self.inspected[cost["id"]] = old | {"needs": old["needs"] | {"money": cost["money"]}}
        if call := self.unanswered("resolve_subtask"):
            self._doubt(call["subtask_id"], step)
        if about := result.get("sent", {}).get("about"):
            self._told_at[about] = step

    def options(self) -> Iterator[Call]:
        """A remedy comes first, since it frees the pool. Then the most urgent ticket's work."""
        tickets = self.by_urgency("tickets")
        # A ticket that is under way keeps its place, so that one cause is not worked on twice.
        tickets.sort(key=lambda row: row["id"] not in self._told_at)
        calls: list[Call] = []
        causes = set()
        for ticket in tickets:
            name = ticket["id"]
            if name not in self.inspected:
                calls.append(Call("inspect_ticket", {"ticket_id": name}))
                continue
            cause, unseen = self._trace(self.inspected[name])
            if unseen:
                calls.append(Call("inspect_host", {"host": unseen}))
            elif cause["host"] not in causes and ticket["status"] == "open":
                calls += self._attend(ticket, self.inspected[name])
            causes.add(cause["host"])
        yield from sorted(calls, key=lambda call: call.tool != "resolve_ticket")

    def cause(self, details: Row) -> Row:
        return self._trace(details)[0]

    def _doubt(self, subtask: str, step: int) -> None:
        for name, details in self.inspected.items():
            if any(each["id"] == subtask for each in details["subtasks"]):
                self._in_doubt[name] = step

    def _attend(self, ticket: Row, details: Row) -> Iterator[Call]:
        name, step = ticket["id"], self.view["step"]
        if ticket["holds_engineers"] and step > self._told_at.get(name, 0) + 2:
            self._reported.discard(name)  # if it holds too little, the manager misheard
        if name not in self._in_doubt:
            yield from self._work_on(ticket, details)
        elif step - 1 - self._lag >= self._in_doubt[name]:
            yield Call("inspect_ticket", {"ticket_id": name})

    def _trace(self, details: Row) -> tuple[Row, str | None]:
        """The earliest trouble found so far, and a host to inspect before that is the cause."""
        high = [reading for reading in details["readings"] if reading["value"] > limit_of(reading)]
        if len(high) == 1:
            return high[0], None
        host = self._hosts.get(details["entry"])
        if host is None:
            return {"host": details["entry"]}, details["entry"]
        while True:
            links = [link for link in host["neighbours"] if link["value"] > limit_of(link)]
            unseen = next((link["host"] for link in links if link["host"] not in self._hosts), None)
            source = next((link["host"] for link in links if self._came_by(link, host)), None)
            # An unhurried player looks at every suspect before it moves on.
            if source is None or (unseen and self.unhurried):
                return host, unseen
            host = self._hosts[source]

    def _came_by(self, link: Row, host: Row) -> bool:
        """Whether a neighbour was in trouble first, and calls were made between then and now."""
        if link["host"] not in self._hosts:
            return False
        theirs, ours = self._hosts[link["host"]]["began"], host["began"]
        since, until = link.get("since", theirs), link.get("until", ours)
        return bool(theirs < ours and since <= ours and until >= theirs)

    def _began(self, host: Row) -> str:
        """Since when the host has been well above last week. "never" sorts after any time."""
        began, margin = "never", _UNUSUAL_SHARE_OF_LIMIT * limit_of(host)
        for time, today, before in zip(
            SAMPLE_TIMES, host["samples"], host["last_week"], strict=True
        ):
            began = min(began, time) if today - before > margin else "never"
        return began
