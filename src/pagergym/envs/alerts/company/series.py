"""A timeline as the series that Prometheus would have scraped, in promtool's notation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

from pagergym.envs.alerts.company import Company, Service
from pagergym.envs.alerts.company.exporters import LAST_EXPORT, exported
from pagergym.envs.alerts.company.timeline import (
    EXPORT_MINUTES,
    Minute,
    Timeline,
    bystander,
    calm,
)
from pagergym.systems.monitoring import Recording, Series

_UPTIME_MINUTES = 20_000
_GAP_MINUTES = 6  # so that no `for` of a queue's alert fits between two gaps


@dataclass(frozen=True, eq=False)
class Metric:
    """One series that an instance exports."""

    name: str
    labels: Mapping[str, str]
    service: Service
    instance: int
    read: Callable[[Minute], int | None]
    """A gauge's value in that minute, or what a counter gains in it. None if it does not exist."""
    has_gaps: bool = False

    def over(self, timeline: Timeline) -> Series:
        """Its samples during a timeline, worked out only if a rule reads them."""
        values = self._timestamps if self.name == LAST_EXPORT else self._values
        values = self._with_gaps if self.has_gaps else values
        return Series(self.name, self.labels, lambda: " ".join(values(self._runs(timeline))))

    def _values(self, runs: list[tuple[Minute, int]]) -> Iterator[str]:
        is_counter = self.name.endswith(("_total", "_bucket", "_count", "_sum"))
        total = (self.read(calm(self.service)) or 0) * _UPTIME_MINUTES
        for at, (minute, length) in enumerate(runs):
            value = self.read(minute)
            if value is None or self._is_unscraped(minute):
                total = 0
                # A new counter is scraped once at 0, so that none of its growth goes unseen.
                appears = value is None and any(self.read(m) for m, _ in runs[at + 1 : at + 2])
                yield from ["stale", *"_" * (length - 1)][: length - appears] + ["0"] * appears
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

    def _timestamps(self, runs: list[tuple[Minute, int]]) -> Iterator[str]:
        """When this instance last exported. It forgets that when it restarts."""
        last = 0
        for time, minute in enumerate(minute for minute, length in runs for _ in range(length)):
            if minute.restarted and self.instance == 0:
                last = 0
            if minute.exporting and time % (2 * EXPORT_MINUTES) == self.instance * EXPORT_MINUTES:
                last = time * (self.read(minute) or 0)
            yield "stale" if self._is_unscraped(minute) else str(last)

    def _with_gaps(self, runs: list[tuple[Minute, int]]) -> Iterator[str]:
        """A gauge that is left out of one scrape in every few, never next to a missed one."""
        minutes = [minute for minute, length in runs for _ in range(length)]
        for time, minute in enumerate(minutes):
            near = minutes[max(0, time - 2) : time + 3]
            is_gap = time % _GAP_MINUTES == 4 and not any(one.missed for one in near)
            sample = "_" if minute.missed else str(self.read(minute))
            yield "stale" if is_gap or self._is_unscraped(minute) else sample

    def _is_unscraped(self, minute: Minute) -> bool:
        target = minute.targets[self.instance]
        return target == "gone" or (target == "down" and self.name != "up")

    def _runs(self, timeline: Timeline) -> list[tuple[Minute, int]]:
        if self.service == timeline.service:
            return timeline.runs
        states = groupby(timeline.runs, lambda run: run[0].others)
        return [(bystander(self.service, state), sum(n for _, n in runs)) for state, runs in states]


@dataclass(frozen=True)
class _During:
    """Makes each series as it is read. A task has hundreds in each of dozens of timelines."""

    metrics: Sequence[Metric]
    timeline: Timeline

    def __iter__(self) -> Iterator[Series]:
        return (metric.over(self.timeline) for metric in self.metrics)


def record(series: Sequence[Metric], timeline: Timeline) -> Recording:
    """These series during a timeline."""
    return Recording(_During(series, timeline), len(timeline.minutes), timeline.step)


def scraped_series(company: Company) -> list[Metric]:
    """Every series that the company's Prometheus scrapes."""
    return [
        Metric(
            name,
            {company.label: service.name, "instance": host, **labels},
            service,
            at,
            read,
            has_gaps="queue-gaps" in service.quirks and name == company.metrics.queue,
        )
        for service in company.scraped
        for at, host in enumerate(service.instances)
        for name, labels, read in exported(company.metrics, service, at)
    ]
