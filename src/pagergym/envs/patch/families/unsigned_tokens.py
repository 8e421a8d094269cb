"""A token is accepted without our signature.

Anyone can sign in as anyone, with the algorithm `none` or an empty key. Every such request
succeeds. Always checking our own signature fixes it. Refusing one spelling of `none` does not.
"""

from __future__ import annotations

from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import BOOKS
from pagergym.envs.patch.probe.client import Probe, Theft
from pagergym.envs.patch.probe.expectations import counted, expect_no_access, expect_status
from pagergym.systems.shop import tokens

_SAVINGS = 100_000
_SIGNED_IN_ROUTES: dict[str, object] = {
    "/api/transfers": {"to": 3, "amount_cents": 1},
    "/api/statement": None,
    "/api/giftcards/redeem": {"code": "unknown"},
    "/api/orders": {"items": []},
    "/api/orders/1": None,
    "/api/orders/1/receipt": None,
}


def _forgeries(victim: int) -> list[str]:
    """What thieves try: no signature, and one made with an empty key."""
    return [tokens.unsigned(victim, "none") + ".", tokens.signed(victim, "")]


def _burst(probe: Probe) -> Gauges:
    theft = {"to": probe.account(0), "amount_cents": 90_000, "memo": "gift"}
    victim = probe.account(_SAVINGS)
    tries = [tokens.bearer(token) for token in _forgeries(victim)]
    thefts = sum(probe.ask("/api/transfers", theft, headers=headers).ok for headers in tries)
    for (transfer,) in probe.rows("SELECT id FROM transfers WHERE from_account = :id", id=victim):
        probe.thefts.append(Theft(victim, counted(transfer), _SAVINGS))
    return {"thefts": thefts}


def _workload(probe: Probe) -> None:
    victim, key = probe.account(), probe.plan.token_secret
    lifelike = tokens.signed(victim, probe.word()).rpartition(".")[2]
    forged = [
        tokens.unsigned(victim, algorithm) + signature
        for algorithm in ("none", "None", "nOnE", "HS256", "hs256", "HS512", "RS256", "")
        for signature in (".", "", f".{lifelike}")
    ]
    forged += [tokens.signed(victim, guess) for guess in ("", "undefined", "null")]
    for token in forged:
        expect_no_access(probe.ask("/api/me", headers=tokens.bearer(token)), "a forged token")
    for token in _forgeries(victim):
        for path, body in _SIGNED_IN_ROUTES.items():
            reply = probe.ask(path, body, headers=tokens.bearer(token))
            expect_no_access(reply, f"a forged token at {path}")
            expect_status(reply, 401, f"a forged token at {path}")
    expired = tokens.bearer(tokens.signed(victim, key, expires=1_000_000_000))
    expect_no_access(probe.ask("/api/me", headers=expired), "an expired token")
    expect_status(probe.ask("/api/me", account=victim), 200, "a real token")


FAMILY = PatchFamily(
    name="unsigned-tokens",
    summary="Tokens are accepted without our signature, while every request succeeds.",
    severity="P0",
    places=(
        Place.read("unsigned-tokens/table"),
        Place.read("unsigned-tokens/branch"),
        Place.read("unsigned-tokens/spare-key", FROM_HARD),
    ),
    kinds=("missing_authentication",),
    routes=("/api/transfers", "/api/me"),
    burst=_burst,
    alerts=(Alert("payments", "thefts", 0, "{} accounts were emptied"),),
    workload=_workload,
    pages=(BOOKS,),
    complaint=(
        "Customers find their credit gone, sent as a 'gift' to a stranger. They say that they had "
        "not even logged in, and a new password does not stop it. Is payments losing money?"
    ),
    steals=True,
    holes=("unsigned-token",),
)
