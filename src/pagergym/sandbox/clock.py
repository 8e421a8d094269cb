"""Time limits that a busy machine does not shorten."""

from __future__ import annotations

import time

from pagergym.sandbox.cgroup import Cgroup

_BACKSTOP = 20  # times the limit, in wall time


class Patience:
    """Runs out after `seconds` of the host's own time: waiting for a CPU does not count.

    CPU time that the host uses always counts, or a host could stop this clock by crowding itself.
    """

    def __init__(self, cgroup: Cgroup, seconds: float) -> None:
        self._cgroup = cgroup
        self._seconds = seconds
        self._started = time.monotonic()
        self._stalled = cgroup.stalled_seconds()
        self._used = cgroup.cpu_seconds()

    @property
    def spent(self) -> bool:
        wall = time.monotonic() - self._started
        if wall < self._seconds:
            return False
        unstalled = wall - (self._cgroup.stalled_seconds() - self._stalled)
        used = self._cgroup.cpu_seconds() - self._used
        return max(unstalled, used, wall / _BACKSTOP) >= self._seconds
