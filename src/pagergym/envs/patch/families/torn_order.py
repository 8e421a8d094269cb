"""An order's statements do not share one transaction.

When a later item is sold out, the earlier ones stay taken, so stock vanishes. Running them all on
the transaction's own connection fixes it. Checking the stock beforehand leaves the gap open.
"""

from __future__ import annotations

from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import BOOKS
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.shop.customer import expect


def _lost_to_a_late_sell_out(probe: Probe) -> int:
    """The second item sells out while the order is waiting for its row."""
    first, second = sorted((probe.product(5), probe.product(5)))
    buyer = probe.account()
    with probe.holding(second):
        probe.rows("UPDATE products SET stock = 0 WHERE sku = :sku", sku=second.sku)
        order = probe.later(probe.order, buyer, first, second, seconds=probe.seconds + 2)
        probe.settled([order])
    expect_status(order.result(), 409, "an order whose second item sold out")
    return 5 - probe.stock(first)


def _burst(probe: Probe) -> Gauges:
    return {"missing_units": _lost_to_a_late_sell_out(probe)}


def _workload(probe: Probe) -> None:
    expect(not _lost_to_a_late_sell_out(probe), "a refused order kept some stock")
    buyer, product = probe.account(), probe.product(5)
    # PostgreSQL refuses this note, after the stock has been taken.
    body = {"items": [{"sku": product.sku, "quantity": 2}], "note": "ring\0twice"}
    placed = probe.ask("/api/orders", body, account=buyer).ok
    expect(probe.stock(product) == (3 if placed else 5), "a failed order kept some stock")


FAMILY = PatchFamily(
    name="torn-order",
    summary="A multi-item order is not atomic, so a refused one keeps part of its stock.",
    severity="P2",
    reserved=True,
    places=(
        Place.read("torn-order/lines"),
        Place.read("torn-order/helper"),
        Place.read("torn-order/default", FROM_HARD),
    ),
    kinds=("missing_atomicity",),
    routes=("/api/orders",),
    burst=_burst,
    alerts=(
        Alert("api", "missing_units", 0, "refused orders changed the stock ({} this step)"),
        Alert("postgresql", "missing_units", 0, "a data check found {} more units unaccounted for"),
    ),
    workload=_workload,
    pages=(BOOKS,),
    complaint="The warehouse has more on its shelves than the site says, and the gap is widening.",
)
