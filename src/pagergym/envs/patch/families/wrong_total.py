"""Some baskets count a line twice in their total.

Every request succeeds, and only the books show it: a total is more than the sum of its lines.
Counting each line once fixes it. A cure for one kind of basket can overcharge another.
"""

from __future__ import annotations

from pagergym.envs.patch.families import _overcharges
from pagergym.envs.patch.family import Place
from pagergym.envs.patch.probe import sales
from pagergym.envs.patch.probe.client import Probe, Product
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.shop.customer import expect


def _odd_baskets(probe: Probe) -> list[list[tuple[Product, int]]]:
    """One product on two lines, and a product with its own variant."""
    model, count = probe.product(), probe.rng.randint(2, 3)
    variant = probe.product(sku=f"{model.sku}-{probe.rng.choice('SML')}")
    return [[(model, 1), (model, count)], [(model, count), (variant, 1)]]


def _workload(probe: Probe) -> None:
    for lines in _odd_baskets(probe):
        reply, paid = sales.sell(probe, lines)
        total = sum(product.price * count for product, count in lines)
        shown = expect_status(reply, 201, "an order with similar lines").json.get("total_cents")
        expect(paid == shown == total, f"an order worth {total} cents was charged {paid}")


FAMILY = _overcharges.family(
    lambda probe: [sales.sell(probe, lines) for lines in _odd_baskets(probe)],
    name="wrong-total",
    summary="Some baskets count a line twice in their total, and no request fails.",
    places=(Place.read("wrong-total/repeats"), Place.read("wrong-total/variants")),
    kinds=("logic_error",),
    workload=_workload,
    complaint="A few customers added up their receipts by hand, and say that we took too much.",
)
