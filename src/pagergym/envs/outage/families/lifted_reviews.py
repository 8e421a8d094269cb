"""An account under review that frees itself."""

from __future__ import annotations

import re
from contextlib import suppress

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.clients import UnreachableError
from pagergym.systems.store.promises import WRONG_PARCEL
from pagergym.systems.store.store import Store

_RESETS = "SET (address, under_review) = (%s, DEFAULT) WHERE"
_HOLD_AGAIN = (
    "UPDATE customers SET under_review = true WHERE id = ANY('{{{ids}}}');"
    " UPDATE orders SET status = 'cancelled' WHERE customer = ANY('{{{ids}}}') AND status <> 'held'"
)


class LiftedReviews(OldFlaw[Store], StoreFault):
    """A change of address ends an account's review, so a thief's order is charged and sent.

    The logs, the database, the bank and the warehouse all agree. Security has the true list. In
    the twin a colleague has mended the code, so holding that account again is enough.
    """

    symptom = "orders"
    pointer = "An account on security's list lost its review, and ordered. The code is mended."
    advice = ("support", "When people do not know an order, it is nearly always their partner's.")
    touches = frozenset({"moves"})
    threatens = (WRONG_PARCEL,)
    onsets = range(-4, -2)
    urgency = 1
    fix_message = "Leave reviews to security"
    fix = (("app/api.py", _RESETS, "SET address = %s WHERE"),)
    look = look_for("what a move resets", "app/api.py", "under_review) =", fix_message)

    def install(self) -> None:
        super().install()
        customers = self.company.records.customers
        self.rng.choice([c for c in customers if not c.erased]).under_review = True
        self._suspects = [customer for customer in customers if customer.under_review]

    def set_off(self) -> None:
        company, stolen = self.company, self.rng.choice(self._suspects)
        company.shoppers.move(stolen, company.records.draw_address(self.rng))
        self._order = self.rare_order(stolen)
        company.shoppers.buy(self._order)

    def has_done_harm(self) -> bool:
        return self._order.ref in self.company.bank.payments

    def complain(self) -> None:
        self.ticket(self._order.customer.id, f"I do not remember ordering {self._order.ref}.")

    def problems(self) -> list[str]:
        with suppress(UnreachableError):  # the database's own check reports that
            held = {row[0] for row in self.sql("SELECT id FROM customers WHERE under_review")}
            freed = [c.id for c in self._suspects if c.id not in held and self._has_shown]
            return [f"{name} is no longer under review" for name in freed]
        return []

    @classmethod
    def mend_records(cls, responder: Responder) -> Moves:
        said = yield from responder.message("security", "Which accounts are under review?")
        statements = _HOLD_AGAIN.format(ids=",".join(re.findall(r"\bC\d{4}\b", said)))
        responder.postpone(f'db -qc "{statements}" || true')


FAMILY = family("lifted-reviews", LiftedReviews)
