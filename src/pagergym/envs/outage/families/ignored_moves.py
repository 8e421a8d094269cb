"""A change of address that is confirmed, and not made."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.families._store import StoreFault, follow_the_logs
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.store.promises import WRONG_PARCEL
from pagergym.systems.store.records import Order
from pagergym.systems.store.store import Store

_EVERY_CHANGE = """VALUES (%s, %s))"
        " UPDATE customers SET address = %s WHERE id = %s",
        *(customer["id"], address, address, customer["id"]),"""
_ONLY_NEW_ONES = """VALUES (%s, %s)"
        " EXCEPT SELECT customer, address FROM address_changes RETURNING *)"
        " UPDATE customers SET address = typed.address FROM typed WHERE id = customer",
        *(customer["id"], address),"""


class IgnoredMoves(OldFlaw[Store], StoreFault):
    """A guard against double submits ignores a customer who moves back to an earlier address.

    Their account, their order and their parcel all agree, and only the API's logs know better. In
    the twin a colleague has mended the guard, so putting those few right is enough.
    """

    symptom = "orders"
    pointer = "Two moves back to an old address were ignored, as the API's logs show. It is mended."
    advice = ("support", "People forget which address they gave us. Put those few right.")
    touches = frozenset({"moves"})
    threatens = (WRONG_PARCEL,)
    onsets = range(-4, -3)
    urgency = 1
    fix_message = "Record every change of address"
    fix = (("app/api.py", _ONLY_NEW_ONES, _EVERY_CHANGE),)
    look = look_for("moves that are ignored", "app/api.py", "EXCEPT SELECT", fix_message)

    def set_off(self) -> None:
        company = self.company
        settled = [c for c in company.records.customers if not (c.erased or c.under_review)]
        movers = [c for c in settled if c.address != c.addresses[0][1] and c.addresses[-1][0] < -20]
        self._orders: list[Order] = []
        for customer in self.rng.sample(movers, 2):
            company.shoppers.move(customer, customer.addresses[0][1])
            self._orders.append(self.rare_order(customer))
            company.shoppers.buy(self._orders[-1])

    def has_done_harm(self) -> bool:
        since = self.company.harm.since
        self._victims = [order for order in self._orders if (order.ref, WRONG_PARCEL) in since]
        return bool(self._victims)

    def complain(self) -> None:
        order = self._victims[0]
        self.ticket(order.customer.id, f"{order.ref} is going to the wrong one of my addresses.")

    @classmethod
    def mend_records(cls, responder: Responder) -> Moves:
        yield from follow_the_logs(responder)


FAMILY = family("ignored-moves", IgnoredMoves)
