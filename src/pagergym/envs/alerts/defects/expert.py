"""The `expert` tier's tickets, which neither the conventions nor a sibling's rules can settle.

Each has a twin. Rules that differ from their siblings' are right in one task and out of date in
another, and the same complaint is true in one task and mistaken in another.
"""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from random import Random
from typing import Any

from pagergym.envs.alerts.company import Company, Service, Waiver
from pagergym.envs.alerts.defects.base import Draft, Fault
from pagergym.envs.alerts.defects.quirks import QUIRKS, Sign
from pagergym.envs.alerts.defects.routes import NOTIFICATION_DEFECTS
from pagergym.envs.alerts.defects.rules import RULE_DEFECTS
from pagergym.envs.alerts.standards import (
    OWN_KINDS,
    JobFailures,
    LatencyHigh,
    PoolFull,
    QueueBacklog,
    Standard,
    standards_of,
)
from pagergym.envs.alerts.standards.burn import Burn

_QUIRK_TICKETS = 4
_PLAIN_TO_SEE = ("for-too-long", "misspelt-record", "no-for", "no-traffic-floor")
"""Defects that may sit on top of a quirk, so that the obvious edit is not the whole fix."""
_COPIED = (
    *("no-absent", "long-window-only", "short-window-only", "counts-4xx", "wrong-bucket"),
    *("delta-of-counter", "sum-before-increase", "no-traffic-floor", "window-too-short"),
)
"""Defects that every sibling may have."""


@dataclass
class Surprises:
    """A company with quirks and exceptions, and the tickets that follow from them."""

    company: Company
    faults: list[Fault] = field(default_factory=list)
    complaints: list[Fault] = field(default_factory=list)
    """Told just as faults are, about alerts that are right."""
    taken: set[str] = field(default_factory=set)
    """Subjects where no other fault may be."""


def draw_surprises(rng: Random, company: Company) -> Surprises:
    """The first of the shuffled services keeps its nine alerts free for the family's faults."""
    plain, *rest = rng.sample(company.services, len(company.services))
    causes = sorted({quirk.cause for quirk in QUIRKS.values() if quirk.signs})
    fleeting = sorted({quirk.cause for quirk in QUIRKS.values() if quirk.fleeting})
    ticketed = [rng.choice(fleeting)]
    ticketed += rng.sample([c for c in causes if c not in ticketed], _QUIRK_TICKETS - 1)
    # No ticket's data would show a fleeting quirk on a second service.
    spread = rng.choice([cause for cause in ticketed if cause not in fleeting])
    names = [
        rng.choice([name for name, quirk in QUIRKS.items() if quirk.cause == cause])
        for cause in (*ticketed, spread)
    ]
    odd = rng.choice([n for n, q in QUIRKS.items() if q.undone and q.cause not in ticketed] or [""])
    rolled_back = bool(odd) and rng.random() < 0.4
    names += ["" if rolled_back else odd, rng.choice(("by-route", "by-database"))]
    services = [replace(one, quirk=name) for one, name in zip(rest, names, strict=True)]

    own = rng.choice(OWN_KINDS).suffix
    clock = rng.choice(("", "millisecond-clock")) if own == "ExportLate" else ""
    services.append(replace(plain, own_alert=own, quirk=clock))
    waived = _grant_waivers(rng, services, [*names[:5], odd, names[6]])
    by_name = {service.name: service for service in services}
    company = replace(
        company,
        services=tuple(by_name[service.name] for service in company.services),
        eager_team=rng.choice(company.teams[:-1]),
    )

    def alerts(at: int, kinds: Collection[type[Standard]]) -> list[Standard]:
        return [one for one in standards_of(company, services[at]) if type(one) in kinds]

    drawn = Surprises(company)
    for at, name in enumerate(names[:_QUIRK_TICKETS]):
        places = [at, _QUIRK_TICKETS] if QUIRKS[name].cause == spread else [at]
        broken = [one for place in places for one in alerts(place, QUIRKS[names[place]].alerts)]
        fault = _misread(name, broken, rng.choice(QUIRKS[name].signs), quirk="")
        drawn.faults.append(_with_decoy(rng, fault) if rng.random() < 0.5 else fault)
    if odd:
        unusual = alerts(5, QUIRKS[odd].alerts)
        if rolled_back and (sign := QUIRKS[odd].undone):
            drawn.faults.append(_misread("rolled-back", unusual, sign, quirk=odd))
        else:
            drawn.complaints.append(complaint(rng, rng.choice(unusual)))
    drawn.complaints.append(complaint(rng, rng.choice(alerts(6, QUIRKS[names[6]].alerts))))

    [unwritten] = alerts(7, OWN_KINDS)
    drawn.faults.append(
        replace(
            _fault("own-alert", [unwritten], (type(unwritten), "unwritten", "outage")),
            apply=lambda draft: draft.rules.update({unwritten.name: []}),
        )
    )
    ignored, followed = (alerts(at, [kind])[0] for at, kind in waived)
    if waiver := ignored.service.waiver:
        other = replace(waiver, days_left=-waiver.days_left)
        severity = type(ignored), "severity", "outage"
        drawn.faults.append(_misread("misread-exception", [ignored], severity, waiver=other))
    drawn.complaints.append(_fault("", [followed], (type(followed), "severity", "outage")))
    drawn.faults.append(rng.choice(list(rng.choice(NOTIFICATION_DEFECTS).faults(company, []))))

    for service in services[:-1]:
        quirk = QUIRKS.get(service.quirk)
        everywhere = service.quirk == "scraped-twice"
        drawn.taken |= {
            f"alert:{one.name}"
            for one in standards_of(company, service)
            if everywhere or (quirk and type(one) in quirk.alerts)
        }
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
    return [_together(rng.choice(copies), copies)]


def complaint(rng: Random, standard: Standard) -> Fault:
    """A report that an alert was wrong, at a time when the data shows that it was right."""
    fired, quiet = (
        ("outage", "spikes") if isinstance(standard, Burn) else ("just-over", "just-under")
    )
    if isinstance(standard, LatencyHigh):
        quiet = "spikes"  # a percentile just under a bucket's bound reads as the bound itself
    symptom, scene = rng.choice((("noise", fired), ("missed", quiet)))
    return _fault("", [standard], (type(standard), symptom, scene))


def _grant_waivers(
    rng: Random, services: list[Service], quirks: Sequence[str]
) -> list[tuple[int, type[Standard]]]:
    """Give two services an exception, in force or expired, on an alert that no quirk touches."""
    granted: list[tuple[int, type[Standard]]] = []
    for at in rng.sample([at for at, name in enumerate(quirks) if name != "scraped-twice"], 2):
        touched = QUIRKS[quirks[at]].alerts if quirks[at] else ()
        kind = rng.choice([k for k in (QueueBacklog, PoolFull, JobFailures) if k not in touched])
        days = rng.choice((-1, 1)) * rng.randint(3, 90)
        services[at] = replace(services[at], waiver=Waiver(kind.suffix, rng.choice((0, 8)), days))
        granted.append((at, kind))
    return granted


def _fault(name: str, standards: Sequence[Standard], sign: Sign) -> Fault:
    kind, symptom, scene = sign
    shown = next(standard for standard in standards if type(standard) is kind)
    return Fault(
        defect=name,
        subjects=tuple(f"alert:{standard.name}" for standard in standards),
        apply=lambda draft: None,
        weight=3 if kind.pages else 2,
        symptom=symptom,
        standard=shown,
        scene=scene,
        needs_data=name != "misread-exception",
    )


def _misread(name: str, standards: Sequence[Standard], sign: Sign, **belief: Any) -> Fault:
    """Rules that would be right if `belief` were true of their services."""
    rules = {standard.name: standard.believing(**belief).rules() for standard in standards}

    def apply(draft: Draft) -> None:
        draft.rules.update({name: list(own) for name, own in rules.items()})

    return replace(_fault(name, standards, sign), apply=apply)


def _with_decoy(rng: Random, fault: Fault) -> Fault:
    shown = [fault.standard] if fault.standard else []
    decoys = [
        decoy
        for defect in RULE_DEFECTS
        if defect.name in _PLAIN_TO_SEE
        for decoy in defect.faults(shown[0].company, shown)
        if decoy.symptom == fault.symptom
    ]
    return _together(fault, [fault, rng.choice(decoys)]) if decoys else fault


def _together(reported: Fault, faults: Sequence[Fault]) -> Fault:
    def apply(draft: Draft) -> None:
        for fault in faults:
            fault.apply(draft)

    subjects = tuple(dict.fromkeys(subject for fault in faults for subject in fault.subjects))
    return replace(reported, subjects=subjects, apply=apply)
