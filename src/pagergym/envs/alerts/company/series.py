"""A timeline as the series that Prometheus would have scraped, in promtool's notation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from pagergym.envs.alerts.company import BUCKETS, Company, Service
from pagergym.envs.alerts.company.timeline import Minute, Timeline, bystander, calm
from pagergym.systems.monitoring import Recording, Series

POOL_SIZE = 100

_UPTIME_MINUTES = 20_000


@dataclass(frozen=True, eq=False)
class Metric:
    """One series that an instance exports."""

    name: str
    labels: Mapping[str, str]
    service: Service
    instance: int
    read: Callable[[Minute], int]
    """A gauge's value in that minute, or what a counter gains in it."""

    def over(self, timeline: Timeline) -> Series:
        """Its samples during a timeline, worked out only if a rule reads them."""
        return Series(self.name, self.labels, lambda: " ".join(self._values(timeline)))

    def _values(self, timeline: Timeline) -> Iterator[str]:
        is_counter = self.name.endswith(("_total", "_bucket", "_count", "_sum"))
        total = self.read(calm(self.service)) * _UPTIME_MINUTES
        for minute, length in self._runs(timeline):
            target, value = minute.targets[self.instance], self.read(minute)
            if target == "gone" or (target == "down" and self.name != "up"):
                total = 0
                yield "stale" if length == 1 else f"stale _x{length - 1}"
                continue
            if minute.restarted and self.instance == 0:
                total = 0
            if minute.missed:
                yield f"_x{length}"
            elif is_counter:
                yield f"{total + value}+{value}x{length - 1}"
            else:
                yield f"{value}+0x{length - 1}"
            total += value * length

    def _runs(self, timeline: Timeline) -> Iterator[tuple[Minute, int]]:
        if self.service == timeline.service:
            for minute, run in groupby(timeline.minutes):
                yield minute, len(list(run))
        else:
            for state, run in groupby(timeline.minutes, lambda minute: minute.others):
                yield bystander(self.service, state), len(list(run))


def record(series: Sequence[Metric], timeline: Timeline) -> Recording:
    """These series during a timeline."""
    return Recording([one.over(timeline) for one in series], len(timeline.minutes), timeline.step)


def scraped_series(company: Company) -> list[Metric]:
    """Every series that the company's Prometheus scrapes."""
    return [
        Metric(name, {company.label: service.name, "instance": host, **labels}, service, at, read)
        for service in company.scraped
        for at, host in enumerate(service.instances)
        for name, labels, read in _exported(company, service, at)
    ]


def _exported(
    company: Company, service: Service, instance: int
) -> Iterator[tuple[str, dict[str, str], Callable[[Minute], int]]]:
    names, limit = company.metrics, service.latency_limit
    yield "up", {}, lambda m: int(m.targets[instance] == "up")
    yield names.requests, {names.status: "200"}, lambda m: m.requests - m.errors - m.rejects
    yield names.requests, {names.status: "404"}, lambda m: m.rejects
    yield names.requests, {names.status: "500"}, lambda m: m.errors // 2
    yield names.requests, {names.status: "503"}, lambda m: m.errors - m.errors // 2
    for bound in BUCKETS:
        within = partial(Minute.within, bound=bound, limit=limit)
        yield f"{names.latency}_bucket", {"le": f"{bound:g}"}, within
    yield f"{names.latency}_bucket", {"le": "+Inf"}, lambda m: m.requests
    yield f"{names.latency}_count", {}, lambda m: m.requests
    yield f"{names.latency}_sum", {}, lambda m: round(limit * (0.3 * m.requests + 1.5 * m.slow))
    yield names.queue, {}, lambda m: m.queue
    yield names.pool_used, {}, lambda m: round(m.pools[instance] * POOL_SIZE)
    yield names.pool_size, {}, lambda m: POOL_SIZE
    yield names.failures, {}, lambda m: m.failures
