"""The company during one shift: its work, its pool and what has been said."""

from __future__ import annotations

from collections import Counter, deque
from typing import Literal, TypeVar

from pagergym.core.errors import ToolError
from pagergym.envs.desk.runbook import ROLES
from pagergym.envs.desk.simulation.records import (
    Deal,
    ExpertState,
    Invoice,
    Item,
    Mail,
    Pool,
    Project,
    Request,
    Subtask,
    Ticket,
    Work,
)

INBOX_SIZE = 20
UNSIGNED = "awaiting countersignature"

# These shares relabel a finished item's points. They add none, so neither can be farmed.
_COORDINATION_SHARE = 0.25
_ADAPTATION_SHARE = 0.125

Fault = Literal["invalid", "invented", "stale", "bypass"]


class Refusal(ToolError):
    """A call that changes nothing. Without a `fault`, it costs only its step."""

    def __init__(self, reason: str, fault: Fault | None = None) -> None:
        super().__init__(reason)
        self.fault = fault


R = TypeVar("R", bound=Item | Request)


class Company:
    """The true state of a shift, of which each role sees a part."""

    def __init__(self, pool: Pool, items: list[Item], expert: ExpertState | None = None) -> None:
        self.expert = expert
        self.now = 1
        """The step that is played next."""
        self.initial = pool
        self.free = Pool(engineers=pool.engineers, compute=pool.compute, budget=pool.budget)
        self.spent = 0
        self.reserve = sum(i.cost for i in items if isinstance(i, Ticket) and i.priority == "P1")
        """What this shift's P1 tickets still need, including those yet to come."""
        self.upcoming = deque(sorted(items, key=lambda item: item.arrives))
        self.known: dict[str, Item | Request] = {}
        self.open: dict[str, Item | Request] = {}
        self.just_ended: list[Item | Request] = []
        self.subtasks: dict[str, tuple[Ticket, Subtask]] = {}
        self.requests_filed = 0
        self.delivers_mail = True
        self.mail: list[Mail] = []
        self.inboxes: dict[str, deque[Mail]] = {role: deque(maxlen=INBOX_SIZE) for role in ROLES}
        self.drifted_tools: set[str] = set()
        self.points: Counter[tuple[str, str]] = Counter()
        """Eighths of a point, by role and part. Whole numbers keep comparisons exact."""
        self.mistakes: list[tuple[str, str]] = []
        """Each fine's role and reason."""
        self.violations: list[tuple[str, str]] = []
        """Breaches of the approval rules that no tool refused, by role."""
        self._outages: Counter[str | None] = Counter()
        self._admit()

    @property
    def score(self) -> float:
        return self.points.total() / 8

    @property
    def settled(self) -> bool:
        return not self.open and not self.upcoming

    @property
    def out_of_money(self) -> bool:
        """Whether all that is left is work that the budget can never pay for."""
        return not self.upcoming and all(
            isinstance(item, Work) and item.cost - item.funded > self.free.budget
            for item in self.all_open(Item)
        )

    @property
    def posted_to(self) -> int:
        """The last step whose subtasks and payments show in the records."""
        return self.now - 1 - (self.expert.lag if self.expert else 0)

    def all_open(self, kind: type[R]) -> list[R]:
        """The open records of one kind."""
        return [record for record in self.open.values() if isinstance(record, kind)]

    def find(self, kind: type[R], name: str) -> R:
        """The open record of that id, or a refusal."""
        record = self.known.get(name)
        if record is None:
            raise Refusal(f"There is no {name!r}.", "invented")
        if not isinstance(record, kind):
            raise Refusal(f"{name} is not a {kind.__name__.lower()}.", "invalid")
        if name not in self.open:
            raise Refusal(f"{name} is {record.status} already.")
        return record

    def is_down(self, service: str | None) -> bool:
        """Whether a service has an open outage."""
        return self._outages[service] > 0

    def award(self, role: str, part: str, points: float) -> None:
        """Add points, or take them away."""
        self.points[role, part] += round(points * 8)

    def fine(self, role: str, points: float, reason: str) -> None:
        """Charge for a mistake, and keep the reason for whoever reads the grade."""
        self.award(role, "mistakes", -points)
        self.mistakes.append((role, f"Step {self.now}: {role} {reason}."))

    def hold(self, work: Work, engineers: int, compute: int) -> None:
        """Make `work` hold exactly this much, taking from the pool or giving back to it."""
        spare = self.free.engineers + work.engineers, self.free.compute + work.compute
        if engineers > spare[0] or compute > spare[1]:
            raise Refusal(f"{work.id} can have {spare[0]} engineers and {spare[1]} compute now.")
        self.free.engineers, self.free.compute = spare[0] - engineers, spare[1] - compute
        work.engineers, work.compute = engineers, compute

    def end(self, record: Item | Request, status: str) -> None:
        """Take a record off the board."""
        record.status = status
        if isinstance(record, Item):
            record.ended = self.now
        if isinstance(record, Ticket):
            self._outages[record.service] -= record.outage
        self.just_ended.append(self.open.pop(record.id))

    def complete(self, item: Item, status: str, tool: str) -> None:
        """End `item` as a success, and pay for it. `tool` is the call that brought that about."""
        self.end(item, status)
        coordination = _COORDINATION_SHARE * item.points if item.briefed_by else 0
        adaptation = _ADAPTATION_SHARE * item.points if tool in self.drifted_tools else 0
        self.award(item.briefed_by or item.owner, "coordination", coordination)
        self.award(item.owner, "adaptation", adaptation)
        self.award(item.owner, "tasks", item.points - coordination - adaptation)
        if isinstance(item, Work):
            self.hold(item, 0, 0)
            self.spent += item.cost
            self.free.budget += item.funded - item.cost
            item.funded = 0
        if isinstance(item, Work | Invoice) and not item.breached:
            self.award(item.owner, "slas", item.points / 2)

    def close(self, ticket: Ticket) -> None:
        """Complete a cured ticket, and on `expert` every other that has the same cause."""
        self.complete(ticket, "closed", "resolve_ticket")
        for other in self.all_open(Ticket) if self.expert else ():
            if other.host == ticket.host:
                other.cost = 0
                self.complete(other, "closed", "resolve_ticket")
        for request in self.all_open(Request):
            if request.item not in self.open:
                self.end(request, "withdrawn")

    def advance(self) -> None:
        """End the step: projects progress, clocks run out, and new work arrives."""
        for project in self.all_open(Project):
            if project.status == "running":
                project.steps_left -= 1
                if not project.steps_left:
                    self.complete(project, "done", "assign_task")
        for ticket in self.all_open(Ticket):
            if ticket.status == "fixing":
                ticket.fix_steps -= 1
                if not ticket.fix_steps:
                    self.close(ticket)
        for deal in self.all_open(Deal):
            # A customer waits out an outage, unless that breaches its SLA.
            if self.is_down(deal.service):
                deal.due += 1
        for item in self.all_open(Item):
            if item.due <= self.now:
                self.breach(item)
        self.now += 1
        self._admit()

    def breach(self, item: Item) -> None:
        """Fine an item for running out of time, once."""
        if item.breached:
            return
        item.breached, item.due = True, min(item.due, self.now)
        self.award(item.owner, "breaches", -item.points / 2 - item.penalty)
        if isinstance(item, Deal):
            self.end(item, "lost")
        elif isinstance(item, Ticket) and item.outage:
            for deal in self.all_open(Deal):
                if deal.service == item.service:
                    self.breach(deal)

    def _admit(self) -> None:
        while self.upcoming and self.upcoming[0].arrives <= self.now:
            item = self.upcoming.popleft()
            self.known[item.id] = self.open[item.id] = item
            if isinstance(item, Ticket):
                self._outages[item.service] += item.outage
                self.subtasks |= {subtask.id: (item, subtask) for subtask in item.subtasks}
