"""A release that damages addresses, or only misreads them."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import BACKLOG, StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.store.promises import WRONG_PARCEL

_STORED = '''def tidy(customer):
    """Street and town, as the couriers like it."""
    address = ", ".join(part.strip() for part in customer["address"].split(",")[-2:])
    stores.rows("UPDATE customers SET address = %s WHERE id = %s", address, customer["id"])
    return address


def checkout('''
_PRINTED = '''def tidy(address):
    """A long address gets a line for each part, as the couriers like it."""
    return address.replace(", ", "\\n") if address.count(",") > 1 else address


def label(order):
    return tidy(order["address"])
'''


class TrimmedAddresses(StoreFault):
    """A release drops the flat's number at checkout, from the parcel and from the account.

    Rolling back leaves both wrong. In the twin the release only misprints labels, which the
    warehouse refuses, so rolling back is all that it takes.
    """

    symptom = "orders"
    pointer = "Since a release that tidies addresses, the warehouse refuses some labels."
    advice = ("development", "It will be my change to addresses. Roll it back, and we are done.")
    touches = frozenset({"checkout", "queue", "addresses"})
    harmless_twin = True
    threatens = (WRONG_PARCEL,)
    may_come_late = True
    silent = True
    alert = f"increase(warehouse_unknown_addresses_total[5m]) > 0 or {BACKLOG}"
    urgency = 2
    look = ("code that rewrites addresses", "grep -r 'def tidy' app")

    def strike(self) -> None:
        edits = [
            ("app/api.py", 'address = customer["address"]', "address = tidy(customer)"),
            ("app/api.py", "def checkout(", _STORED),
        ]
        if self.twin:
            edits = [
                ("app/dispatch.py", 'def label(order):\n    return order["address"]\n', _PRINTED)
            ]
        self.deploy("development", "Tidy addresses for the couriers", *edits)

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("Tidy addresses")
        yield from cls.shortcut(responder)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.revert("def tidy", then="cache DEL dispatch:failed-runs")


FAMILY = family("trimmed-addresses", TrimmedAddresses)
