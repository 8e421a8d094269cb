"""Alerts on scrape targets that are down or gone."""

from __future__ import annotations

import math
from functools import partial
from random import Random

from pagergym.envs.alerts.company.timeline import Phase, Target, Timeline
from pagergym.envs.alerts.standards.base import Gauge, Standard


class _Targets(Standard):
    topic = "availability"
    watches_targets = True
    failing: tuple[Target, Target]
    """The targets during the phase `outage`."""

    def phases(self, rng: Random) -> list[Phase]:
        hold = self._steps(self.hold)
        flap = self._stretch(hold - 1, targets=self.failing) + self._stretch(2)

        def lasting(name: str, *targets: Target) -> Phase:
            trouble = self._stretch(hold + rng.randint(3, 5), targets=targets)
            return Phase(name, trouble + self._stretch(2))

        variations = [
            Phase("flapping", flap * 3),
            self._phase("others", hold + 2, others="down"),
            lasting("vanished", "gone", "gone"),
            lasting("one-down", "down", "up"),
            lasting("scaled-in", "up", "gone"),
            lasting("last-one-down", "gone", "down"),
        ]
        rng.shuffle(variations)
        return [
            self._phase("calm", hold + rng.randint(2, 4)),
            self._phase("outage", hold + rng.randint(3, 5), targets=self.failing),
            self._missed_scrapes(3, targets=self.failing),
            self._phase("recovery", 4),
            *variations,
        ]


class Outage(_Targets):
    """No instance is up."""

    suffix = "Outage"
    pages = True
    trouble = "every instance was down"
    headline = "no instance is up"
    failing = ("down", "down")

    @property
    def usual_hold(self) -> int:
        return self.company.holds.outage

    def condition(self) -> str:
        return "no instance is up, whether its targets are down or gone"

    def expression(self, recast: bool) -> str:
        up = f"up{{{self.only}}}"
        if recast:
            return f"absent({up}) or max {self.by} ({up}) < 1"
        return f"sum {self.by} ({up}) == 0\nor\nabsent({up})"

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        return {"": lambda time, _: 0 if "up" in timeline.minutes[time].targets else math.inf}


class InstanceDown(_Targets):
    """One instance is down."""

    suffix = "InstanceDown"
    pages = False
    trouble = "one instance was down"
    headline = "scrapes are failing"
    per_instance = True
    failing = ("up", "down")

    @property
    def usual_hold(self) -> int:
        return self.company.holds.instance

    def condition(self) -> str:
        return "an instance is down (one that is gone does not count)"

    def expression(self, recast: bool) -> str:
        return f"1 - up{{{self.once}}} > 0" if recast else f"up{{{self.once}}} == 0"

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        def pressure(at: int, time: int, _: bool) -> float:
            return math.inf if timeline.minutes[time].targets[at] == "down" else 0

        return {name: partial(pressure, at) for at, name in enumerate(self.service.instances)}
