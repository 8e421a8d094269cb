"""The replay of an outage, for the console."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import groupby

from pagergym.core.messages import Action
from pagergym.core.panels import Map, Node, Note, Panel, Span, Timeline, Tone
from pagergym.envs.outage.deployment import Outage
from pagergym.envs.outage.grading.grader import FIRST_CHANCE, Grader
from pagergym.envs.outage.tools import SubmitShift
from pagergym.systems.company.company import Company
from pagergym.systems.company.members import Member
from pagergym.systems.company.timeline import BOOT

Deed = tuple[int, Action]
"""A minute, and what the agent did in it."""

_AXIS = "minute"
_HEALTH_TONES: dict[str, Tone] = {"up": "good", "down": "bad"}


def panels(
    outage: Outage, deeds: Sequence[Deed], grader: Grader, answer: SubmitShift
) -> list[Panel]:
    """Customer harm against the baselines, all that happened on the same axis, and the fleet."""
    company = outage.company
    runs = {"this episode": company.harm.points, **grader.compared_with}
    timeline = Timeline(
        title="Customer harm",
        unit="points a minute",
        x_label=_AXIS,
        follows="budget",
        lines={_with_total(name, points): list(points.items()) for name, points in runs.items()},
        lanes=_lanes(outage, deeds, grader.handed_over),
    )
    notes = [Note(title="Alert", text=answer.alert)] if answer.alert else []
    return [timeline, fleet_map(company.members, company.health), *notes]


def fleet_map(members: Sequence[Member], health: Mapping[int, Mapping[str, str]]) -> Map:
    """The hosts by their first role, each with its health minute by minute."""
    groups: dict[str, list[Node]] = {}
    for member in members:
        history = [(minute, of[member.name]) for minute, of in sorted(health.items())]
        states = []
        for state, stretch in groupby(history, key=lambda entry: entry[1]):
            minutes = [minute for minute, _ in stretch]
            tone = _HEALTH_TONES.get(state, "warn")
            states.append(Span(start=minutes[0], end=minutes[-1] + 1, label=state, tone=tone))
        node = Node(name=member.name, note=", ".join(member.roles[1:]), states=states)
        groups.setdefault(member.roles[0], []).append(node)
    return Map(title="Fleet", x_label=_AXIS, follows="budget", groups=groups)


def _with_total(name: str, points: Mapping[int, float]) -> str:
    counted = sum(value for minute, value in points.items() if minute >= FIRST_CHANCE)
    return f"{name} (graded total {counted:,.0f})"


def _lanes(outage: Outage, deeds: Sequence[Deed], handed_over: int) -> dict[str, list[Span]]:
    company = outage.company
    causes = {cause for fault in outage.faults for cause in fault.causes}
    unattended = Span(start=handed_over + 1, end=company.minute, label="unattended", tone="good")
    return {
        "deploys, changes": _changes(company, causes),
        "failed requests": [
            _minute(minute, ", ".join(f"{what} ({n})" for what, n in failed.most_common(3)), "bad")
            for minute, failed in company.harm.failures.items()
        ],
        "page, complaints": [
            _minute(0, "the page", "bad"),
            *(_minute(t.minute, t.text, "warn") for t in company.helpdesk.tickets if t.topic),
        ],
        "agent": [*(_minute(minute, _label(action)) for minute, action in deeds), unattended],
    }


def _changes(company: Company, causes: set[str]) -> list[Span]:
    """A cause comes last, so that it is drawn over other changes of its minute."""
    shown = [c for c in company.helpdesk.changes if c.minute >= BOOT and c.author != "converge"]
    return [
        *(_minute(c.minute, f"{c.author}: {c.text}") for c in shown if c.id not in causes),
        *(_minute(c.minute, f"cause: {c.text}", "bad") for c in shown if c.id in causes),
    ]


def _minute(minute: int, label: str, tone: Tone = "plain") -> Span:
    return Span(start=minute, end=minute + 1, label=label, tone=tone)


def _label(action: Action) -> str:
    return " ".join([action.tool, *(" ".join(str(v).split()) for v in action.args.values())])[:120]
