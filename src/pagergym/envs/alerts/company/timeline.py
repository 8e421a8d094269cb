"""What happens to a service, minute by minute, and the plain sums that follow from it."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, groupby
from typing import Literal

from pagergym.envs.alerts.company import BUCKETS, Service

Target = Literal["up", "down", "gone"]

EXPORT_MINUTES = 20
"""How often a service exports its data. Its instances take turns."""


@dataclass(frozen=True)
class Minute:
    """One service's minute. Counts are for each of its two instances, if that one is up."""

    traffic: float
    queue: int
    failure_rate: float
    """Failed jobs a minute, over the whole service."""
    error_share: float = 0.0002
    reject_share: float = 0.002
    slow_share: float = 0.001
    pools: tuple[float, float] = (0.25, 0.2)
    targets: tuple[Target, Target] = ("up", "up")
    restarted: bool = False
    """The first instance's counters start again from zero."""
    missed: bool = False
    """The scrape left no samples."""
    others: Literal["calm", "failing", "down"] = "calm"
    """How every other service is doing."""
    completed: int | None = 300
    """Jobs done. None: it has done none since it started, so the counter does not exist."""
    exporting: bool = True
    """An export that is due succeeds."""
    abandoned_share: float = 0.0
    """Of the slow requests, those that outlasted the customer's patience and every bucket."""
    rescued_share: float = 0.0
    """Requests that failed at first, and succeeded when nginx tried again."""
    scheduled: int = 0
    """Jobs that are set for later, and are not in the queue yet."""
    redirect_share: float = 0.0

    @property
    def requests(self) -> int:
        return round(self.traffic * 30)

    @property
    def errors(self) -> int:
        return math.ceil(self.requests * self.error_share)

    @property
    def rejects(self) -> int:
        return math.ceil(self.requests * self.reject_share)

    @property
    def redirects(self) -> int:
        return int(self.requests * self.redirect_share)

    @property
    def slow(self) -> int:
        return math.ceil(self.requests * self.slow_share)

    @property
    def abandoned(self) -> int:
        answered_otherwise = self.errors + self.rejects + self.redirects
        return min(math.ceil(self.slow * self.abandoned_share), self.requests - answered_otherwise)

    @property
    def retries(self) -> int:
        """A request that ends in an error has been tried twice too."""
        return self.errors + math.ceil(self.requests * self.rescued_share)

    @property
    def failures(self) -> int:
        return round(self.failure_rate / 2)

    def within(self, bound: float, limit: float) -> int:
        """Requests that took at most `bound` seconds, where those beyond `limit` are slow."""
        fast = self.requests - self.slow
        buckets_beyond = BUCKETS.index(bound) - BUCKETS.index(limit)
        if buckets_beyond < 0:
            return round(fast * (1 + 0.3 * buckets_beyond))
        return fast + round((self.slow - self.abandoned) * min(1, 0.75 * buckets_beyond))


def calm(service: Service) -> Minute:
    """An ordinary minute."""
    usual = service.usual
    return Minute(
        service.traffic,
        service.queue_limit // 10,
        service.failure_limit / 100,
        error_share=usual.error_share,
        slow_share=usual.slow_share,
        pools=(usual.pool_use, usual.pool_use - 0.05),
        abandoned_share=usual.abandoned_share,
        rescued_share=usual.rescued_share,
        scheduled=usual.scheduled,
        redirect_share=usual.redirect_share,
    )


def bystander(service: Service, state: str) -> Minute:
    """The minute of a service that the timeline is not about."""
    if state == "down":
        return replace(calm(service), targets=("down", "down"))
    if state == "failing":
        jobs = replace(
            calm(service), queue=service.queue_limit * 10, failure_rate=service.failure_limit
        )
        return replace(jobs, error_share=0.7, slow_share=0.7, pools=(1, 1))
    return calm(service)


@dataclass(frozen=True)
class Phase:
    """A named stretch of time, such as an outage."""

    name: str
    minutes: tuple[Minute, ...]


@dataclass(frozen=True, eq=False)
class Timeline:
    """Phases on one clock. Rules are evaluated every `step` minutes, from minute 0."""

    service: Service
    step: int
    phases: tuple[Phase, ...]

    @cached_property
    def minutes(self) -> tuple[Minute, ...]:
        return tuple(minute for phase in self.phases for minute in phase.minutes)

    @cached_property
    def runs(self) -> list[tuple[Minute, int]]:
        """Each stretch of equal minutes, and its length."""
        return [(minute, len(list(alike))) for minute, alike in groupby(self.minutes)]

    @property
    def times(self) -> range:
        return range(0, len(self.minutes), self.step)

    def spans(self) -> Iterator[tuple[str, range]]:
        """Each phase's name, and the times of the evaluations that fall in it."""
        start = 0
        for phase in self.phases:
            yield phase.name, range(start, start + len(phase.minutes), self.step)
            start += len(phase.minutes)

    def tally(self, count: Callable[[Minute], int]) -> Tally:
        counts: list[int] = []
        for minute, length in self.runs:
            counts += [count(minute) * minute.targets.count("up")] * length
        return Tally(counts)


class Tally:
    """A counter summed over a service's instances."""

    def __init__(self, counts: list[int]) -> None:
        self._totals = list(accumulate(counts))

    def increase(self, time: int, window: int, open_left: bool) -> float:
        """Prometheus 3 leaves out a window's first sample, and scales the rest up."""
        seen = window - open_left
        return (self._totals[time] - self._totals[max(0, time - seen)]) * window / seen

    def share_of(self, whole: Tally, time: int, window: int, open_left: bool) -> float:
        total = whole.increase(time, window, open_left)
        return self.increase(time, window, open_left) / total if total else 0.0
