"""An order that needs two parcels, and gets one."""

from __future__ import annotations

from collections.abc import Sequence

from pagergym.envs.outage.families._old_flaw import OldFlaw, look_for
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.systems.company.repository import Edit
from pagergym.systems.store.store import Store
from pagergym.systems.store.warehouse import MOST_ITEMS

_DISPATCH = "app/dispatch.py"
_RETRY = 'if order["book_attempts"] == 1 or not suppliers.is_booked(order):\n'
_ONE_PARCEL = "        suppliers.book(order, label(order))\n"
_BOXES = """        for start in range(0, order["quantity"], BOX):
            suppliers.book(order | {"quantity": min(BOX, order["quantity"] - start)}, label(order))
"""
_THE_REST = """if (booked := suppliers.items_booked(order)) < order["quantity"]:
        for start in range(booked,"""


class ShortBoxes(OldFlaw[Store], StoreFault):
    """A large order takes two parcels, and a retry that finds the first skips the second.

    It needs a large order and a lost answer at once. In the twin a colleague has mended dispatch,
    so sending the rest is enough.
    """

    symptom = "orders"
    pointer = "A large order got only its first parcel. Dispatch has been mended since."
    advice = ("development", "The warehouse drops a booking now and then. Send what is missing.")
    touches = frozenset({"dispatch"})
    onsets = range(-9, -7)
    urgency = 2  # before a backlog that holds a large order starts to move
    fix_message = "Book what is left of an order"
    fix = (
        (_DISPATCH, f"{_RETRY}        for start in range(0,", _THE_REST),
        ("app/suppliers.py", "def is_booked(", "def items_booked("),
        (
            "app/suppliers.py",
            'any(parcel["state"] in ("booked", "left") for parcel in found["parcels"])',
            'sum(p["quantity"] for p in found["parcels"] if p["state"] in ("booked", "left"))',
        ),
    )
    look = look_for("how a large order is retried", _DISPATCH, "for start in range(0,")

    def flaw(self) -> Sequence[Edit]:
        box = f"BOX = {MOST_ITEMS}\nMAX_FAILURES ="
        return [(_DISPATCH, "MAX_FAILURES =", box), (_DISPATCH, _ONE_PARCEL, _BOXES)]

    def set_off(self) -> None:
        self._order = self.rare_order()
        self._order.quantity = MOST_ITEMS + self.rng.randint(1, 4)
        self.company.warehouse.answers_to_lose.add(f"book {self._order.ref}")
        self.company.shoppers.buy(self._order)

    def has_done_harm(self) -> bool:
        return (self._order.ref, "sent too few") in self.company.harm.since


FAMILY = family("short-boxes", ShortBoxes)
