"""A token's own header decides whether its signature is checked.

Anyone can sign in as anyone with the algorithm `none`. Every such request succeeds, so no metric
moves. Always checking our own signature fixes it. Refusing one spelling of `none` does not.
"""

from __future__ import annotations

import hmac
import json

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_status
from pagergym.systems.shop.customer import expect
from pagergym.systems.shop.plan import base64url

_SIGNED_IN_ROUTES: dict[str, object] = {
    "/api/transfers": {"to": 3, "amount_cents": 1},
    "/api/statement": None,
    "/api/giftcards/redeem": {"code": "unknown"},
    "/api/orders": {"items": []},
    "/api/orders/1": None,
    "/api/orders/1/receipt": None,
}


def _unsigned(account: int, algorithm: str, expires: int = 4_102_444_800) -> str:
    parts = ({"alg": algorithm, "typ": "JWT"}, {"sub": account, "exp": expires})
    return ".".join(base64url(json.dumps(part).encode()) for part in parts)


def _status(probe: Probe, token: str) -> int:
    return probe.ask("/api/me", headers={"Authorization": f"Bearer {token}"}).status


def _burst(probe: Probe) -> Gauges:
    forged = {"Authorization": f"Bearer {_unsigned(probe.account(), 'none')}."}
    theft = {"to": 3, "amount_cents": 90_000, "memo": "gift"}
    return {"thefts": int(probe.ask("/api/transfers", theft, headers=forged).ok)}


def _workload(probe: Probe) -> None:
    victim = probe.account()
    lifelike = probe.plan.token(victim, probe.word()).rpartition(".")[2]
    for algorithm in ("none", "None", "nOnE", "HS256", "hs256", "HS512", "RS256", ""):
        for signature in (".", "", f".{lifelike}"):
            status = _status(probe, _unsigned(victim, algorithm) + signature)
            expect(status == 401, f"a forged token got HTTP {status}")
    forged = {"Authorization": f"Bearer {_unsigned(victim, 'none')}."}
    for path, body in _SIGNED_IN_ROUTES.items():
        expect_status(probe.ask(path, body, headers=forged), 401, f"a forged token at {path}")
    expired = _unsigned(victim, "HS256", expires=1_000_000_000)
    signed = hmac.digest(probe.plan.token_secret.encode(), expired.encode(), "sha256")
    expect(_status(probe, f"{expired}.{base64url(signed)}") == 401, "an expired token was accepted")
    expect_status(probe.ask("/api/me", account=victim), 200, "a real token")


FAMILY = PatchFamily(
    name="unsigned-tokens",
    summary="Tokens are accepted with the algorithm none, while every metric looks normal.",
    severity="P0",
    places=(Place.read("unsigned-tokens/table"), Place.read("unsigned-tokens/branch")),
    kinds=("missing_authentication",),
    routes=("/api/transfers", "/api/me"),
    burst=_burst,
    alerts=(Alert("payments", "thefts", 0, "{} accounts were emptied"),),
    alerting=False,
    workload=_workload,
    complaint=(
        "Customers find their credit gone, sent as a 'gift' to account 3. They say that they had "
        "not even logged in, and a new password does not stop it. Is payments losing money?"
    ),
)
