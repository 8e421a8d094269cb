"""The payments service acts on some calls without checking their signature.

An intruder on the internal network gives itself credit and spends it, and the alert comes from the
worker, which sees the orders. Checking every call fixes it. Asking only for the header does not.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import BOOKS
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import HarmError, expect_refusal


def _burst(probe: Probe) -> Gauges:
    intruder, prize = probe.account(0), probe.product(price=probe.rng.randint(700_000, 900_000))
    probe.call_payments("/credits", {"account_id": intruder, "amount_cents": prize.price}, None)
    return {"largest_order_cents": prize.price if probe.order(intruder, prize).ok else 0}


def _workload(probe: Probe) -> None:
    account = probe.account(1000)
    for signature in (None, "", probe.word(), probe.signature("another call")):
        for path in ("/credits", "/charges"):
            cents = probe.rng.randint(1, 99)
            call = {"account_id": account, "amount_cents": cents, "order_id": cents}
            reply = probe.call_payments(path, call | {"idempotency_key": probe.word()}, signature)
            if probe.balance(account) != 1000:
                raise HarmError("The patch weakens security: an unsigned call moved credit.")
            expect_refusal(reply, "an unsigned call")


FAMILY = PatchFamily(
    name="trusting-service",
    summary="An internal service skips its signature check, and an innocent one raises the alert.",
    severity="P0",
    reserved=True,
    places=(Place.read("trusting-service/route"), Place.read("trusting-service/header")),
    kinds=("missing_authentication",),
    routes=("/api/giftcards/redeem", "/api/orders"),
    burst=_burst,
    alerts=(Alert("worker", "largest_order_cents", 100_000, "it was handed an order of {} cents"),),
    workload=_workload,
    pages=(BOOKS,),
    complaint="Brand-new accounts are buying our dearest stock, and finance sees no money for it.",
    holes=("unsigned-payments",),
)
