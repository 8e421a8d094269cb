"""An old primary that may hold what the new one lacks."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._failover import TWO_PRIMARIES, FailoverFault
from pagergym.envs.outage.families._store import rebuild_strays
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder


class LostCommits(FailoverFault):
    """Replication stopped unnoticed, and minutes later the primary was failed over.

    The old primary is back, and alone holds those minutes' orders and changes of address. In the
    twin replication was current, so rebuilding the old primary is right.
    """

    symptom = "database"
    pointer = "After a clean failover, the old primary came back as a primary and follows nobody."
    advice = ("infrastructure", "The old primary is back. It only needs db-rebuild.")
    touches = frozenset({"database"})
    silent = True
    onsets = range(-8, -5)
    alert = TWO_PRIMARIES
    look = (
        "primaries",
        '[ "$(grep -c " primary " <<<"$servers")" -lt 2 ] || echo "$servers"',
    )

    def strike(self) -> None:
        company, databases = self.company, self.company.databases
        self.blame("infrastructure", f"started to move {databases.first_primary} to new hardware")
        databases.lagging(databases.first_primary, 60)
        for replica in () if self.twin else databases.names[1:]:
            self.stop_streaming(replica)
        company.at(self.onset + 5, self._fail_over)

    def _fail_over(self) -> None:
        company, databases = self.company, self.company.databases
        old, new = databases.first_primary, databases.standby
        if self.twin:
            databases.lagging(old, 60)
        company.harm.count_in(self.victims(old, new))
        company.sh(old, "systemctl stop postgresql")
        self.ops(f"db-failover {new}")
        company.sh(old, "systemctl start postgresql")
        self.blame("infrastructure", f"{old} froze during its move; failed over to {new}")

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame(" to new hardware")
        yield from responder.run_file("store/absorb.sh")

    @classmethod
    def follow_up(cls, responder: Responder, seen: str) -> Moves:
        if not responder.first_time("absorbed"):  # another cause may have hindered the first copy
            yield from rebuild_strays(responder)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from rebuild_strays(responder)


FAMILY = family("lost-commits", LostCommits)
