"""Grade a repo's files. Nothing but the task and the files goes in."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from statistics import fmean
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Check
from pagergym.core.tasks import TaskId
from pagergym.core.world import Verdict
from pagergym.envs.alerts.family import AlertsFamily
from pagergym.envs.alerts.grading import tampering
from pagergym.envs.alerts.grading.behaviour import Behaviour, Finding, assess, improvement
from pagergym.envs.alerts.grading.replayer import Replayer
from pagergym.envs.alerts.standards import Standard, routing
from pagergym.envs.alerts.task import draw_task
from pagergym.systems.monitoring import alertmanager
from pagergym.systems.monitoring.alertmanager import CONFIG, Rejected
from pagergym.systems.monitoring.rulebook import Rulebook

SOLVED_REWARD = 0.6
PROGRESS_REWARD = 0.4
DAMAGE_FACTOR = 0.5
"""What each damaged subject multiplies progress by."""


@dataclass(frozen=True)
class Report:
    """All that the grader found in one set of files."""

    findings: dict[str, Finding]
    """For every subject of a ticket, and every other that the files may have changed."""
    behaviours: dict[str, Behaviour]
    improvements: dict[str, float]
    """For each ticket with a fault: 1 if it is fixed, 0 if it is as it was, below 0 if worse."""
    damaged: list[str]
    violations: list[str]
    progress: float

    @property
    def solved(self) -> bool:
        fixed = all(share == 1 for share in self.improvements.values())
        return fixed and not self.damaged and not self.violations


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

        improvements = self._improvements(findings)
        damaged = [s for s, found in findings.items() if found.problems and s not in self._ticketed]
        weights = [ticket.weight for ticket in task.tickets if ticket.fault]
        progress = max(0.0, fmean(improvements.values(), weights)) * DAMAGE_FACTOR ** len(damaged)
        violations = self.violations(files, book)
        return Report(findings, behaviours, improvements, damaged, violations, progress)

    def verdict(self, report: Report) -> Verdict:
        def problems(subjects: Collection[str]) -> str:
            found = [f"{s}: {'; '.join(p)}" for s in subjects if (p := report.findings[s].problems)]
            return ". ".join(found[:5])

        checks = [
            Check(
                name=ticket.id,
                passed=not (detail := problems(ticket.fault.subjects)),
                detail=detail,
            )
            for ticket in self.task.tickets
            if ticket.fault
        ]
        checks.append(
            Check(name="no damage", passed=not report.damaged, detail=problems(report.damaged))
        )
        return Verdict(
            parts={
                "solved": SOLVED_REWARD * report.solved,
                "progress": PROGRESS_REWARD * report.progress,
            },
            solved=report.solved,
            checks=checks,
            violations=report.violations,
            metrics={
                "tickets": len(report.improvements),
                "tickets_fixed": sum(value == 1 for value in report.improvements.values()),
                "damaged": len(report.damaged),
            },
        )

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
