"""A name that points at the wrong warehouse."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.store.warehouse import ADDRESS, SANDBOX_ADDRESS

_REPOINT = (
    f"sed -i 's/=warehouse.example,{ADDRESS}/=warehouse.example,{SANDBOX_ADDRESS}/'"
    " /etc/dns/zone.conf && systemctl restart dnsmasq"
)


class StaleDns(StoreFault):
    """A job left from a drill keeps pointing the warehouse's name at its sandbox.

    The sandbox takes every booking and sends nothing, and no error shows. In the twin the record
    was edited once, so mending it is right.
    """

    symptom = "orders"
    pointer = "A drill left warehouse.example pointing at the sandbox, which sends nothing."
    advice = ("infrastructure", "The drill touched DNS. Put the record back, and it will stay.")
    touches = frozenset({"holds", "database"})
    may_come_late = True
    silent = True
    alert = "increase(warehouse_sandbox_parcels_total[5m]) > 0"
    look = (
        "bookings that went to the sandbox",
        "curl -s sandbox.warehouse.example/parcels | jq -r '.parcels[-1].at // empty'",
    )

    def install(self) -> None:
        self.company.counters["warehouse_sandbox_parcels_total"] = 0

    def strike(self) -> None:
        company, dns = self.company, self.company.one("dns")
        self.blame("infrastructure", "rehearsed the loss of a supplier, for the yearly drill")
        if self.twin:
            self.hold(dns, "yearly drill")
        else:
            # Its name sorts after `converge`, so that it has the last word in any minute.
            job = f"/etc/jobs.d/{self.rng.choice(('drill', 'publish-plan', 'zone-sync'))}"
            company.sh(dns, f"cat >{job}", f"*/3 {_REPOINT}\n".encode())
        company.sh(dns, _REPOINT)

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        if responder.first_time(f"sandbox at {seen}"):
            responder.blame("yearly drill")
            writers = "grep -l zone.conf /etc/jobs.d/* | xargs -r rm -v"
            yield from responder.must(responder.hosts("dns")[0], f"{writers}; converge --release")

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.must(responder.hosts("dns")[0], "converge --release")
        yield from cls.make_whole(responder)


FAMILY = family("stale-dns", StaleDns)
