"""Views of a graded episode."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from pagergym.core.diffs import make_diffs
from pagergym.core.panels import Diff, Lanes, Panel, Span, Table
from pagergym.envs.alerts.grading.behaviour import Behaviour, fired
from pagergym.envs.alerts.grading.grader import Report
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.standards.expectation import Expectation
from pagergym.envs.alerts.task import AlertsTask


def panels(task: AlertsTask, report: Report, files: Mapping[str, str]) -> list[Panel]:
    """The tickets, the changes, and when each replayed alert fired."""
    lanes = [
        _lanes(standard, task.hidden_test(standard), report.behaviours[standard.name])
        for standard in task.standards
        if standard.name in report.behaviours
    ]
    changes = Diff(title="Changes", files=make_diffs(task.files, files))
    return [_tickets(task, report), changes, *lanes]


def _tickets(task: AlertsTask, report: Report) -> Table:
    def problems(subjects: Collection[str]) -> str:
        return "; ".join(dict.fromkeys(p for s in subjects for p in report.findings[s].problems))

    rows: list[list[str | float]] = [
        [t.id, t.fault.subjects[0], round(report.improvements[t.id], 3), problems(t.fault.subjects)]
        for t in task.tickets
        if t.fault
    ]
    rows += [["damage", subject, "", problems([subject])] for subject in report.damaged]
    return Table(title="Tickets", columns=["ticket", "about", "improvement", "found"], rows=rows)


def _lanes(standard: Standard, expected: Expectation, behaviour: Behaviour) -> Lanes:
    timeline, seen = expected.timeline, set(fired(standard, behaviour))
    lanes = {
        "scenes": [Span(start=t.start, end=t.stop, label=name) for name, t in timeline.spans()]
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
    tones = {"must": "warn", "may": "plain", "fired": "good", "false": "bad", "missed": "bad"}
    return span.model_copy(update={"label": label, "tone": tones[label]})


def _joined(spans: list[Span]) -> list[Span]:
    joined: list[Span] = []
    for span in spans:
        if joined and (joined[-1].end, joined[-1].label) == (span.start, span.label):
            joined[-1] = joined[-1].model_copy(update={"end": span.end})
        else:
            joined.append(span)
    return joined
