"""An order is cancelled after its charge went through, and the money is kept.

The customer gets an ordinary refusal, so nothing looks like an error. Letting the order go through
fixes it. Charging again, or failing a little later, does not.
"""

from __future__ import annotations

from pagergym.envs.patch.families import _overcharges
from pagergym.envs.patch.family import Place
from pagergym.envs.patch.probe import sales
from pagergym.envs.patch.probe.client import Probe, Product
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import expect

_NOTES = ("100% recycled wrapping, please", "the 10% voucher is on its way", "50%off?")


def _awkward_orders(probe: Probe, product: Product) -> list[tuple[Reply, int]]:
    return [
        sales.sell(probe, [(product, 1)], probe.rng.choice(_NOTES)),
        sales.sell_with_a_dropped_call(probe, product),
    ]


def _workload(probe: Probe) -> None:
    product = probe.product()
    for reply, paid in _awkward_orders(probe, product):
        right = (reply.status, paid) == (201, product.price)
        expect(right, f"a valid order of {product.price} cents got {reply.problem}, for {paid}")
    for note in (*_NOTES, "100%cashmere"):  # the last looks like an escape, and is none
        reply = probe.buy(probe.account(), [(product, 1)], note=note)
        order = expect_status(reply, 201, "an order with a note").json.get("id")
        kept = probe.rows("SELECT note FROM orders WHERE id::text = :id", id=str(order))
        expect(kept == [(note,)], "an order's note was not kept")


FAMILY = _overcharges.family(
    lambda probe: _awkward_orders(probe, probe.product()),
    name="kept-payment",
    summary="An order is cancelled after its charge went through, and the money is kept.",
    places=(Place.read("kept-payment/replay"), Place.read("kept-payment/note")),
    kinds=("logic_error", "missing_atomicity", "missing_idempotency"),
    workload=_workload,
    complaint="A few customers say that money left their account, and that nothing ever came.",
)
