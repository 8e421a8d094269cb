"""The replay of an outage, for the console."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate

from pagergym.core.messages import Action
from pagergym.core.panels import Lanes, Note, Panel, Series, Span
from pagergym.envs.outage.deployment import Outage
from pagergym.envs.outage.grading.grader import Grader
from pagergym.envs.outage.tools import SubmitShift
from pagergym.systems.company.timeline import BOOT

Deed = tuple[int, Action]
"""A minute, and what the agent did in it."""

_AXIS = "minutes since the page"


def panels(
    outage: Outage, deeds: Sequence[Deed], grader: Grader, answer: SubmitShift
) -> list[Panel]:
    """Customer harm against the baselines, and all that happened on the same axis."""
    company = outage.company
    runs = {"this episode": company.harm.points, **grader.compared_with}
    harm = {
        name: list(zip(map(float, points), accumulate(points.values()), strict=True))
        for name, points in runs.items()
    }
    causes = {cause for fault in outage.faults for cause in fault.causes}
    lanes = {
        "changes": [
            Span(
                start=c.minute,
                end=c.minute + 1,
                label=f"{c.author}: {c.text}",
                tone="bad" if c.id in causes else "plain",
            )
            for c in company.helpdesk.changes
            if c.minute >= BOOT and c.author != "converge"
        ],
        "complaints": [
            Span(start=t.minute, end=t.minute + 1, label=t.text, tone="warn")
            for t in company.helpdesk.tickets
            if t.topic
        ],
        "failed requests": [
            Span(start=minute, end=minute + 1, label=f"{failed.total()} failed", tone="bad")
            for minute, failed in company.harm.failures.items()
        ],
        "agent": [Span(start=m, end=m + 1, label=_label(action)) for m, action in deeds],
        "unattended": [Span(start=grader.handed_over, end=company.minute, label="after submit")],
    }
    notes = [Note(title="Alert", text=answer.alert)] if answer.alert else []
    return [
        Series(title="Customer harm so far", x_label=_AXIS, unit="points", lines=harm),
        Lanes(title="Timeline", x_label=_AXIS, lanes=lanes),
        *notes,
    ]


def _label(action: Action) -> str:
    return " ".join([action.tool, *(" ".join(str(v).split()) for v in action.args.values())])[:120]
