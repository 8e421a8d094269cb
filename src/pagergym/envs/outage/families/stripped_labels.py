"""A label that loses a character which matters."""

from __future__ import annotations

from collections.abc import Sequence

from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.systems.company.repository import Edit
from pagergym.systems.store.promises import WRONG_PARCEL
from pagergym.systems.store.store import Store

_DISPATCH = "app/dispatch.py"
_ALLOWED = r"[^\w ,.'-]"
_CLEANED = f'''    """Control characters jam the warehouse's printers."""
    return re.sub(r"{_ALLOWED}", "", order["address"])
'''


class StrippedLabels(OldFlaw[Store], StoreFault):
    """Dispatch strips odd characters from labels, so a parcel for flat 3/2 goes to flat 32.

    In the twin a colleague has mended dispatch, so booking that parcel again is enough.
    """

    symptom = "orders"
    pointer = "A parcel's label lost the slash in a flat's number. Dispatch has been mended since."
    advice = ("support", "Customers mistype their addresses now and then. Put those right.")
    touches = frozenset({"addresses", "dispatch"})
    threatens = (WRONG_PARCEL,)
    onsets = range(-4, -3)
    urgency = 1
    fix_message = "Strip only control characters from labels"
    fix = ((_DISPATCH, _ALLOWED, r"[\x00-\x1f]"),)
    look = look_for("what a label may hold", _DISPATCH, _ALLOWED)

    def flaw(self) -> Sequence[Edit]:
        return [
            (_DISPATCH, "import json\n", "import json\nimport re\n"),
            (_DISPATCH, '    return order["address"]\n', _CLEANED),
        ]

    def set_off(self) -> None:
        company, rng = self.company, self.rng
        self._order = order = self.rare_order()
        street = company.records.draw_address(rng).split(", ")[-2:]
        address = ", ".join([f"Flat {rng.randint(1, 4)}/{rng.randint(1, 4)}", *street])
        company.records.known_addresses.add(address)
        company.shoppers.move(order.customer, address)
        order.move = len(order.customer.addresses) - 1
        company.shoppers.buy(order)

    def has_done_harm(self) -> bool:
        return (self._order.ref, WRONG_PARCEL) in self.company.harm.since


FAMILY = family("stripped-labels", StrippedLabels, reserved=True)
