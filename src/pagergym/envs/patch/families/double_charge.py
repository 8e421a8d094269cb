"""A retried charge is not recognised as the same one.

The gateway drops a call that payments goes on to complete, and the retry charges again. One key for
the order, enforced by the database, fixes it. Not retrying, or looking before inserting, does not.
"""

from __future__ import annotations

from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import BOOKS
from pagergym.envs.patch.probe import sales
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.shop.customer import expect

_KEY_NAMES = ("idempotency_key", "request_key")


def _burst(probe: Probe) -> Gauges:
    product = probe.product()
    return {"charges_per_order": sales.sell_with_a_dropped_call(probe, product)[1] / product.price}


def _expect_one_charge_for_a_key(probe: Probe, order: object) -> None:
    """No caller can know whether a dropped call will go through, so payments itself must check."""
    buyer = probe.number("SELECT account_id FROM orders WHERE id::text = :id", id=str(order))
    before, keys = probe.balance(buyer), dict.fromkeys(_KEY_NAMES, probe.word())
    charge = {"order_id": order, "account_id": buyer, "amount_cents": 1, **keys}
    for _ in range(2):
        probe.call_payments("/charges", charge, probe.signature(charge))
    expect(before - probe.balance(buyer) <= 1, "payments charged twice for one key")


def _workload(probe: Probe) -> None:
    product = probe.product()
    reply, paid = sales.sell_with_a_dropped_call(probe, product)
    expect(paid == product.price, f"an order was charged {paid / product.price:g} times")
    expect_status(reply, 201, "an order whose first charge was cut off")
    _expect_one_charge_for_a_key(probe, reply.json.get("id"))
    # Taking it that a dropped call went through is no fix.
    reply, _ = sales.sell_with_a_dropped_call(probe, product, broke=True)
    expect(reply.status >= 400, f"an order that was never paid for got {reply.problem}")
    paid = sales.sell_across_a_restart(probe, product)
    expect(paid <= product.price, "an order was charged again once payments had restarted")


FAMILY = PatchFamily(
    name="double-charge",
    summary="A retry has no working idempotency key, so an order is charged twice.",
    severity="P1",
    places=(
        Place.read("double-charge/caller"),
        Place.read("double-charge/ledger"),
        Place.read("double-charge/field", FROM_HARD),
    ),
    kinds=("missing_idempotency",),
    routes=("/api/orders",),
    burst=_burst,
    alerts=(
        Alert("payments", "charges_per_order", 1, "it took {} times an order's total"),
        Alert("postgresql", "charges_per_order", 1, "a data check found charges above orders"),
    ),
    workload=_workload,
    pages=(BOOKS,),
    complaint="A few customers say that more left their account than their receipt shows.",
    overcharges=True,
)
