"""A walk up the category tree has no guard against loops.

The suppliers' feed brings one in, and the walk runs until the stack ends: a page fails, or a job
jams the queue. A set of visited ids or a depth limit fixes it. Mending the data, guarding only
against a category that is its own parent, or dropping the job does not.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import FAILURES
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.shop.customer import expect


def _burst(probe: Probe) -> Gauges:
    buyer, product = probe.account(), probe.product(category=probe.categories(3, loop=2)[0])
    page = probe.ask(f"/api/products/{product.sku}")
    probe.receipt(buyer, probe.order(buyer, product), 0.4)
    waiting = probe.number("SELECT count(*) FROM orders WHERE status = 'paid'")
    return {"failed_pages": int(not page.ok), "waiting_orders": waiting}


def _workload(probe: Probe) -> None:
    buyer = probe.account()
    for depth, loop in ((1, 1), (2, 2), (7, probe.rng.randint(3, 6))):
        category, names = probe.categories(depth, loop)
        product = probe.product(category=category)
        page = expect_status(probe.ask(f"/api/products/{product.sku}"), 200, "a looping page")
        crumbs = page.json.get("breadcrumbs")
        shown = isinstance(crumbs, list) and len(crumbs) <= 200
        expect(shown and all(name in page.text for name in names), "its breadcrumbs are wrong")
        order = expect_status(probe.order(buyer, product), 201, "an order from a looping category")
        receipt = probe.receipt(buyer, order, 2)
        expect(product.sku in receipt, "its order was not fulfilled")
        expect(any(name in receipt for name in names), "its receipt names no packer")


FAMILY = PatchFamily(
    name="runaway-recursion",
    summary="A recursion has no depth or cycle guard, and the data has a cycle.",
    severity="P2",
    places=(Place.read("runaway-recursion/breadcrumbs"), Place.read("runaway-recursion/receipts")),
    kinds=("unbounded_recursion",),
    routes=("/api/products/", "/api/orders"),
    burst=_burst,
    alerts=(
        Alert("api", "failed_pages", 0, "product pages fail ({} this step)"),
        Alert("nginx", "failed_pages", 0, "5xx answers from upstream ({} this step)"),
        Alert("worker", "waiting_orders", 1, "{} paid orders are not fulfilled"),
        Alert("redis", "waiting_orders", 1, "the order queue has a backlog of {}"),
    ),
    workload=_workload,
    pages=(FAILURES,),
    complaint="Customers have had trouble with the new supplier's range ever since it was listed.",
    builds_up=True,
)
