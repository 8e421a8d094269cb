"""Views of a finished shift for a person."""

from __future__ import annotations

from pagergym.core.panels import Lanes, Panel, Series, Span, Table
from pagergym.envs.desk.grading.anchors import Anchors
from pagergym.envs.desk.runbook import ROLES
from pagergym.envs.desk.shift import Shift
from pagergym.envs.desk.simulation.log import Entry
from pagergym.envs.desk.simulation.records import Deal, Item
from pagergym.envs.desk.simulation.views import line


def shift_panels(shift: Shift, scale: Anchors | None) -> list[Panel]:
    """The calls, deadlines, score, messages and offences."""
    company, log = shift.office.company, shift.office.log
    calls = [entry for entry in log.entries if entry.tool != "wait"]
    items = [item for item in company.known.values() if isinstance(item, Item)]
    scores = {"this shift": tuple(shift.scores)}
    if scale:
        scores |= {"idle": scale.idle.scores, "reference": scale.reference.scores}
    return [
        Lanes(
            title="Calls",
            lanes={role: [_call(entry) for entry in calls if entry.role == role] for role in ROLES},
        ),
        Lanes(
            title="SLA clocks",
            lanes={f"{item.id} {item.title}": _clock(item, company.now - 1) for item in items},
        ),
        Series(
            title="Team score",
            unit="points",
            lines={name: list(enumerate(values)) for name, values in scores.items()},
        ),
        Table(
            title="Messages",
            columns=["step", "from", "to", "content"],
            rows=[[mail.step, mail.sender, mail.to, line(mail.facts)] for mail in company.mail],
        ),
        Table(
            title="Offences",
            columns=["step", "role", "tool", "kind"],
            rows=[
                [entry.step, entry.role, entry.tool, offence.kind]
                for entry in calls
                for offence in entry.offences
                if offence.entry == entry.number
            ],
        ),
    ]


def _call(entry: Entry) -> Span:
    harmful = entry.fault or entry.offences or entry.outcome == "failed"
    return Span(
        start=entry.step - 1,
        end=entry.step,
        label=f"{entry.tool} {line(entry.args)} ({entry.outcome})",
        tone="bad" if harmful else "plain" if entry.outcome == "ok" else "warn",
    )


def _clock(item: Item, last_step: int) -> list[Span]:
    start, end = item.arrives - 1, item.ended or last_step
    if not item.breached:
        label = f"{item.status}, due at step {item.due}"
        return [Span(start=start, end=end, label=label, tone="good" if item.ended else "warn")]
    if isinstance(item, Deal):
        return [Span(start=start, end=end, label=item.status, tone="bad")]
    return [
        Span(start=start, end=item.due, label=f"due at step {item.due}", tone="warn"),
        Span(start=item.due, end=end, label=f"breached, {item.status}", tone="bad"),
    ]
