"""A retry loop does not pause.

A short outage of payments, or a pause of the worker, becomes a flood of calls. A few attempts with
real pauses fix it. Not retrying at all, or ignoring the reason to wait, breaks a promise instead.
"""

from __future__ import annotations

import time
from contextlib import suppress
from itertools import islice

from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.layout import GATEWAY_LOG
from pagergym.envs.patch.pages import STRAIN
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.envs.patch.probe.log_files import follow
from pagergym.systems.shop.customer import expect

_SHORTEST_SPREAD = 0.29  # the README's 0.3 s, less what timers and the log may round off


def _attempts_in_an_outage(probe: Probe, seconds: float) -> list[float]:
    """When each attempt at one charge reached the gateway, by the gateway's own log."""
    buyer, product = probe.account(), probe.product(5)
    logged = follow(probe.host, GATEWAY_LOG)
    with probe.gateway_drained():
        reply = probe.order(buyer, product, seconds=seconds)
    expect(reply.status >= 500, f"an order that could not be charged got {reply.problem}")
    expect(probe.stock(product) == 5, "an order that could not be charged kept its stock")
    moments = []
    for line in islice(logged(), 10_000):
        with suppress(ValueError):
            moments.append(float(line.partition(" ")[0]))
    return moments


def _spare_commands_in_a_pause(probe: Probe, seconds: float, receipt_seconds: float) -> float:
    """Redis commands while the worker is paused, beyond those of ten tries a second."""
    buyer, product, lock = probe.account(), probe.product(), f"{probe.plan.queue}:lock"
    probe.site.redis("SET", lock, "stocktake")
    try:
        order = expect_status(probe.order(buyer, product), 201, "an order")
        before, started = probe.redis_commands(), time.monotonic()
        early = probe.receipt(buyer, order, seconds)
        commands = probe.redis_commands() - before
        allowed = 40 * (time.monotonic() - started)  # waiting longer only allows more
    finally:
        probe.site.redis("DEL", lock)
    expect(not early, "the worker ignored its lock")
    if receipt_seconds:
        expect(probe.receipt(buyer, order, receipt_seconds), "the worker did not resume")
    return max(0, commands - allowed)


def _burst(probe: Probe) -> Gauges:
    return {
        "calls_per_charge": len(_attempts_in_an_outage(probe, 14)),
        "excess_redis_commands": _spare_commands_in_a_pause(probe, 0.15, 0),
    }


def _workload(probe: Probe) -> None:
    expect(_spare_commands_in_a_pause(probe, 0.6, 7) <= 20, "the worker retries without pausing")
    moments = _attempts_in_an_outage(probe, 14)
    expect(2 <= len(moments) <= 6, f"a charge was tried {len(moments)} times")
    expect(moments[-1] - moments[0] >= _SHORTEST_SPREAD, "a charge was retried without pausing")


FAMILY = PatchFamily(
    name="retry-storm",
    summary="A retry loop has no backoff, so a short outage becomes a flood of calls.",
    severity="P1",
    places=(
        Place.read("retry-storm/charges"),
        Place.read("retry-storm/jobs"),
        Place.read("retry-storm/units", FROM_HARD),
    ),
    kinds=("missing_backoff",),
    routes=("/api/orders",),
    burst=_burst,
    alerts=(
        Alert("gateway", "calls_per_charge", 6, "{} calls arrived while it was drained"),
        Alert("redis", "excess_redis_commands", 20, "a spike of {} commands above the usual"),
    ),
    workload=_workload,
    pages=(STRAIN,),
    complaint="The platform team says that we hammer their machines during routine maintenance.",
)
