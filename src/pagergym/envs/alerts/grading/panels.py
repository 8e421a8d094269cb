"""Views of a graded episode."""

from __future__ import annotations

from collections.abc import Mapping

from pagergym.core.diffs import make_diffs
from pagergym.core.panels import Diff, Lanes, Panel, Span, Table
from pagergym.envs.alerts.grading.behaviour import Behaviour, fired
from pagergym.envs.alerts.grading.report import Report
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.standards.expectation import Expectation
from pagergym.envs.alerts.task import AlertsTask


def summary(report: Report, before: Mapping[str, str], after: Mapping[str, str]) -> list[Panel]:
    """How each ticket went, and the changes."""
    rows: list[list[str | float]] = [
        [key, ", ".join(about), round(report.improvements[key], 3), report.problems(about)]
        for key, about in report.subjects.items()
    ]
    rows += [["damage", subject, "", report.problems([subject])] for subject in report.damaged]
    return [
        Table(title="Tickets", columns=["ticket", "about", "improvement", "found"], rows=rows),
        Diff(title="Changes", files=make_diffs(before, after)),
    ]


def replays(task: AlertsTask, report: Report) -> list[Panel]:
    """When each replayed alert should have fired, and when it did."""
    return [
        _lanes(standard, task.hidden_test(standard), report.behaviours[standard.name])
        for standard in task.standards
        if standard.name in report.behaviours
    ]


def _lanes(standard: Standard, expected: Expectation, behaviour: Behaviour) -> Lanes:
    timeline, seen = expected.timeline, set(fired(standard, behaviour))
    lanes = {
        "phases": [Span(start=t.start, end=t.stop, label=name) for name, t in timeline.spans()]
    }
    for instance in standard.service.instances if standard.per_instance else ("",):
        due, actual = [], []
        for time in timeline.times:
            moment, span = (instance, time), Span(start=time, end=time + timeline.step)
            if moment in expected.may:
                due.append(_marked(span, "must" if moment in expected.must else "may"))
            if moment in seen:
                actual.append(_marked(span, "fired" if moment in expected.may else "false"))
            elif moment in expected.must:
                actual.append(_marked(span, "missed"))
        lanes[f"expected {instance}".strip()] = _joined(due)
        lanes[f"replayed {instance}".strip()] = _joined(actual)
    return Lanes(title=standard.name, x_label="minute", lanes=lanes)


def _marked(span: Span, label: str) -> Span:
    tones = {"must": "good", "may": "plain", "fired": "good", "false": "warn", "missed": "bad"}
    return span.model_copy(update={"label": label, "tone": tones[label]})


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for span in spans:
        if joined and (joined[-1].end, joined[-1].label) == (span.start, span.label):
            joined[-1] = joined[-1].model_copy(update={"end": span.end})
        else:
            joined.append(span)
    return joined
