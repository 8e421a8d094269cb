"""A call to Redis has no time-out.

Whenever Redis stalls, requests that hardly need it hang with it. A time-out or a breaker on every
call fixes it. Sparing one page leaves the others hanging, and dropping the call loses a feature.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Gauges, PatchFamily, Place, Signal
from pagergym.envs.patch.probe import Probe, expect
from pagergym.shop.clients import Reply

_PATIENCE = 2.5  # the README promises 2 s


def _during_a_stall(probe: Probe) -> list[Reply]:
    """A product page first, then the other requests that use Redis."""
    buyer, product = probe.account(), probe.product()
    login = {"email": probe.plan.test_email, "password": probe.plan.test_password}
    card = {"code": probe.word()}
    with probe.redis_stalled():
        pending = [
            probe.later(probe.ask, f"/api/products/{product.sku}", seconds=_PATIENCE),
            probe.later(probe.ask, "/api/login", login, seconds=_PATIENCE),
            probe.later(probe.ask, "/api/giftcards/redeem", card, account=buyer, seconds=_PATIENCE),
            probe.later(probe.order, buyer, product, seconds=_PATIENCE),
        ]
        return [request.result() for request in pending]


def burst(probe: Probe) -> Gauges:
    return {"hung_requests": sum(reply.status == 0 for reply in _during_a_stall(probe))}


def workload(probe: Probe) -> None:
    page, *others = _during_a_stall(probe)
    expect(page.ok and "breadcrumbs" in page.json, f"a page got {page.problem} in a stall")
    expect(all(reply.status for reply in others), "a request hung while Redis stalled")
    buyer, product = probe.account(), probe.product()
    # A breaker may stay open for a while.
    expect(probe.wait(lambda: probe.order(buyer, product).ok, 35), "checkout did not come back")


FAMILY = PatchFamily(
    name="stalled-redis",
    summary="A Redis call has no time-out or breaker, so requests hang whenever Redis stalls.",
    severity="P1",
    places=(Place.read("stalled-redis/helper"), Place.read("stalled-redis/views")),
    kinds=("missing_timeout",),
    routes=("/api/products/", "/api/login"),
    burst=burst,
    signals=(
        Signal("api", "hung_requests", 0, "requests go unanswered for over 2 s ({} this step)"),
        Signal("nginx", "hung_requests", 0, "clients gave up waiting ({} this step)"),
    ),
    workload=workload,
    tests_timeouts=True,
    complaint="Every so often, pages just spin. Then everything is fine again.",
)
