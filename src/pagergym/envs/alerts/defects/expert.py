"""The `expert` tier's tickets, which neither the conventions nor a sibling's rules can settle.

Each has a twin. Rules that differ from their siblings' are right in one task and out of date in
another, and the same complaint is true in one task and mistaken in another.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from random import Random

from pagergym.envs.alerts.company import Company, Waiver, draw_usual
from pagergym.envs.alerts.defects.base import Fault
from pagergym.envs.alerts.defects.quirks import QUIRKS, Quirk
from pagergym.envs.alerts.defects.reports import complaint, misread, report, together, with_decoy
from pagergym.envs.alerts.defects.routes import NOTIFICATION_DEFECTS, REPEATS_TOO_OFTEN
from pagergym.envs.alerts.defects.rules import RULE_DEFECTS
from pagergym.envs.alerts.standards import (
    KINDS,
    OWN_KINDS,
    JobFailures,
    PoolFull,
    QueueBacklog,
    Standard,
    standards_of,
)

_COPIED = (
    *("no-absent", "long-window-only", "short-window-only", "counts-4xx", "wrong-bucket"),
    *("delta-of-counter", "sum-before-increase", "no-traffic-floor", "window-too-short"),
)
"""Defects that every sibling may have."""
_MASKED = sorted({quirk.cause for quirk in QUIRKS.values() if quirk.lookalikes})
_UNMASKED = sorted({quirk.cause for quirk in QUIRKS.values() if quirk.signs}.difference(_MASKED))
_FLEETING = [q.cause for q in QUIRKS.values() if q.fleeting and q.cause in _UNMASKED]
_WITNESS_EACH_OTHER = {"retries", "untimed"}
"""Each spoils the counter that shows the other, so no service has both."""

Kinds = Collection[type[Standard]]
Place = tuple[str, str]
"""A service's name, and a quirk."""


@dataclass
class Surprises:
    """A company with quirks and exceptions, and the tickets that follow from them."""

    company: Company
    faults: list[Fault] = field(default_factory=list)
    complaints: list[Fault] = field(default_factory=list)
    """Told just as faults are, about alerts that are right."""
    taken: set[str] = field(default_factory=set)
    """Subjects where no other fault may be."""


class _Layout:
    """Gives services their quirks and exceptions, so that no alert has two."""

    def __init__(self, rng: Random, company: Company) -> None:
        self.rng = rng
        self.services = {s.name: replace(s, usual=draw_usual(rng, s)) for s in company.scraped}
        self.plain, *others = rng.sample([s.name for s in company.services], len(company.services))
        """`plain` keeps its nine alerts free for the family's faults."""
        self.claimed: dict[str, set[type[Standard]]] = {name: set() for name in others}
        self.causes: dict[str, list[Place]] = {}
        """Where each cause that has a ticket is. The ticket is about the first place."""

    def claim(self, kinds: Kinds, avoid: Collection[str] = ()) -> str:
        """A service on which these alerts were still free, or ""."""
        free = [n for n, own in self.claimed.items() if own.isdisjoint(kinds) and n not in avoid]
        if not free:
            return ""
        self.claimed[name := self.rng.choice(free)].update(kinds)
        return name

    def give(self, quirk: str) -> str:
        """The service that gets a quirk, or "" if none has room."""
        rivals = _WITNESS_EACH_OTHER if QUIRKS[quirk].cause in _WITNESS_EACH_OTHER else ()
        avoid = [name for cause in rivals for name, _ in self.causes.get(cause, ())]
        if name := self.claim(KINDS if quirk == "scraped-twice" else QUIRKS[quirk].alerts, avoid):
            service = self.services[name]
            self.services[name] = replace(service, quirks=service.quirks | {quirk})
        return name

    def add(self, causes: Iterable[str]) -> None:
        """Put the first of these causes that has room on one more service, in any of its forms."""
        for cause in causes:
            quirk = self.rng.choice([name for name, one in QUIRKS.items() if one.cause == cause])
            if name := self.give(quirk):
                self.causes.setdefault(cause, []).append((name, quirk))
                return

    def unused(self, causes: Collection[str]) -> list[str]:
        """Those without a ticket, shuffled."""
        left = [cause for cause in causes if cause not in self.causes]
        return self.rng.sample(left, len(left))

    def lasting(self, causes: Collection[str]) -> list[str]:
        """Those with a ticket that any ticket's data would show on a second service, shuffled."""
        shown = [
            c for c, at in self.causes.items() if c in causes and not QUIRKS[at[0][1]].fleeting
        ]
        return self.rng.sample(shown, len(shown))

    def waive(self) -> tuple[str, type[Standard]] | None:
        """Give a service an exception, in force or expired, on an alert that no quirk touches."""
        rng, waived = self.rng, [name for name, one in self.services.items() if one.waiver]
        for kind in rng.sample((QueueBacklog, PoolFull, JobFailures), 3):
            if name := self.claim([kind], waived):
                days = rng.choice((-1, 1)) * rng.randint(3, 90)
                waiver = Waiver(kind.suffix, rng.choice((0, 8)), days)
                self.services[name] = replace(self.services[name], waiver=waiver)
                return name, kind
        return None

    def finish(self, company: Company) -> Company:
        """The company, in which one service has an alert of its own."""
        name, own = self.plain, self.rng.choice(OWN_KINDS).suffix
        # An alert on waiting jobs must also allow for a queue whose length misleads.
        if "scheduled" in self.causes and self.rng.random() < 0.7:
            name, own = self.causes["scheduled"][0][0], "WorkersStalled"
        clock = ["millisecond-clock"] * (own == "ExportLate" and self.rng.random() < 0.5)
        service = self.services[name]
        self.services[name] = replace(service, own_alert=own, quirks=service.quirks.union(clock))
        *services, neighbour = self.services.values()
        eager_team = self.rng.choice(company.teams[:-1])
        return replace(
            company, services=tuple(services), neighbour=neighbour, eager_team=eager_team
        )


def draw_surprises(rng: Random, company: Company) -> Surprises:
    """Quirks, exceptions and complaints. What is placed last is left out if it finds no room."""
    layout = _Layout(rng, company)
    layout.add(layout.unused([cause for cause in _UNMASKED if cause not in _FLEETING]))
    for _ in range(rng.choice((2, 3, 3))):
        layout.add(layout.unused(_MASKED))
    for cause in layout.lasting(_MASKED):
        layout.add([cause] * (rng.random() < 0.8))
    layout.add(layout.unused(_FLEETING))
    layout.add(layout.unused(_UNMASKED))
    layout.add(layout.lasting(_UNMASKED))

    masked = [_first_form(cause) for cause in rng.sample(_MASKED, rng.randint(1, 2))]
    alike = [(layout.claim(quirk.alerts), quirk) for quirk in masked]
    odd = rng.choice([n for n, q in QUIRKS.items() if q.undone and q.cause not in layout.causes])
    undone = QUIRKS[odd].undone if rng.random() < 0.4 else None
    unusual = layout.claim(QUIRKS[odd].alerts) if undone else layout.give(odd)
    harmless = rng.choice(("by-route", "by-database"))
    right = [(layout.give(harmless), harmless)] + [(unusual, odd)] * (not undone)
    waivers = [(waiver, rng.random() < 0.5) for _ in range(2) if (waiver := layout.waive())]
    drawn = Surprises(company := layout.finish(company))

    def alerts(name: str, kinds: Kinds) -> list[Standard]:
        return [one for one in standards_of(company, layout.services[name]) if type(one) in kinds]

    for places in layout.causes.values():
        broken = [one for name, quirk in places for one in alerts(name, QUIRKS[quirk].alerts)]
        reported = places[0][1]
        fault = misread(reported, broken, rng.choice(QUIRKS[reported].signs), quirks=frozenset())
        drawn.faults.append(with_decoy(rng, fault) if rng.random() < 0.5 else fault)
    if unusual and undone:
        outdated = alerts(unusual, QUIRKS[odd].alerts)
        drawn.faults.append(misread("rolled-back", outdated, undone, quirks=frozenset([odd])))
    drawn.complaints += [
        *(complaint(rng, rng.choice(alerts(at, QUIRKS[q].alerts))) for at, q in right if at),
        *(report("", alerts(at, q.alerts), rng.choice(q.lookalikes)) for at, q in alike if at),
    ]
    for (name, kind), is_misread in waivers:
        _add_severity_ticket(drawn, alerts(name, [kind])[0], is_misread)
    _add_own_alert(drawn, next(own for at in layout.services for own in alerts(at, OWN_KINDS)))
    _add_routing_tickets(rng, drawn)

    drawn.taken = {f"alert:{s.name}" for at in layout.claimed.items() for s in alerts(*at)}
    drawn.taken |= {s for fault in drawn.faults + drawn.complaints for s in fault.subjects}
    return drawn


def copied_fault(
    rng: Random, company: Company, standards: Sequence[Standard], taken: Collection[str]
) -> list[Fault]:
    """One defect in the same alert of every service that is free, if those are the majority."""
    choices = []
    for defect in (defect for defect in RULE_DEFECTS if defect.name in _COPIED):
        free = [f for f in defect.faults(company, standards) if f.subjects[0] not in taken]
        for kind in defect.signs:
            copies = [fault for fault in free if type(fault.standard) is kind]
            if 2 * len(copies) > len(company.services):
                choices.append(copies)
    if not choices:
        return []
    copies = rng.choice(choices)
    return [together(rng.choice(copies), copies)]


def _first_form(cause: str) -> Quirk:
    return next(quirk for quirk in QUIRKS.values() if quirk.cause == cause)


def _add_severity_ticket(drawn: Surprises, standard: Standard, is_misread: bool) -> None:
    sign, waiver = (type(standard), "severity", "outage"), standard.service.waiver
    if waiver and is_misread:
        other = replace(waiver, days_left=-waiver.days_left)
        drawn.faults.append(misread("misread-exception", [standard], sign, waiver=other))
    else:
        drawn.complaints.append(report("", [standard], sign))


def _add_own_alert(drawn: Surprises, standard: Standard) -> None:
    told = report("own-alert", [standard], (type(standard), "unwritten", "outage"))
    drawn.faults.append(replace(told, apply=lambda draft: draft.rules.update({standard.name: []})))


def _add_routing_tickets(rng: Random, drawn: Surprises) -> None:
    """One is true. The team whose pages repeat often, as the catalogue says, may complain too."""
    company = drawn.company
    drawn.faults.append(rng.choice(list(rng.choice(NOTIFICATION_DEFECTS).faults(company, []))))
    eager = (f"route:{company.eager_team}",)
    if drawn.faults[-1].subjects != eager and rng.random() < 0.5:
        told = next(f for f in REPEATS_TOO_OFTEN.faults(company, []) if f.subjects == eager)
        drawn.complaints.append(replace(told, defect=""))
