"""Two primaries, of which both or only one take writes."""

from __future__ import annotations

from contextlib import suppress

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._failover import TWO_PRIMARIES, FailoverFault
from pagergym.envs.outage.families._store import rebuild_strays
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.clients import UnreachableError


class SplitBrain(FailoverFault):
    """After a switchover, one API host that bypasses PgBouncer still writes to the old primary.

    Its orders are confirmed and never billed. In the twin that host is on hold and nothing more,
    so the old primary took no writes and rebuilding it is right.
    """

    symptom = "database"
    pointer = "A switchover left the old primary running unused, and an API host on hold."
    advice = (
        "infrastructure",
        "The switchover went fine. Rebuild the old primary, and lift the hold.",
    )
    touches = frozenset({"database", "holds", "api hosts", "quantities"})
    silent = True
    alert = TWO_PRIMARIES
    urgency = 2  # its writes must stop before they are copied
    look = ("hosts that were held for the switchover", 'grep switchover <<<"$holds"')

    def strike(self) -> None:
        company, databases = self.company, self.company.databases
        old, api = databases.first_primary, self.rng.choice(company.named("api"))
        self.hold(api, "timing queries until the switchover")
        if not self.twin:
            bypass = f"sed -i 's/db.internal:6432/{old}:5432/' /etc/shop/shop.conf"
            company.sh(api, f"{bypass}; systemctl reload shop-api")
        databases.lagging(old, 60)
        self.ops(f"db-failover {databases.standby}")
        self.blame(
            "infrastructure", f"switched to {databases.standby}, to move {old} to new hardware"
        )
        self._note_victims()

    def _note_victims(self) -> None:
        company, databases = self.company, self.company.databases
        with suppress(UnreachableError):
            if len(databases.primaries()) > 1:
                company.harm.touched |= self.victims(databases.first_primary, databases.standby)
                company.at(company.minute + 1, self._note_victims)

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame(" to new hardware")
        yield from responder.release_holds(seen)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.release_holds()
        yield from rebuild_strays(responder)


FAMILY = family("split-brain", SplitBrain, reserved=True)
