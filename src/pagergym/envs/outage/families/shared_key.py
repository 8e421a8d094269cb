"""Two orders that the bank takes for one."""

from __future__ import annotations

from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.systems.store.store import Store

_BY_BASKET = "{order['customer']}-{order['sku']}-{cents}-{card}"


class SharedKey(OldFlaw[Store], StoreFault):
    """Billing's idempotency key names the basket, so the same basket again is never charged.

    The goods are sent, and no customer complains. In the twin a colleague has mended the key, so
    charging for that order is enough.
    """

    symptom = "orders"
    pointer = "A repeat order was sent and never charged. Billing's key has been mended since."
    advice = ("development", "The bank's report runs late, so a charge may seem to be missing.")
    touches = frozenset({"billing"})
    onsets = range(-9, -8)
    fix_message = "Give each order a key of its own"
    fix = (("app/billing.py", _BY_BASKET, "{order['ref']}-{card}"),)
    look = look_for("what billing's key names", "app/billing.py", "{cents}-{card}")

    def set_off(self) -> None:
        company, first = self.company, self.rare_order()
        company.shoppers.buy(first)
        self._second = ""

        def one_more() -> None:
            second = self.rare_order(first.customer)
            second.product, second.quantity = first.product, first.quantity
            self._second = second.ref
            company.shoppers.buy(second)

        company.at(company.minute + 1, one_more)

    def has_done_harm(self) -> bool:
        company = self.company
        return self._second in company.warehouse.parcels.keys() - company.bank.payments.keys()

    def complain(self) -> None:
        self.ticket("finance", "Today's takings are a little short of today's sales.")


FAMILY = family("shared-key", SharedKey)
