"""Build the faults and the mistaken complaints that `expert` draws. Both are told alike."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import Any

from pagergym.envs.alerts.defects.base import Draft, Fault
from pagergym.envs.alerts.defects.quirks import Sign
from pagergym.envs.alerts.defects.rules import RULE_DEFECTS
from pagergym.envs.alerts.standards import LatencyHigh, Standard
from pagergym.envs.alerts.standards.burn import Burn

_PLAIN_TO_SEE = ("for-too-long", "misspelt-record", "no-for", "no-traffic-floor")
"""Defects that may sit on top of a quirk, so that the obvious edit is not the whole fix."""


def complaint(rng: Random, standard: Standard) -> Fault:
    """A report that an alert was wrong, at a time when the data shows that it was right."""
    fired, quiet = "just-over", "just-under"
    # A percentile just under a bucket's bound reads as the bound itself, so that is no near miss.
    if isinstance(standard, Burn | LatencyHigh):
        fired, quiet = rng.choice(("outage", "thin-traffic")), "spikes"
    symptom, phase = rng.choice((("noise", fired), ("missed", quiet)))
    return report("", [standard], (type(standard), symptom, phase))


def report(name: str, standards: Sequence[Standard], sign: Sign) -> Fault:
    """A fault that changes nothing yet. Without a name, it is a mistaken complaint."""
    kind, symptom, phase = sign
    shown = next(standard for standard in standards if type(standard) is kind)
    return Fault(
        defect=name,
        subjects=tuple(f"alert:{standard.name}" for standard in standards),
        apply=lambda draft: None,
        weight=3 if kind.pages else 2,
        symptom=symptom,
        standard=shown,
        phase=phase,
        needs_data=name != "misread-exception",
    )


def misread(name: str, standards: Sequence[Standard], sign: Sign, **belief: Any) -> Fault:
    """Rules that would be right if `belief` were true of their services."""
    rules = {standard.name: standard.believing(**belief).rules() for standard in standards}

    def apply(draft: Draft) -> None:
        draft.rules.update({name: list(own) for name, own in rules.items()})

    return replace(report(name, standards, sign), apply=apply)


def with_decoy(rng: Random, fault: Fault) -> Fault:
    """The same fault, under a second one that has its symptom and is plain to see."""
    shown = [fault.standard] if fault.standard else []
    decoys = [
        decoy
        for defect in RULE_DEFECTS
        if defect.name in _PLAIN_TO_SEE
        for decoy in defect.faults(shown[0].company, shown)
        if decoy.symptom == fault.symptom
    ]
    return together(fault, [fault, rng.choice(decoys)]) if decoys else fault


def together(reported: Fault, faults: Sequence[Fault]) -> Fault:
    """Several faults under one ticket."""

    def apply(draft: Draft) -> None:
        for fault in faults:
            fault.apply(draft)

    subjects = tuple(dict.fromkeys(subject for fault in faults for subject in fault.subjects))
    return replace(reported, subjects=subjects, apply=apply)
