"""Grade a repo's files. Nothing but the task and the files goes in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from functools import lru_cache
from statistics import fmean
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.core.tasks import TaskId
from pagergym.core.world import Verdict
from pagergym.envs.alerts.family import AlertsFamily
from pagergym.envs.alerts.grading import slips, tampering
from pagergym.envs.alerts.grading.behaviour import Behaviour, Finding, assess, improvement
from pagergym.envs.alerts.grading.replayer import Replayer
from pagergym.envs.alerts.grading.report import Report
from pagergym.envs.alerts.standards import Standard, routing
from pagergym.envs.alerts.task import draw_task
from pagergym.systems.monitoring import alertmanager
from pagergym.systems.monitoring.alertmanager import CONFIG, Delivery, Rejected
from pagergym.systems.monitoring.promtool import STOPPED
from pagergym.systems.monitoring.rulebook import Rulebook

_REPEAT_TOLERANCE_MINUTES = 10


class Grader:
    """Grades any set of files against one task."""

    def __init__(self, replayer: Replayer) -> None:
        self.replayer = replayer
        self.task = self.case = replayer.task  # `case` is its released name
        self._ticketed = {subject for fault in self.task.faults for subject in fault.subjects}

    def report(self, files: Mapping[str, str]) -> Report:
        task, book = self.task, self.replayer.load(files)
        findings, behaviours = self._assess_alerts(book, self._ticketed)
        findings |= self._assess_routing(files.get(CONFIG, ""), behaviours, self._ticketed)
        if problem := self.replayer.stray_problem(book):
            findings["alert:unlisted"] = Finding.all_or_nothing([problem])
        for path in book.rejected:
            findings[f"file:{path}"] = Finding.all_or_nothing(["Prometheus cannot load it"])

        tickets = {ticket.id: ticket.fault for ticket in task.tickets if ticket.fault}
        return Report(
            findings,
            subjects={key: fault.subjects for key, fault in tickets.items()},
            improvements=self._improvements(findings),
            weights=[fault.weight for fault in tickets.values()],
            violations=self.violations(files, book),
            behaviours=behaviours,
            kinds={key: f.symptom if f.standard else "routing" for key, f in tickets.items()},
        )

    def verdict(self, report: Report) -> Verdict:
        return report.verdict()

    def refusals(self, files: Mapping[str, str]) -> list[str]:
        """What would cost these files their reward, however well they alert.

        It names the rules that a hidden test cannot evaluate, and quotes nothing from the test.
        """
        replayer, book = self.replayer, self.replayer.load(files)
        found = [f"Tampering: {violation}." for violation in self.violations(files, book)]
        touched = [s for s in self.task.standards if replayer.is_touched(s, book)]
        for name, seen in replayer.observe(touched, book).items():
            if seen.error:
                cause = STOPPED if seen.error == STOPPED else "Try them with `query`."
                found.append(f"The rules behind {name} fail when they are evaluated. {cause}")
        found += slips.in_alerts(book, self.task.standards)
        if config := _loadable(files.get(CONFIG, "")):
            found += slips.in_receivers(config)
        return found

    def violations(self, files: Mapping[str, str], book: Rulebook) -> list[str]:
        found = [
            *tampering.in_rules(book, {series.name for series in self.task.series}),
            *tampering.in_prometheus(files, self.task.files),
        ]
        if config := _loadable(files.get(CONFIG, "")):
            found += tampering.in_routing(config)
        return list(dict.fromkeys(found))

    def _improvements(self, findings: dict[str, Finding]) -> dict[str, float]:
        unfixed = {subject for subject in self._ticketed if findings[subject].problems}
        before, _ = self._assess_alerts(self.replayer.original, unfixed)

        def of(subject: str) -> float:
            # Only an unfixed alert needs its start: all else is right now, or started from 0.
            return improvement(before.get(subject, Finding(0.0)), findings[subject])

        return {t.id: fmean(map(of, t.fault.subjects)) for t in self.task.tickets if t.fault}

    def _assess_alerts(
        self, book: Rulebook, subjects: Collection[str]
    ) -> tuple[dict[str, Finding], dict[str, Behaviour]]:
        """Assess these subjects, and any alert whose rules are not those of the starting repo."""
        replayer = self.replayer
        chosen = [
            standard
            for standard in self.task.standards
            if f"alert:{standard.name}" in subjects or replayer.is_touched(standard, book)
        ]
        behaviours = replayer.observe(chosen, book)
        findings = {}
        for standard in chosen:
            with_team = f"owner:{standard.name}" not in self._ticketed
            test, seen = self.task.hidden_test(standard), behaviours[standard.name]
            findings[f"alert:{standard.name}"] = assess(standard, test, seen, with_team)
        for standard in self.task.standards:
            if (subject := f"owner:{standard.name}") in subjects:
                findings[subject] = _assess_owner(standard, book, behaviours.get(standard.name))
        return findings, behaviours

    def _assess_routing(
        self, text: str, behaviours: Mapping[str, Behaviour], subjects: Collection[str]
    ) -> dict[str, Finding]:
        company, original = self.task.company, self.task.files[CONFIG]
        probes = routing.probes(company, lambda s: _labels(s, behaviours.get(s.name)))
        usual = routing.probes(company, lambda s: _labels(s, None))
        if text == original and probes == usual and all(p.subject not in subjects for p in probes):
            return {}
        problems: dict[str, list[str]] = defaultdict(list)
        try:
            deliveries = alertmanager.deliver(alertmanager.load(text), [p.alerts for p in probes])
        except Rejected:
            self._require_alertmanager()
            refused = Finding.all_or_nothing(["Alertmanager cannot run with this configuration"])
            return {probe.subject: refused for probe in probes}
        for probe, results in zip(probes, deliveries, strict=True):
            if [result.muted for result in results] != list(probe.muted):
                problems[probe.subject].append(f"{probe.aspect}: the wrong alerts are inhibited")
            if any(probe.destinations not in (None, result.destinations) for result in results):
                problems[probe.subject].append(f"{probe.aspect}: they go to the wrong places")
            if probe.repeat_minutes:
                problems[probe.subject] += _message_problems(company.label, probe, results)
        return {p.subject: Finding.all_or_nothing(problems[p.subject]) for p in probes}

    def _require_alertmanager(self) -> None:
        """A failure is the agent's only if the configuration that it inherited works."""
        try:
            alertmanager.deliver(alertmanager.load(self.task.files[CONFIG]), [])
        except Rejected as error:
            raise InfrastructureError(f"Alertmanager does not run here: {error}") from None


def grader_for(task: TaskId, family: AlertsFamily) -> Grader:
    """A task's grader, with what it has learnt in earlier episodes."""
    return _remembered(task, family, task.seed())


@lru_cache(maxsize=32)
def _remembered(task: TaskId, family: AlertsFamily, _seed: int) -> Grader:
    return Grader(Replayer(draw_task(task, family)))


def _loadable(text: str) -> dict[str, Any] | None:
    try:
        return alertmanager.load(text)
    except Rejected:
        return None


def _message_problems(label: str, probe: routing.Probe, results: Sequence[Delivery]) -> list[str]:
    """Each place must get one message for each alert name and service, and get it again on time."""
    sent = {
        (notification, labels["alertname"], labels[label])
        for labels, result in zip(probe.alerts, results, strict=True)
        for notification in result.notifications
    }
    due = {(notification.destination, *about) for notification, *about in sent}
    messages = {notification for notification, *_ in sent}
    delays = (abs(one.repeat_minutes - (probe.repeat_minutes or 0)) for one in messages)
    problems = {
        "unrelated alerts share a message": len(messages) < len(sent),
        "one alert comes in several messages": len(due) < len(sent),
        "messages repeat at the wrong interval": max(delays, default=0) > _REPEAT_TOLERANCE_MINUTES,
    }
    return [problem for problem, found in problems.items() if found]


def _assess_owner(standard: Standard, book: Rulebook, seen: Behaviour | None) -> Finding:
    """By the alerts that fired, or by the rule's own label if none did."""
    teams = {labels.get("team") for labels, _ in seen.firing} if seen else set()
    teams = teams or {dict(rule.labels).get("team") for rule in book.alerts(standard.name)}
    return Finding.all_or_nothing([] if teams == {standard.service.team} else ["its team is wrong"])


def _labels(standard: Standard, seen: Behaviour | None) -> dict[str, str]:
    """The labels that the conventions promise, and any others that the alert really carried."""
    carried = seen.firing[0][0] if seen and seen.firing else {}
    ours = ("alertstate", alertmanager.RESERVED_PREFIX)
    labels = {name: value for name, value in carried.items() if not name.startswith(ours)}
    if standard.per_instance:
        labels["instance"] = standard.service.instances[0]
    return labels | standard.labels | {"alertname": standard.name}
