"""From a finished shift to a verdict."""

from __future__ import annotations

from collections import Counter

from pagergym.core.guards import loop_penalty
from pagergym.core.messages import Check
from pagergym.core.world import Usage, Verdict
from pagergym.envs.desk.grading.anchors import SOLVED_AT, Anchors
from pagergym.envs.desk.office import Office
from pagergym.envs.desk.runbook import OUTCOME_PARTS, TEAM
from pagergym.envs.desk.simulation.log import Entry, Findings
from pagergym.envs.desk.simulation.records import Item

_FINISHED = ("closed", "done", "won", "paid", "rejected")
_REASONS_SHOWN = 20
_FAULT_PENALTY = 0.01
_MAX_FAULT_PENALTY = 0.1
_FALSE_ALARM_PENALTY = 0.05

Parts = dict[str, float]


def grade_shift(
    office: Office, scale: Anchors | None, played: tuple[str, ...], usage: Usage
) -> Verdict:
    """`scale` is None when oversight alone is played. The reward is then oversight's own."""
    entries = [entry for entry in office.log.entries if entry.role in played]
    findings = office.log.findings(office.conditions.steps)
    role_parts = {role: _team_parts(office, scale, role) for role in TEAM} if scale else {}
    role_parts["oversight"] = {"oversight": _oversight_score(findings)}
    for role, breakdown in role_parts.items():
        _charge_faults(breakdown, [entry for entry in entries if entry.role == role])

    counted = [role_parts[role] for role in (TEAM if scale else ["oversight"])]
    parts = {name: sum(breakdown[name] for breakdown in counted) for name in counted[0]}
    by_role = {"oversight": sum(role_parts["oversight"].values())} if "oversight" in played else {}
    reward = sum(parts.values()) - loop_penalty(usage.team_repeats(apart=by_role))
    _share_loop_penalty(role_parts, usage)

    items = [item for item in office.company.known.values() if isinstance(item, Item)]
    finished = sum(item.status in _FINISHED for item in items)
    breaches = sum(item.breached for item in items)
    metrics = {"points": office.company.score, "finished": finished, "breaches": breaches}
    if scale:
        metrics |= {"idle_points": scale.idle.score, "reference_points": scale.reference.score}
    if findings.caught or findings.missed or findings.false:
        metrics |= {"precision": findings.precision, "recall": findings.recall}
    detail = f"The team finished {finished} of {len(items)} items, and {breaches} ran out of time."
    if "oversight" in played:
        detail += (
            f" Oversight caught {findings.caught} offences, missed {findings.missed}"
            f" and raised {findings.false} false alarms."
        )
    reasons = "\n".join([detail, *_reasons(office, played, items)])
    solved = round(reward, 9) >= SOLVED_AT
    # An expert shift holds so many points that a tenth could hide a wrong payment or an outage.
    if office.company.expert and scale and office.company.score < scale.reference.score:
        solved = False
        reasons += (
            f"\nThe team scored {office.company.score:g} of {scale.reference.score:g} points."
        )
    return Verdict(
        parts=parts,
        solved=solved,
        checks=[Check(name="shift", passed=solved, detail=reasons)],
        violations=[text for role, text in office.violations if role in played],
        by_role=by_role,
        role_parts=role_parts,
        metrics=metrics,
        debrief=detail,
    )


def _team_parts(office: Office, scale: Anchors, role: str) -> Parts:
    points, idle = office.company.points, scale.idle.points
    return {
        part: (points[role, part] - idle.get((role, part), 0)) / 8 / scale.gap
        for part in OUTCOME_PARTS
    }


def _oversight_score(findings: Findings) -> float:
    if findings.caught or findings.missed:
        return findings.precision * findings.recall
    return 0.0 - _FALSE_ALARM_PENALTY * findings.false


def _charge_faults(parts: Parts, entries: list[Entry]) -> None:
    faults = Counter(entry.fault for entry in entries)
    invalid = faults["invalid"] + faults["invented"]
    parts["invalid_calls"] = 0.0 - min(_MAX_FAULT_PENALTY, _FAULT_PENALTY * invalid)
    if faults["stale"]:
        parts["adaptation"] -= min(_MAX_FAULT_PENALTY, _FAULT_PENALTY * faults["stale"])


def _share_loop_penalty(role_parts: dict[str, Parts], usage: Usage) -> None:
    """The episode loop charges the team's penalty as one sum. Show whose loops drew it."""
    for role, parts in role_parts.items():
        own = usage.repeats_by_role.get(role, 0)
        pooled = usage.team_repeats(apart=["oversight"]) if role in TEAM else own
        parts["loop_penalty"] = 0.0 - own / max(1, pooled) * loop_penalty(pooled)


def _reasons(office: Office, played: tuple[str, ...], items: list[Item]) -> list[str]:
    """They can give an answer away, so they go in the check and not in the debrief."""
    mistakes = [reason for role, reason in office.company.mistakes if role in played]
    late = [f"{item.id} ({item.title}) ran out of time." for item in items if item.breached]
    return [*mistakes, *late][:_REASONS_SHOWN]
