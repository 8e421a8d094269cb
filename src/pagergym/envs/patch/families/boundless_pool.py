"""Nothing limits the API's database connections, or how long a request waits for one.

When a report holds a row, the requests behind it take every slot, and payments and the worker are
locked out. A bound with a time-out fixes it. A bound alone turns the pile-up into a hang.
"""

from __future__ import annotations

from functools import partial

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import FAILURES, STRAIN
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.shop.customer import expect

_RUSH = 18  # one more than the slots that PostgreSQL has for the shop


def _rush(probe: Probe, seconds: float, orders: int = 0) -> tuple[int, bool]:
    """The connections in a pile-up, and whether each request got either one or an answer."""
    sender, receiver = probe.account(1000), probe.account(0)
    buyer, product = probe.account(), probe.product()
    send = partial(probe.transfer, sender, receiver, 1, seconds + probe.seconds)
    buy = partial(probe.order, buyer, product, seconds=seconds + probe.seconds)
    with probe.holding(sender, product):
        transfers = [probe.later(send) for _ in range(_RUSH - orders)]
        pending = transfers + [probe.later(buy) for _ in range(orders)]
        nobody_hangs = probe.settled(pending, seconds)
        connections = probe.connections()
    served = [request for request in pending if request.result().ok]
    sent = sum(request in served for request in transfers)
    expect(served and probe.balance(receiver) == sent, "the requests in a rush went wrong")
    return connections, nobody_hangs


def _burst(probe: Probe) -> Gauges:
    return {"peak_connections": _rush(probe, 0.4)[0]}


def _workload(probe: Probe) -> None:
    probe.wait(lambda: not probe.connections("active"), 1)
    # With orders, so that a bound on one route is not enough.
    connections, nobody_hangs = _rush(probe, 3, orders=_RUSH // 2)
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
    burst=_burst,
    alerts=(
        Alert("api", "peak_connections", 12, "it held {} database connections at once"),
        Alert("postgresql", "peak_connections", 12, "{} of 17 connection slots were taken"),
    ),
    workload=_workload,
    pages=(STRAIN, FAILURES),
    complaint="Things fail all over the site whenever finance runs its report.",
)
