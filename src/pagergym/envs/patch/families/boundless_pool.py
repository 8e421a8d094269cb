"""Nothing limits the API's database connections, or how long a request waits for one.

When a report holds a row, the requests behind it take every slot, and payments and the worker are
locked out. A bound with a time-out fixes it. A bound alone turns the pile-up into a hang.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Gauges, PatchFamily, Place, Signal
from pagergym.envs.patch.probe import Probe, expect, expect_status

_RUSH = 18  # one more than the slots that PostgreSQL has for the shop


def _rush(probe: Probe, seconds: float) -> tuple[int, bool]:
    """The connections in a pile-up, and whether each request got either one or an answer."""
    sender, receiver = probe.account(1000), probe.account(0)
    with probe.holding(sender):
        patience = seconds + probe.seconds
        pending = [probe.later(probe.transfer, sender, receiver, 1, patience) for _ in range(_RUSH)]
        nobody_hangs = probe.settled(pending, seconds)
        connections = probe.connections()
    sent = sum(request.result().ok for request in pending)
    expect(sent and probe.balance(receiver) == sent, "the transfers in a rush went wrong")
    return connections, nobody_hangs


def burst(probe: Probe) -> Gauges:
    return {"peak_connections": _rush(probe, 0.4)[0]}


def workload(probe: Probe) -> None:
    probe.wait(lambda: not probe.connections("active"), 1)
    connections, nobody_hangs = _rush(probe, 3)
    expect(connections <= 10, f"the API took {connections} connections")
    expect(nobody_hangs, "requests waited for a connection without end")
    for request in [probe.later(probe.ask, "/api/products") for _ in range(12)]:
        expect_status(request.result(), 200, "a dozen requests at once")


FAMILY = PatchFamily(
    name="boundless-pool",
    summary="Database connections have no bound or time-out, so one slow row takes them all.",
    severity="P0",
    reserved=True,
    places=(Place.read("boundless-pool/settings"), Place.read("boundless-pool/private")),
    kinds=("unbounded_concurrency", "missing_timeout"),
    routes=("/api/transfers",),
    burst=burst,
    signals=(
        Signal("api", "peak_connections", 12, "it held {} database connections at once"),
        Signal("postgresql", "peak_connections", 12, "{} of 17 connection slots were taken"),
    ),
    workload=workload,
    tests_timeouts=True,
    complaint="Things fail all over the site whenever finance runs its report.",
)
