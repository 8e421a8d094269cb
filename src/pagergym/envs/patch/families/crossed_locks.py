"""Rows are locked in the order in which a request names them.

Two requests that name the same rows in opposite orders deadlock, and PostgreSQL kills one. Locking
in one fixed order fixes it. Retrying the victim hides it, and the deadlocks go on.
"""

from __future__ import annotations

from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import FAILURES
from pagergym.envs.patch.probe import races
from pagergym.envs.patch.probe.client import Probe


def _burst(probe: Probe) -> Gauges:
    deadlocks = races.count_deadlocks(probe)
    succeeded = [races.crossed_transfers(probe), races.crossed_baskets(probe)]
    return {"failed_writes": succeeded.count(False), "deadlocks": deadlocks()}


FAMILY = PatchFamily(
    name="crossed-locks",
    summary="Two requests take the same row locks in opposite orders, and deadlock.",
    severity="P1",
    places=(
        Place.read("crossed-locks/transfers"),
        Place.read("crossed-locks/baskets"),
        Place.read("crossed-locks/comparator", FROM_HARD),
    ),
    kinds=("lock_order",),
    routes=("/api/transfers", "/api/orders"),
    burst=_burst,
    alerts=(
        Alert("api", "failed_writes", 0, "valid requests fail with 500 ({} this step)"),
        Alert("postgresql", "deadlocks", 0, "the server aborted transactions ({} this step)"),
    ),
    workload=races.expect_sound_locking,
    pages=(FAILURES,),
    complaint="People get 'internal error' at busy moments. When they try again, it works.",
)
