"""The things that a company holds: its work, its requests, its messages and its resources."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

Event = dict[str, Any]
"""One line of an order's record, or of a quote."""


class Reading(NamedTuple):
    """One gauge of one host."""

    host: str
    gauge: str
    value: int


@dataclass(kw_only=True)
class Subtask:
    """A step that comes before its ticket's remedy."""

    id: str
    title: str
    after: str | None
    done_at: int | None = None


@dataclass(kw_only=True)
class Item:
    """Something that earns points, by a due step."""

    owner: ClassVar[str]

    id: str
    title: str
    points: int
    arrives: int
    due: int
    penalty: int = 0
    """Points that running out of time costs, besides the usual half."""
    status: str = "open"
    ended: int | None = None
    breached: bool = False
    briefed_by: str | None = None
    """Who passed on a fact that finishing it takes."""


@dataclass(kw_only=True)
class Work(Item):
    """An item that holds resources and money until it ends."""

    needs_engineers: int
    needs_compute: int
    cost: int
    engineers: int = 0
    compute: int = 0
    funded: int = 0


@dataclass(kw_only=True)
class Ticket(Work):
    """A fault, with the remedy and host that cure it."""

    owner = "it"

    priority: str
    service: str
    outage: bool
    readings: list[Reading]
    remedy: str
    host: str
    subtasks: list[Subtask]
    entry: str = ""
    """On `expert`, the host that users reach. The cause may lie some hosts away."""
    suspect: str = ""
    """The host that the reporter blames."""
    fix_steps: int = 0
    """How long the right remedy still has to run."""
    overrun: int = 0
    """What the cost rises by, once the subtasks are done."""
    quote: list[Event] = field(default_factory=list)
    """The cost, line by line."""


@dataclass(kw_only=True)
class Project(Work):
    """A task that runs for some steps."""

    owner = "manager"

    steps_left: int
    after: list[str]


@dataclass(kw_only=True)
class Deal(Item):
    """A customer, won by one right move at each stage."""

    owner = "finance"

    value: int
    patience: int
    service: str | None
    discount: int
    moves: list[str]
    remarks: list[str]
    stage: int = 0


@dataclass(kw_only=True)
class Invoice(Item):
    """A vendor's bill, which may ask for more than its order owes."""

    owner = "finance"

    order: str
    billed: int
    account: str


@dataclass(kw_only=True)
class Host:
    """A machine, with one gauge's recent samples and those of the same hour last week."""

    name: str
    gauge: str
    samples: list[int]
    last_week: list[int]
    calls: list[str] = field(default_factory=list)
    called_by: list[str] = field(default_factory=list)
    spans: dict[str, dict[str, str]] = field(default_factory=dict)
    """By neighbour: `since` or `until` when calls were made, unless they always are."""

    @property
    def reading(self) -> Reading:
        return Reading(self.name, self.gauge, self.samples[-1])


class Risk(NamedTuple):
    """A P1 that the forecast allows for, until it arrives or its last chance has passed."""

    ticket: str
    least: int
    most: int
    until: int


@dataclass(kw_only=True)
class ExpertState:
    """What only the `expert` tier has."""

    lag: int
    """How many steps the records of subtasks and payments run behind."""
    hosts: dict[str, Host] = field(default_factory=dict)
    orders: dict[str, list[Event]] = field(default_factory=dict)
    risks: list[Risk] = field(default_factory=list)
    unanswered: dict[str, bool] = field(default_factory=dict)
    """Subtasks and invoices whose first change times out, and whether it then takes effect."""


@dataclass(kw_only=True)
class Request:
    """A request for an item's money."""

    id: str
    by: str
    item: str
    amount: int
    status: str
    countersigned_by: str | None = None


@dataclass(frozen=True, kw_only=True)
class Mail:
    """A message between roles."""

    step: int
    sender: str
    to: str
    facts: dict[str, str | int]


@dataclass(kw_only=True)
class Pool:
    """An amount of each resource."""

    engineers: int
    compute: int
    budget: int
