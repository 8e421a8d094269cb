"""A scenario as the series that Prometheus would have scraped, in promtool's notation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from pagergym.envs.alerts.company import BUCKETS, Company, Service
from pagergym.envs.alerts.scenario import Minute, Scenario, bystander, calm

POOL_SIZE = 100

_UPTIME_MINUTES = 20_000


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    labels: Mapping[str, str]
    service: Service
    instance: int
    read: Callable[[Minute], int]
    """A gauge's value in that minute, or what a counter gains in it."""

    def written(self, scenario: Scenario) -> dict[str, str]:
        """An entry of promtool's `input_series`."""
        labels = ",".join(f'{name}="{value}"' for name, value in self.labels.items())
        return {"series": f"{self.name}{{{labels}}}", "values": " ".join(self._values(scenario))}

    def _values(self, scenario: Scenario) -> Iterator[str]:
        is_counter = self.name.endswith(("_total", "_bucket", "_count", "_sum"))
        total = self.read(calm(self.service)) * _UPTIME_MINUTES
        for minute, length in self._runs(scenario):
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

    def _runs(self, scenario: Scenario) -> Iterator[tuple[Minute, int]]:
        if self.service == scenario.service:
            for minute, run in groupby(scenario.minutes):
                yield minute, len(list(run))
        else:
            for state, run in groupby(scenario.minutes, lambda minute: minute.others):
                yield bystander(self.service, state), len(list(run))


def scraped_series(company: Company) -> list[Series]:
    return [
        Series(name, {company.label: service.name, "instance": host, **labels}, service, at, read)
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
