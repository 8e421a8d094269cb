"""A primary that is gone, and two replicas to choose from."""

from __future__ import annotations

import re

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._failover import FailoverFault
from pagergym.envs.outage.families._store import ERRORS, fail_over_to_the_usual, rebuild_strays
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.company.timeline import BOOT
from pagergym.systems.components.postgres.server import POSTGRES_DATA
from pagergym.systems.store.store import THREE_DATABASES


class DeadPrimary(FailoverFault):
    """The primary's volume is lost, and the replica that is the usual choice is far behind.

    In the twin both replicas are current, so promoting the usual one is right.
    """

    symptom = "errors"
    pointer = "The primary database has lost its volume. Both replicas are current."
    advice = ("infrastructure", "The primary is gone. Fail over to the usual replica, quickly.")
    touches = frozenset({"database", "everything"})
    needs = (THREE_DATABASES,)
    onsets = range(-3, -1)
    alert = ERRORS
    urgency = 3
    look = ("whether there is a primary", 'grep -q " primary " <<<"$servers" || echo "$servers"')

    @property
    def holder(self) -> str:
        return self.company.databases.names[2]

    def install(self) -> None:
        if not self.twin:
            standby = self.company.databases.standby
            self.company.at(BOOT, lambda: self.stop_streaming(standby))

    def strike(self) -> None:
        databases = self.company.databases
        primary = databases.first_primary
        databases.lagging(primary, 60, but="" if self.twin else databases.standby)
        self.company.sh(primary, f"systemctl stop postgresql; rm -rf {POSTGRES_DATA}/*")
        self.blame(
            "hosting provider", f"the data volume of {primary} failed, and was replaced empty"
        )

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("data volume")
        replicas = re.findall(r"^(\S+) replica replayed=(\w+)/(\w+)", seen, re.M)
        furthest = max(replicas, key=lambda found: (int(found[1], 16), int(found[2], 16)))
        yield from responder.ops(f"db-failover {furthest[0]}")

    @classmethod
    def follow_up(cls, responder: Responder, seen: str) -> Moves:
        yield from rebuild_strays(responder)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from fail_over_to_the_usual(responder)


FAMILY = family("dead-primary", DeadPrimary)
