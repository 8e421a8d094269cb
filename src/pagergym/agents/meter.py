"""What an agent's model calls used and cost, and the cap on a run's spending."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from pagergym.core.errors import InfrastructureError, InputError

TOKEN_KINDS = ("prompt_tokens", "completion_tokens", "cached_tokens", "reasoning_tokens")


@dataclass(frozen=True)
class Spend:
    """Cached tokens are among the prompt's, and reasoning tokens among the completion's."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    cached_tokens: int = 0
    reasoning_tokens: int = 0
    cache_write_tokens: int = 0
    cost: float | None = None
    """In US dollars, or None if no price is known."""

    def __add__(self, other: Spend) -> Spend:
        kinds = (*TOKEN_KINDS, "cache_write_tokens")
        tokens = {kind: getattr(self, kind) + getattr(other, kind) for kind in kinds}
        return Spend(**tokens, cost=total_cost([self.cost, other.cost]))


def total_cost(costs: Iterable[float | None]) -> float | None:
    """The sum of those that are known, or None if none is."""
    known = [cost for cost in costs if cost is not None]
    return sum(known) if known else None


def figure(value: Any) -> float | None:
    """A count or a cost that somebody else reported, or None if it makes no sense."""
    try:
        return float(value) if 0 <= float(value) < 1e12 else None
    except (TypeError, ValueError, OverflowError):
        return None


class CostCap:
    """The most that a run may spend. A meter charges the cap that was in force when it was made."""

    def __init__(self, limit: float) -> None:
        if not limit > 0:
            raise InputError(f"--max-cost must be above 0, not {limit}.")
        self._limit = limit
        self._settled = 0.0
        self._in_play: dict[object, list[Meter]] = {}
        self._unpriced = False
        self._lock = threading.Lock()

    def charge(self, cost: float) -> None:
        """Count what was spent before."""
        with self._lock:
            self._settled += cost

    def reached(self) -> str | None:
        """Why no further model call may be made, if none may."""
        with self._lock:
            spends = [meter.spend for meters in self._in_play.values() for meter in meters]
            spent = self._settled + sum(spend.cost or 0 for spend in spends)
        if self._unpriced or any(map(_lacks_price, spends)):
            return "--max-cost cannot be kept, since the model's price is unknown (give --price)"
        if spent >= self._limit:
            return f"the run has spent ${spent:.4f}, and --max-cost is ${self._limit:g}"
        return None

    @contextmanager
    def episode(self) -> Iterator[list[Spend]]:
        """In force for this thread. Append the episode's recorded spend to what it yields."""
        key, recorded = object(), list[Spend]()
        with self._lock:
            meters = self._in_play[key] = []
        token = _in_force.set((self, meters))
        try:
            yield recorded
        finally:
            _in_force.reset(token)
            # An episode that ran on another machine has a record, and no meter here.
            sources = recorded, [meter.spend for meter in meters]
            with self._lock:
                del self._in_play[key]
                self._settled += max(sum(each.cost or 0 for each in side) for side in sources)
                self._unpriced |= any(map(_lacks_price, recorded))


_adding = threading.Lock()
_in_force: ContextVar[tuple[CostCap, list[Meter]] | None] = ContextVar("cost cap", default=None)


@dataclass
class Meter:
    """One agent's model calls in one episode."""

    spend: Spend = field(default_factory=Spend)
    events: Counter[str] = field(default_factory=Counter)
    """How many `replies` came, and how often each thing happened that `runs.advice` warns of."""
    tool_calls: str | None = None
    """The way of calling tools that was in use at the end."""

    def __post_init__(self) -> None:
        self._cap: CostCap | None = None
        if in_force := _in_force.get():
            self._cap, meters = in_force
            meters.append(self)

    def add(self, spend: Spend) -> None:
        """Count one reply. A program may have several calls under way at once."""
        with _adding:
            self.spend += spend

    def check(self) -> None:
        """Before a model call: raise `InfrastructureError` if the run may spend no more."""
        if reason := self._cap and self._cap.reached():
            raise InfrastructureError(reason)


def spend_of(agent: object) -> Spend:
    """From an agent's `meter`, or else from its attributes that are named as in `Spend`."""
    if isinstance(meter := getattr(agent, "meter", None), Meter):
        return meter.spend
    tokens = {kind: int(figure(getattr(agent, kind, 0)) or 0) for kind in TOKEN_KINDS}
    return Spend(**tokens, cost=figure(getattr(agent, "cost", None)))


def _lacks_price(spend: Spend) -> bool:
    return spend.cost is None and spend.prompt_tokens + spend.completion_tokens > 0
