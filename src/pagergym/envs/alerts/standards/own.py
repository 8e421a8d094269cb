"""Alerts that only one service has. The catalogue gives them in words, and names no metric."""

from __future__ import annotations

import math
from itertools import accumulate
from random import Random

from pagergym.envs.alerts.company.exporters import COMPLETED, LAST_EXPORT
from pagergym.envs.alerts.company.timeline import EXPORT_MINUTES, Phase, Timeline
from pagergym.envs.alerts.standards.base import Gauge, Standard


class _Own(Standard):
    @property
    def usual_hold(self) -> int:
        return 4

    def incident(self, rng: Random, name: str) -> Timeline:
        """Every phase, since nothing else shows how its metric behaves."""
        return self.timeline(rng)


class WorkersStalled(_Own):
    """Jobs wait and none is done. A restarted worker has no counter until it completes one."""

    suffix = "WorkersStalled"
    pages = True
    topic = "stalled workers"
    trouble = "jobs were waiting and none was being completed"
    headline = "the workers have stalled"
    window = 10

    def condition(self) -> str:
        return (
            "jobs are waiting in its queue, and no instance has completed one in the last 10m "
            "(an instance that is up and reports no completions has made none)"
        )

    def expression(self, recast: bool) -> str:
        names = self.company.metrics
        later = f" - {names.scheduled}{{{self.only}}}" * self.has("counted-scheduled")
        waiting = f"max {self.by} ({names.queue}{{{self.only}}}{later}) > 0"
        done = f"{COMPLETED}{{{self.only}}}[10m]"
        if recast:
            return f"{waiting}\nand on ()\n(sum(rate({done})) or vector(0)) == 0"
        return f"{waiting}\nunless\nsum {self.by} (increase({done})) > 0"

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        done = timeline.tally(lambda minute: minute.completed or 0)

        def pressure(time: int, open_left: bool) -> float:
            minute = timeline.minutes[time]
            waiting = minute.queue > 0 and "up" in minute.targets
            return math.inf if waiting and not done.increase(time, self.window, open_left) else 0

        return {"": pressure}

    def phases(self, rng: Random) -> list[Phase]:
        harmless = [
            Phase("idle", self._stretch(11, queue=0, completed=0) + self._stretch(3)),
            Phase("spikes", self._stretch(3, completed=0) + self._stretch(3)),
            Phase("deploy", self._stretch(3, completed=None) + self._stretch(3)),
        ]
        rng.shuffle(harmless)
        return [
            self._phase("calm", rng.randint(5, 8)),
            *harmless,
            self._phase("vanished", 11, targets=("gone", "gone")),
            self._phase("back", 4),
            self._phase("outage", rng.randint(11, 13), completed=0),
            self._phase("restart", rng.randint(9, 11), completed=None),
            self._phase("recovery", 5),
        ]


class ExportLate(_Own):
    """No export has succeeded lately. Instances take turns, and forget theirs on a restart."""

    suffix = "ExportLate"
    pages = False
    topic = "its data export"
    trouble = "its data export had stopped"
    headline = "the data export is late"
    window = 30

    def condition(self) -> str:
        return (
            f"the last successful export, by any instance, was more than {self.window}m ago "
            "(while no instance is up, it may fire or not)"
        )

    def expression(self, recast: bool) -> str:
        unit = " / 1000" * self.has("millisecond-clock")
        span = "2h" if recast else "1h"
        last = f"max {self.by} (max_over_time({LAST_EXPORT}{{{self.only}}}[{span}])){unit}"
        limit = self.window * 60
        return f"{last} < time() - {limit}" if recast else f"time() - {last} > {limit}"

    def pressures(self, timeline: Timeline) -> dict[str, Gauge]:
        minutes = enumerate(timeline.minutes)
        last = list(
            accumulate((t * (m.exporting and t % EXPORT_MINUTES == 0) for t, m in minutes), max)
        )
        return {"": lambda time, _: (time - last[time]) / self.window}

    def phases(self, rng: Random) -> list[Phase]:
        # Each deploy comes two minutes after a round ten, so that one follows an export.
        deploy = self._stretch(1) + self._restart("", 4).minutes
        return [
            self._phase("calm", 5 * rng.randint(5, 7)),
            Phase("deploy", deploy * 4 + self._stretch(10)),
            self._phase("outage", rng.randint(28, 32), exporting=False),
            self._phase("recovery", 16),
        ]
