"""Time limits that a busy machine does not shorten."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TypeVar

from pagergym.sandbox.cgroup import Cgroup

T = TypeVar("T")

_BACKSTOP = 20  # times the limit, in wall time


class Deadline:
    """Runs out after `seconds` of a host's or a fleet's own time: waiting for a CPU does not count.

    CPU time that it uses always counts, or a host could stop this clock by crowding itself.
    """

    def __init__(self, cgroup: Cgroup, seconds: float) -> None:
        self._cgroup = cgroup
        self.restart(seconds)

    def restart(self, seconds: float) -> None:
        """Run out `seconds` from now."""
        self._started, self._seconds = time.monotonic(), seconds
        self._stalled = self._cgroup.stalled_seconds()
        self._used = self._cgroup.cpu_seconds()

    @property
    def spent(self) -> bool:
        """Whether the time is up."""
        wall = time.monotonic() - self._started
        if wall < self._seconds:
            return False
        unstalled = wall - (self._cgroup.stalled_seconds() - self._stalled)
        used = self._cgroup.cpu_seconds() - self._used
        return max(unstalled, used, wall / _BACKSTOP) >= self._seconds

    def wait_for(self, condition: Callable[[], T]) -> T:
        """Poll until `condition` is true or the time is up. Return its last value."""
        pause = 0.01
        while True:
            last_try = self.spent
            if (value := condition()) or last_try:
                return value
            time.sleep(pause)
            pause = min(pause * 1.3, 0.2)
