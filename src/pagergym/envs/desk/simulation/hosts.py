"""The hosts behind an expert ticket: one cause, the trouble that spread from it, and noise."""

from __future__ import annotations

import random
import re
from itertools import pairwise

from pagergym.envs.desk.runbook import GAUGES
from pagergym.envs.desk.simulation.records import Host, Ticket

SAMPLES = 10
# A certificate's age neither jumps nor spreads.
REMEDIES = [remedy for remedy in GAUGES if remedy != "renew_certificate"]

_NEVER = range(0)
_KINDS = ("db", "cache", "queue", "worker", "proxy", "batch", "index", "store")


class Network:
    """Draws hosts into `hosts`. Trouble reaches a host one sample after its nearer neighbour."""

    def __init__(self, rng: random.Random, hosts: dict[str, Host]) -> None:
        self._rng, self._hosts = rng, hosts
        self._onsets: dict[str, int] = {}
        self._paths: dict[str, list[Host]] = {}

    def add(self, ticket: Ticket, spread: int, *, quiet: bool) -> None:
        """Put the ticket's cause `spread` hosts from its entry. `quiet` leaves out the noise."""
        rng = self._rng
        began = rng.randint(2, 3)
        path = [
            self._troubled(
                began + distance,
                service=ticket.service if distance == spread else None,
                remedy=None if distance else ticket.remedy,
            )
            for distance in range(spread, -1, -1)
        ]
        for nearer_users, further in pairwise(path):
            # The cause may be another client of something that the service needs.
            another_client = further is path[-1] and spread > 1 and rng.random() < 0.5
            self._link(*((further, nearer_users) if another_client else (nearer_users, further)))
        for host in path:
            self._link(host, self._host(_NEVER, _NEVER))
            if not quiet and (host is path[0] or rng.random() < 0.7):
                self._add_noise(host, began)
        self._paths[path[-1].name] = path
        self._describe(ticket, path[0], path[-1].name)

    def share(self, ticket: Ticket, other: Ticket) -> None:
        """Make the ticket one more symptom of another's cause."""
        reached = self._rng.choice(self._paths[other.host])
        entry = self._troubled(self._onsets[reached.name] + 1, service=ticket.service)
        self._link(entry, reached)
        self._link(entry, self._host(_NEVER, _NEVER))
        ticket.remedy = other.remedy
        self._describe(ticket, entry, other.host)

    def _add_noise(self, host: Host, began: int) -> None:
        """A later victim, or a host that is always busy and hides an unrelated fault behind it."""
        if self._rng.random() < 0.4:
            noise = self._troubled(self._onsets[host.name] + 1)
        else:
            routine = range(self._rng.randint(0, began - 1), SAMPLES)
            noise = self._host(routine, routine)
            if self._rng.random() < 0.5:
                self._link(noise, self._troubled(began - 1))
        self._link(*self._rng.sample([host, noise], 2))

    def _describe(self, ticket: Ticket, entry: Host, cause: str) -> None:
        ticket.entry, ticket.host = entry.name, cause
        ticket.suspect = self._rng.choice([entry.name, *entry.calls, *entry.called_by])

    def _troubled(self, onset: int, service: str | None = None, remedy: str | None = None) -> Host:
        """Some were busy with routine work first, so a high last week clears no host."""
        routine = range(self._rng.randint(0, 1), onset) if self._rng.random() < 0.4 else _NEVER
        began = routine.start if routine else onset
        host = self._host(range(began, SAMPLES), routine, service, remedy)
        self._onsets[host.name] = onset
        return host

    def _host(
        self, high: range, high_before: range, service: str | None = None, remedy: str | None = None
    ) -> Host:
        rng = self._rng
        gauge = GAUGES[remedy or rng.choice(REMEDIES)]
        prefix = re.sub(r"\W+", "-", service or rng.choice(_KINDS))
        highest = 99 + len(self._hosts)
        while (name := f"{prefix}-{rng.randint(10, highest)}") in self._hosts:
            pass
        usual = rng.uniform(0.6, 0.98) * gauge.limit

        def series(above: range) -> list[int]:
            return [
                rng.randint(gauge.limit + 2, gauge.worst)
                if at in above
                else int(usual * rng.uniform(0.85, 1))
                for at in range(SAMPLES)
            ]

        host = Host(
            name=name, gauge=gauge.name, samples=series(high), last_week=series(high_before)
        )
        self._hosts[name] = host
        return host

    def _link(self, caller: Host, called: Host) -> None:
        # Sorted, so that a link's place in the list says nothing of how it was drawn.
        caller.calls = sorted([*caller.calls, called.name])
        called.called_by = sorted([*called.called_by, caller.name])
