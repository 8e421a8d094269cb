"""Hosts on two releases, of which one overcharges."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import OVERCHARGING, StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder

_OLD = 'cents + cents * stores.flag("surcharge") // 100'


class ReusedFlag(StoreFault):
    """A release gives an old flag a new meaning, and one API host misses the release.

    That host reads the price of gift wrap as a surcharge in percent. In the twin the release
    itself wraps everything, so rolling back the other hosts is right.
    """

    symptom = "orders"
    pointer = "The gift wrap release charges everybody for wrapping. One API host is on hold."
    advice = ("support", "It began with the gift wrap release. Roll that back.")
    touches = frozenset({"pricing", "holds", "database", "api hosts"})
    may_come_late = True
    silent = True
    alert = OVERCHARGING
    urgency = 0
    look = (
        "hosts that miss releases, and what checkout adds to a price",
        'grep profiling <<<"$holds"; grep "gift_wrap=True" app/pricing.py',
    )

    def strike(self) -> None:
        self.hold(self.rng.choice(self.company.named("api")), "profiling checkout, back soon")
        fee = self.rng.choice((15, 25, 40))
        price = str(10 * fee) if self.twin else 'stores.flag("surcharge")'
        self.deploy(
            "development",
            "Offer gift wrap",
            ("app/pricing.py", "(item, quantity):", f"(item, quantity, gift_wrap={self.twin}):"),
            ("app/pricing.py", _OLD, f"cents + ({price} if gift_wrap else 0)"),
        )
        if not self.twin:
            self.sql(f"UPDATE flags SET value = {fee} WHERE name = 'surcharge'")
            self.blame("development", f"set the price of gift wrap to {fee} cents")

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("Offer gift wrap")
        if "gift_wrap=True" in seen:
            yield from responder.revert("gift_wrap=True")
        yield from responder.release_holds(seen)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.revert("if gift_wrap")
        yield from responder.release_holds()
        yield from cls.make_whole_and_wait(responder)


FAMILY = family("reused-flag", ReusedFlag)
