"""What a benchmark reports."""

from __future__ import annotations

import os
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Measurement:
    """One figure. A speed has a target only as a ratio within one run."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    @property
    def met(self) -> bool:
        """Whether it is within its target. One with no target is."""
        too_low = self.at_least is not None and self.value < self.at_least
        too_high = self.at_most is not None and self.value > self.at_most
        return not (too_low or too_high)


def seconds(work: Callable[[], object]) -> float:
    """The wall time of one call."""
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def median_seconds(work: Callable[[], object], repeats: int) -> float:
    """The median wall time of `repeats` calls."""
    return statistics.median(seconds(work) for _ in range(repeats))


def machine_cpu_seconds() -> float:
    """All that the machine has spent, since a jail's CPU time is not handed up to its parent."""
    try:
        with open("/proc/stat", encoding="ascii") as counters:
            user, nice, system, _, _, irq, soft_irq = map(int, counters.readline().split()[1:8])
    except OSError:
        return time.process_time()
    return (user + nice + system + irq + soft_irq) / os.sysconf("SC_CLK_TCK")
