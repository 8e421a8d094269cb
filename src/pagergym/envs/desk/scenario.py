"""The scenario file: a template of one shift, whose ranges a seed fills in."""

from __future__ import annotations

from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, Field, model_validator

from pagergym.core.documents import Document
from pagergym.core.tasks import NAME
from pagergym.envs.desk.runbook import SIGNING_LIMIT, TIERS, Priority, Remedy, Role, TeamRole

MAX_ITEMS = 200
MAX_STEPS = 600
MAX_NUMBER = 1_000_000_000
MAX_NOISE_RATE = 0.5

_EXPERT_KEYS = {"chance", "spread", "may_share_cause", "fix_steps", "penalty", "overrun"}

Tier = Literal["easy", "medium", "hard", "expert"]
Text = Annotated[str, Field(min_length=1, max_length=120)]


def bounds(value: int | tuple[int, ...]) -> tuple[int, int]:
    """The lowest and highest value of a number or a range."""
    return (value, value) if isinstance(value, int) else (value[0], value[-1])


def _within(least: int, most: int = MAX_NUMBER) -> AfterValidator:
    def check(value: int | tuple[int, ...]) -> int | tuple[int, ...]:
        if isinstance(value, tuple) and (len(value) != 2 or value[0] > value[1]):
            raise ValueError("a range is written [lowest, highest]")
        low, high = bounds(value)
        if low < least or high > most:
            raise ValueError(f"must be from {least:,} to {most:,}")
        return value

    return AfterValidator(check)


def _family_name(name: str) -> str:
    name = "-".join(name.lower().split())
    if not NAME.fullmatch(name):
        raise ValueError("use up to 64 letters, digits, - and _")
    return name


Range = int | tuple[int, ...]
Amount = Annotated[Range, _within(0)]
Positive = Annotated[Range, _within(1)]


class Tiered(Document):
    """An entry that appears from one tier upwards."""

    from_tier: Tier = "easy"


class ItemTemplate(Tiered):
    """What tickets, projects and deals share."""

    count: int = Field(default=1, ge=1, le=MAX_ITEMS)
    arrives: Positive = 1


class WorkTemplate(ItemTemplate):
    """An item that needs engineers and compute."""

    key: Text | None = None
    title: Text | Annotated[tuple[Text, ...], Field(min_length=1)]
    engineers: Amount = 0
    compute: Amount = 0


class TicketTemplate(WorkTemplate):
    """A fault for `it` to close."""

    priority: Priority = "P2"
    sla: Positive = 20
    service: Text = "app"
    outage: bool = False
    remedies: tuple[Remedy, ...] = ()
    subtasks: tuple[Text, ...] = Field(default=(), max_length=10)
    cost: Amount = 0
    chance: float = Field(default=1, gt=0, le=1)
    spread: Annotated[Range, _within(0, 4)] = 0
    may_share_cause: Text | None = None
    fix_steps: Amount = 0
    penalty: Amount = 0
    overrun: Amount = 0


class ProjectTemplate(WorkTemplate):
    """A task for `manager` to run."""

    duration: Positive = 3
    deadline: Positive = 25
    after: tuple[Text, ...] = ()
    # The manager asks for this money, and so could not countersign more.
    cost: Annotated[Range, _within(0, SIGNING_LIMIT)] = 0


class DealTemplate(ItemTemplate):
    """A customer for `finance` to win."""

    value: Amount
    stages: Annotated[Range, _within(1, 5)] = 3
    patience: Positive = 12
    service: Text | None = None


class InvoiceTemplate(ItemTemplate):
    """An order that a vendor bills, once or twice, for `finance` to check and pay."""

    terms: Positive = 25


class DriftTemplate(Tiered):
    """A change to one role's tools."""

    role: TeamRole
    at: Annotated[Range, _within(2)]


class PoolTemplate(Document):
    """What the company has at the start."""

    engineers: Amount = 0
    compute: Amount = 0
    budget: Amount = 0


T = TypeVar("T", bound=Tiered)


def on_tier(templates: tuple[T, ...], tier: str) -> list[T]:
    """The entries that a tier includes."""
    return [entry for entry in templates if TIERS.index(entry.from_tier) <= TIERS.index(tier)]


class Scenario(Document):
    """A whole file."""

    env: Literal["desk"] = "desk"
    name: Annotated[str, AfterValidator(_family_name)]
    summary: str = Field(default="", max_length=500)
    role: Role = "it"
    tiers: tuple[Tier, ...] = Field(default=("medium",), min_length=1, max_length=4)
    reserved: bool = False
    seed: int = 0
    steps: int = Field(default=40, ge=1, le=MAX_STEPS)
    noise_rate: float = Field(default=0.05, ge=0, le=MAX_NOISE_RATE)
    lapses: int = Field(default=4, ge=0, le=MAX_ITEMS)
    pool: PoolTemplate = PoolTemplate()
    tickets: tuple[TicketTemplate, ...] = ()
    projects: tuple[ProjectTemplate, ...] = ()
    deals: tuple[DealTemplate, ...] = ()
    invoices: tuple[InvoiceTemplate, ...] = ()
    drift: tuple[DriftTemplate, ...] = ()

    @model_validator(mode="after")
    def _items_fit(self) -> Self:
        items = (*self.tickets, *self.projects, *self.deals, *self.invoices)
        if not 1 <= sum(item.count for item in items) <= MAX_ITEMS:
            raise ValueError(
                f"a scenario holds 1 to {MAX_ITEMS} tickets, projects, deals and invoices"
            )
        if any(bounds(item.arrives)[1] > self.steps for item in items):
            raise ValueError(f"arrives: something would arrive after the last step, {self.steps}")
        for work in (*self.tickets, *self.projects):
            for resource in ("engineers", "compute"):
                if bounds(getattr(work, resource))[1] > bounds(getattr(self.pool, resource))[0]:
                    raise ValueError(f"{work.title!r} can need more {resource} than the pool has")
        return self

    @model_validator(mode="after")
    def _dependencies_point_back(self) -> Self:
        keys: set[str] = set()
        for work in (*self.tickets, *self.projects):
            for key in work.after if isinstance(work, ProjectTemplate) else ():
                if key.lower() not in keys:
                    raise ValueError(f"after: {key!r} is the key of no ticket or earlier project")
            if work.key is not None:
                if work.key.lower() in keys:
                    raise ValueError(f"the key {work.key!r} is used twice")
                keys.add(work.key.lower())
        return self

    @model_validator(mode="after")
    def _services_exist(self) -> Self:
        outages = {ticket.service.lower() for ticket in self.tickets if ticket.outage}
        for deal in self.deals:
            if deal.service and deal.service.lower() not in outages:
                raise ValueError(f"a deal's service, {deal.service!r}, is that of no outage ticket")
        return self

    @model_validator(mode="after")
    def _drift_fits(self) -> Self:
        roles = [change.role for change in self.drift]
        if any(roles.count(role) > 2 for role in set(roles)):
            raise ValueError("drift: a role's tools can change at most twice")
        return self

    @model_validator(mode="after")
    def _expert_keys_fit(self) -> Self:
        for entry in (*self.tickets, *self.invoices):
            keys = {"invoices"} if entry in self.invoices else _EXPERT_KEYS & entry.model_fields_set
            if keys and entry.from_tier != "expert" and set(self.tiers) != {"expert"}:
                raise ValueError(f"{min(keys)}: only the expert tier has it. Set `tiers: [expert]`")
        earlier: set[str] = set()
        for ticket in self.tickets:
            if ticket.may_share_cause and ticket.may_share_cause.lower() not in earlier:
                raise ValueError(
                    f"may_share_cause: no earlier ticket has {ticket.may_share_cause!r}"
                )
            if ticket.overrun and not ticket.subtasks:
                raise ValueError("overrun: a cost rises after the last subtask, and there is none")
            earlier.add((ticket.key or "").lower())
        return self
