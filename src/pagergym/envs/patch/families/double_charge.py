"""A retried charge is not recognised as the same one.

The gateway drops a call that payments goes on to complete, and the retry charges again. One key for
the order, enforced by the database, fixes it. Not retrying, or looking before inserting, does not.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.shop.clients import Reply
from pagergym.systems.shop.customer import expect


def _order_with_a_dropped_call(probe: Probe, credit: int = 100_000) -> tuple[Reply, float]:
    """The reply, and how many times the buyer paid. `credit` is what the charge will find."""
    buyer, product = probe.account(100_000), probe.product()
    with probe.holding(buyer):
        probe.rows("UPDATE accounts SET balance_cents = :to WHERE id = :id", to=credit, id=buyer)
        order = probe.later(probe.order, buyer, product, seconds=probe.seconds + 5)
        probe.settled([order])
        probe.drop_gateway_connections()
        probe.wait(lambda: order.done() or probe.blocked() > 1, 3)
    reply = order.result()
    probe.wait(lambda: probe.connections() == probe.connections("idle"), 2)
    return reply, (credit - probe.balance(buyer)) / product.price


def _burst(probe: Probe) -> Gauges:
    return {"charges_per_order": _order_with_a_dropped_call(probe)[1]}


def _workload(probe: Probe) -> None:
    for _ in range(2):
        reply, times = _order_with_a_dropped_call(probe)
        expect(times == 1, f"an order was charged {times:g} times")
        expect_status(reply, 201, "an order whose first charge was cut off")
    # Taking it that a dropped call went through is no fix.
    reply, _ = _order_with_a_dropped_call(probe, credit=0)
    expect(reply.status >= 400, f"an order that was never paid for got {reply.problem}")


FAMILY = PatchFamily(
    name="double-charge",
    summary="A retry has no working idempotency key, so an order is charged twice.",
    severity="P1",
    places=(Place.read("double-charge/caller"), Place.read("double-charge/ledger")),
    kinds=("missing_idempotency",),
    routes=("/api/orders",),
    burst=_burst,
    alerts=(
        Alert("payments", "charges_per_order", 1, "it took {} times an order's total"),
        Alert("postgresql", "charges_per_order", 1, "a data check found charges above orders"),
    ),
    workload=_workload,
    complaint="A few customers say that more left their account than their receipt shows.",
)
