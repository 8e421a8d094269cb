"""Payments that failed, or only seemed to."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder

_RETRY = "db -c \"UPDATE orders SET status = 'placed' WHERE status = 'payment_failed'\""
_NEW_KEY = "-{card}-{order['charge_attempts']}"
_LOGGED = """will be charged again: {error}")\n"""
_GIVE_UP = """            if order["charge_attempts"] >= 2:
                set_status(order, "payment_failed")
"""


class RetriedCharges(StoreFault):
    """The bank loses its answers, and billing tries again under a new idempotency key.

    Orders that seem to have failed were mostly charged, some twice. In the twin the bank declined
    for a few minutes and took nothing, so retrying the failed payments is right.
    """

    symptom = "orders"
    pointer = "The bank declined good cards for a few minutes, and those orders are still unpaid."
    advice = ("development", "The bank had a wobble. Set the failed payments back to placed.")
    touches = frozenset({"bank", "billing"})
    alert = 'shop_orders{status="payment_failed"} > 0'
    look = (
        "failed payments, and the key that billing sends",
        "db -Atc \"SELECT count(*) || ' failed' FROM orders WHERE status = 'payment_failed'"
        " HAVING count(*) > 0\" 2>/dev/null; grep 'key=.*attempts' app/billing.py",
    )

    def install(self) -> None:
        if not self.twin:
            key = ("app/billing.py", "-{card}", _NEW_KEY)
            give_up = ("app/billing.py", _LOGGED, _LOGGED + _GIVE_UP)
            self.deployed_long_ago("development", "Stop retrying a payment for ever", key, give_up)

    def strike(self) -> None:
        company, bank = self.company, self.company.bank
        self.blame("bank.example", "we are investigating errors on some charges")
        if self.twin:
            bank.declining = True
            company.at(self.onset + 5, self._accept_cards_again)
        else:
            bank.timeout_rate = 0.6
            usual = company.conditions.timeout_rate
            company.at(self.onset + 20, lambda: setattr(bank, "timeout_rate", usual))

    def _accept_cards_again(self) -> None:
        self.company.bank.declining = False
        self.company.log("bank.example", "resolved: we declined good cards by mistake")

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("errors on some charges")
        if "key=" in seen:
            yield from responder.revert(_NEW_KEY, then=f"{_RETRY} || true")
        else:
            yield from responder.shell(responder.hosts("ops")[0], _RETRY)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.shell(responder.hosts("ops")[0], _RETRY)


FAMILY = family("retried-charges", RetriedCharges)
