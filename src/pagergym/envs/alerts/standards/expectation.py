"""What a standard alert must do in a timeline, worked out without Prometheus."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pagergym.envs.alerts.company.timeline import Timeline
from pagergym.envs.alerts.standards.base import Gauge, Standard

MARGIN = 0.03
"""A signal this close to its threshold may count as either side of it."""
_NOISE = 1e-9  # of floating point, where the right value is 0

Firing = set[tuple[str, int]]
"""Pairs of an instance ("" for the whole service) and a minute."""


@dataclass(frozen=True)
class Expectation:
    """When an alert must fire, and when it may."""

    timeline: Timeline
    must: Firing
    may: Firing
    values: dict[tuple[str, int], tuple[float, float]]
    """For a recorded series and a minute, the lowest and the highest right value."""

    def last_certain(self, *phases: str) -> list[int]:
        """For each of these phases in which the alert must fire, the last such minute."""
        due = {time for _, time in self.must}
        spans = (times for name, times in self.timeline.spans() if name in phases)
        return [max(certain) for times in spans if (certain := due.intersection(times))]


def expect(standard: Standard, timeline: Timeline) -> Expectation:
    """Each start and stop may be one evaluation early or late."""
    must: Firing = set()
    may: Firing = set()
    step = timeline.step
    for instance, pressure in standard.pressures(timeline).items():
        surely = _firing(standard, timeline, pressure, min, 1 + MARGIN)
        if not standard.watches_targets:
            surely = {time for time in surely if "up" in timeline.minutes[time].targets}
        maybe = _firing(standard, timeline, pressure, max, 1 - MARGIN)
        must |= {(instance, time) for time in surely if {time - step, time + step} <= surely}
        may |= {(instance, time + shift) for time in maybe for shift in (-step, 0, step)}

    values = {}
    for name, gauge in standard.recorded(timeline).items():
        for phase, times in timeline.spans():
            if phase != "vanished":
                low, high = sorted(gauge(times[-1], open_left) for open_left in (False, True))
                values[name, times[-1]] = low * (1 - MARGIN) - _NOISE, high * (1 + MARGIN) + _NOISE
    return Expectation(timeline, must, may, values)


def _firing(
    standard: Standard,
    timeline: Timeline,
    pressure: Gauge,
    pick: Callable[[Iterable[float]], float],
    above: float,
) -> set[int]:
    firing, since = set(), None
    for time in timeline.times:
        if pick(pressure(time, open_left) for open_left in (False, True)) <= above:
            since = None
            continue
        since = time if since is None else since
        if time - since >= standard.hold:
            firing.add(time)
    return firing
