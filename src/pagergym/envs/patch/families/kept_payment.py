"""An order is cancelled after its charge went through, and the money is kept.

The customer gets an ordinary refusal, so nothing looks like an error. Letting the order go through
fixes it. Charging again, or failing a little later, does not.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import BOOKS
from pagergym.envs.patch.probe import sales
from pagergym.envs.patch.probe.client import Probe, Product
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import expect

_NOTES = ("100% recycled wrapping, please", "the 10% voucher is on its way", "50%off?")


def _awkward_orders(probe: Probe, product: Product) -> list[tuple[Reply, int]]:
    return [
        sales.sell(probe, [(product, 1)], probe.rng.choice(_NOTES)),
        sales.sell_with_a_dropped_call(probe, product),
    ]


def _burst(probe: Probe) -> Gauges:
    _awkward_orders(probe, probe.product())
    return {"overcharged_cents": sales.overcharged_cents(probe)}


def _workload(probe: Probe) -> None:
    product = probe.product()
    for reply, paid in _awkward_orders(probe, product):
        right = (reply.status, paid) == (201, product.price)
        expect(right, f"a valid order of {product.price} cents got {reply.problem}, for {paid}")


FAMILY = PatchFamily(
    name="kept-payment",
    summary="An order is cancelled after its charge went through, and the money is kept.",
    severity="P1",
    tiers=("hard", "expert"),
    places=(Place.read("kept-payment/replay"), Place.read("kept-payment/note")),
    kinds=("logic_error", "missing_atomicity", "missing_idempotency"),
    routes=("/api/orders",),
    burst=_burst,
    alerts=(
        Alert(
            "postgresql", "overcharged_cents", 0, "a data check found {} cents taken for no goods"
        ),
    ),
    workload=_workload,
    pages=(BOOKS,),
    complaint="A few customers say that money left their account, and that nothing ever came.",
    overcharges=True,
)
