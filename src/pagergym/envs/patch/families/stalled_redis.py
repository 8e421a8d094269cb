"""A call to Redis has no time-out.

Whenever Redis stalls, requests that hardly need it hang with it. A time-out or a breaker on every
call fixes it. Sparing one page leaves the others hanging, and dropping the call loses a feature.
"""

from __future__ import annotations

from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import FAILURES
from pagergym.envs.patch.probe.client import Probe
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import expect

_CREDIT = 100_000
_LOCKED_OUT = 2  # an account
_PATIENCE = 2.5  # the README promises 2 s
_LONGEST_BREAK = 35  # and that a breaker closes within 30


def _during_a_stall(probe: Probe, buyer: int, visitor: int = 1) -> list[Reply]:
    """A product page, a login, a gift card and an order: every request that uses Redis."""
    product, records = probe.product(), probe.site.records
    login = {"email": records.email(visitor), "password": records.passwords[visitor]}
    card = {"code": probe.word()}
    with probe.redis_stalled():
        pending = [
            probe.later(probe.ask, f"/api/products/{product.sku}", seconds=_PATIENCE),
            probe.later(probe.ask, "/api/login", login, seconds=_PATIENCE),
            probe.later(probe.ask, "/api/giftcards/redeem", card, account=buyer, seconds=_PATIENCE),
            probe.later(probe.order, buyer, product, seconds=_PATIENCE),
        ]
        return [request.result() for request in pending]


def _checkout_returns(probe: Probe) -> bool:
    buyer, product = probe.account(), probe.product()
    return probe.wait(lambda: probe.order(buyer, product).ok, _LONGEST_BREAK)


def _burst(probe: Probe) -> Gauges:
    page, *others = _during_a_stall(probe, probe.account())
    hung = sum(reply.status == 0 for reply in (page, *others))
    # A breaker that the stall opened must not count against the customers who come next.
    if page.ok and not hung and probe.site.redis("PING"):
        _checkout_returns(probe)
    return {"hung_requests": hung}


def _locks_out(probe: Probe) -> bool:
    guess = {"email": probe.site.records.email(_LOCKED_OUT), "password": probe.word()}
    return any(probe.ask("/api/login", guess).status == 429 for _ in range(25))


def _workload(probe: Probe) -> None:
    expect(_locks_out(probe), "someone who guesses passwords is no longer locked out")
    buyer = probe.account(_CREDIT)
    page, login, card, order = _during_a_stall(probe, buyer, _LOCKED_OUT)
    expect(page.ok and "breadcrumbs" in page.json, f"a page got {page.problem} in a stall")
    expect(login.status and card.status and order.status, "a request hung while Redis stalled")
    expect("token" not in login.json, "a stall lifted the lock on an account")
    expect(not card.ok, "a gift card that does not exist was accepted in a stall")
    expect(_checkout_returns(probe), "checkout did not come back")
    expect(order.ok or probe.balance(buyer) == _CREDIT, "an order that was refused took money")


FAMILY = PatchFamily(
    name="stalled-redis",
    summary="A Redis call has no time-out or breaker, so requests hang whenever Redis stalls.",
    severity="P1",
    places=(
        Place.read("stalled-redis/helper"),
        Place.read("stalled-redis/views"),
        Place.read("stalled-redis/units", FROM_HARD),
    ),
    kinds=("missing_timeout",),
    routes=("/api/products/", "/api/login"),
    burst=_burst,
    alerts=(
        Alert("api", "hung_requests", 0, "requests go unanswered for over 2 s ({} this step)"),
        Alert("nginx", "hung_requests", 0, "clients gave up waiting ({} this step)"),
    ),
    workload=_workload,
    pages=(FAILURES,),
    complaint="Every so often, pages just spin. Then everything is fine again.",
)
