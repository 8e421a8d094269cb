"""The hosts behind an expert ticket: one cause, the trouble that spread from it, and noise."""

from __future__ import annotations

import random
import re

from pagergym.envs.desk.runbook import GAUGES, SAMPLE_TIMES
from pagergym.envs.desk.simulation.records import Host, Ticket

# A certificate's age neither jumps nor spreads.
REMEDIES = [remedy for remedy in GAUGES if remedy != "renew_certificate"]

_SAMPLES = len(SAMPLE_TIMES)
_KINDS = ("db", "cache", "queue", "worker", "proxy", "batch", "index", "store")
_SLOW_SPREAD_UNTIL = 10
"""Later than this sample, trouble takes only one to spread, so that all of it has shown."""


class Network:
    """Draws hosts into `hosts`. Times are the numbers of samples."""

    def __init__(self, rng: random.Random, hosts: dict[str, Host]) -> None:
        self._rng, self._hosts = rng, hosts
        self._onsets: dict[str, int] = {}
        self._paths: dict[str, list[Host]] = {}

    def add(self, ticket: Ticket, spread: int, *, quiet: bool) -> None:
        """Put the ticket's cause `spread` hosts from its entry. `quiet` leaves out the noise."""
        rng = self._rng
        path = [
            self._troubled(rng.randint(4, 8), None if spread else ticket.service, ticket.remedy)
        ]
        for distance in range(1, spread + 1):
            path.append(self._infect(path[-1], ticket.service if distance == spread else None))
        for host in () if quiet else path:
            for _ in range(rng.choice([1, 1, 2])):
                self._add_noise(host)
        self._paths[path[0].name] = path
        self._describe(ticket, path[-1], path[0].name)

    def share(self, ticket: Ticket, other: Ticket) -> None:
        """Make the ticket one more symptom of another's cause."""
        entry = self._infect(self._rng.choice(self._paths[other.host]), ticket.service)
        ticket.remedy = other.remedy
        self._describe(ticket, entry, other.host)

    def _infect(self, source: Host, service: str | None = None) -> Host:
        """A new host that catches the trouble. Its calls may have begun before, or ended after."""
        rng, began = self._rng, self._onsets[source.name]
        onset = began + (rng.choice([1, 1, 2]) if began < _SLOW_SPREAD_UNTIL else 1)
        victim = self._troubled(onset, service)
        since, until = began - rng.randint(1, 3), min(_SAMPLES - 1, onset + rng.randint(1, 3))
        self._link(source, victim, **rng.choice([{}, {"since": since}, {"until": until}]))
        return victim

    def _add_noise(self, host: Host) -> None:
        """A later victim, or an earlier fault that had no way of reaching the host."""
        rng, onset = self._rng, self._onsets[host.name]
        earlier = max(2, onset - rng.randint(1, 3))
        match rng.choice(["victim", "routine", "stopped calling", "began calling"]):
            case "victim":
                self._infect(host)
            case "routine":
                busy = self._host(range(rng.randint(0, onset), _SAMPLES))
                self._link(host, busy)
                if rng.random() < 0.5:
                    self._link(busy, self._troubled(earlier))
            case "stopped calling":
                self._link(host, self._troubled(earlier), until=earlier - rng.randint(1, 2))
            case _:
                self._link(host, self._troubled(earlier), since=onset + rng.randint(1, 2))

    def _describe(self, ticket: Ticket, entry: Host, cause: str) -> None:
        ticket.entry, ticket.host = entry.name, cause
        ticket.suspect = self._rng.choice([entry.name, *entry.calls, *entry.called_by])

    def _troubled(self, onset: int, service: str | None = None, remedy: str | None = None) -> Host:
        """It may have been busy with routine work first, have had a spike, or climb slowly."""
        rng = self._rng
        before = rng.choice(["routine", "spike", "nothing"])
        routine = range(rng.randint(0, onset - 2), onset) if before == "routine" else range(0)
        host = self._host(routine, service, remedy, load=rng.uniform(0.45, 0.6))
        gauge = next(gauge for gauge in GAUGES.values() if gauge.name == host.gauge)
        climb = min(rng.randint(0, 4), _SAMPLES - 1 - onset)
        for at in range(onset, _SAMPLES):
            share = 0.82 + 0.18 * (at - onset) / max(1, climb)
            over = rng.randint(gauge.limit + 2, gauge.worst)
            host.samples[at] = int(share * gauge.limit) if at < onset + climb else over
        if before == "spike" and onset > 3:
            host.samples[rng.randint(1, onset - 3)] = rng.randint(gauge.limit + 2, gauge.worst)
        self._onsets[host.name] = onset
        for _ in range(rng.randint(0, 1)):
            self._link(host, self._host(range(0)))
        return host

    def _host(
        self, routine: range, service: str | None = None, remedy: str | None = None, load: float = 0
    ) -> Host:
        """One that does as it did last week. `load` is its usual share of its limit."""
        rng = self._rng
        gauge = GAUGES[remedy or rng.choice(REMEDIES)]
        prefix = re.sub(r"\W+", "-", service or rng.choice(_KINDS))
        highest = 99 + len(self._hosts)
        while (name := f"{prefix}-{rng.randint(10, highest)}") in self._hosts:
            pass
        usual = int((load or rng.uniform(0.45, 0.98)) * gauge.limit)
        noise = 1 + gauge.limit // 25
        busy = rng.randint(gauge.limit + 2 + noise, gauge.worst)
        levels = [busy if at in routine else usual for at in range(_SAMPLES)]
        today, last_week = ([n - rng.randint(0, noise) for n in levels] for _ in range(2))
        host = self._hosts[name] = Host(
            name=name, gauge=gauge.name, samples=today, last_week=last_week
        )
        return host

    def _link(self, one: Host, other: Host, **span: int) -> None:
        # Shuffled and sorted, so that a link's direction and place say nothing of the cause.
        caller, called = self._rng.sample([one, other], 2)
        caller.calls = sorted([*caller.calls, called.name])
        called.called_by = sorted([*called.called_by, caller.name])
        times = {edge: SAMPLE_TIMES[at] for edge, at in span.items()}
        one.spans[other.name] = other.spans[one.name] = times
