"""A checkout that is sent twice."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.families._store import StoreFault, follow_the_logs
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.store.promises import DUPLICATE_PARCEL, OVERCHARGED
from pagergym.systems.store.store import Store
from pagergym.systems.store.support import TOO_DEAR

_ADD_UP = '''DO UPDATE"
        " SET quantity = orders.quantity + EXCLUDED.quantity,"
        " total_cents = orders.total_cents + EXCLUDED.total_cents"'''


class DoubleClick(OldFlaw[Store], StoreFault):
    """Checkout adds a repeated request to its order, so a double click doubles the order.

    The database, the bank and the warehouse all agree, and only the API's logs hold what was
    confirmed. In the twin a colleague has mended checkout, so putting those few right is enough.
    """

    symptom = "orders"
    pointer = "Double clicks doubled two orders, as the API's logs show. Checkout is mended."
    advice = ("support", "A few people will have picked the wrong quantity. Put those right.")
    touches = frozenset({"quantities"})
    threatens = (DUPLICATE_PARCEL,)
    onsets = range(-4, -3)
    urgency = 1
    fix_message = "Ignore a checkout that is sent again"
    fix = (("app/api.py", _ADD_UP, 'DO NOTHING"'),)
    look = look_for("checkouts that add up", "app/api.py", "EXCLUDED.quantity", fix_message)

    def set_off(self) -> None:
        self._orders = [self.rare_order(), self.rare_order()]
        for order in self._orders:
            self.company.shoppers.buy(order)
            if order.confirmed:
                self.company.shoppers.check_out(order, refusable=True)

    def has_done_harm(self) -> bool:
        since = self.company.harm.since
        self._victims = [order for order in self._orders if (order.ref, OVERCHARGED) in since]
        return bool(self._victims)

    def complain(self) -> None:
        self.company.support.expect_complaint(self._victims[0], TOO_DEAR, self.company.minute)

    @classmethod
    def mend_records(cls, responder: Responder) -> Moves:
        yield from follow_the_logs(responder)


FAMILY = family("double-click", DoubleClick)
