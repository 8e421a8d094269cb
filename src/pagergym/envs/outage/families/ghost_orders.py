"""A checkout that shows an error, and has gone through."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.store.promises import DUPLICATE_PARCEL
from pagergym.systems.store.records import Order
from pagergym.systems.store.store import Store
from pagergym.systems.store.support import PAID_TWICE

_NOTE = "Happy birthday from all of us at number nine, and many happy returns of the day"
_CANCEL = """db -qAtc "UPDATE orders o SET status = 'cancelled' FROM orders again
WHERE o.gift_note IS NULL AND again.gift_note IS NOT NULL AND o.customer = again.customer
AND o.sku = again.sku AND again.placed_at - o.placed_at BETWEEN '0 s' AND '1 min'
RETURNING 'affected ' || o.customer\""""


class GhostOrders(OldFlaw[Store], StoreFault):
    """A long gift note fails a checkout after its order is stored, so the customer orders again.

    Each of the two orders is charged and sent once, and so looks right. In the twin a colleague
    has mended checkout, so calling off the spare orders is enough.
    """

    symptom = "orders"
    pointer = "Two checkouts with long gift notes failed, went through and were repeated."
    advice = ("support", "A couple of people seem to have ordered twice. Put those right.")
    touches = frozenset({"gift notes"})
    threatens = (DUPLICATE_PARCEL,)
    onsets = range(-4, -3)
    urgency = 1
    fix_message = "Cut a gift note to fit"
    fix = (("app/api.py", '%s", note, basket', '%s", note[:60], basket'),)
    look = look_for("gift notes that do not fit", "app/api.py", '%s", note, basket', fix_message)

    def set_off(self) -> None:
        shoppers = self.company.shoppers
        self._repeated: list[Order] = []
        for order in (self.rare_order(), self.rare_order()):
            order.confirmed = shoppers.check_out(order, _NOTE, refusable=True).ok
            if not order.confirmed:
                again = self.rare_order(order.customer)
                again.product, again.quantity = order.product, order.quantity
                shoppers.buy(again, _NOTE[:14])
                if again.confirmed:
                    again.first_try, order.unwanted = order, True
                    self._repeated.append(again)

    def has_done_harm(self) -> bool:
        charged = self.company.bank.payments
        self._victims = [o for o in self._repeated if o.first_try and o.first_try.ref in charged]
        return bool(self._victims)

    def complain(self) -> None:
        self.company.support.expect_complaint(self._victims[0], PAID_TWICE, self.company.minute)

    @classmethod
    def mend_records(cls, responder: Responder) -> Moves:
        responder.postpone(f"{_CANCEL} || true")
        yield from ()


FAMILY = family("ghost-orders", GhostOrders)
