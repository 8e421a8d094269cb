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
from pagergym.envs.alerts import routing, tampering
from pagergym.envs.alerts.behaviour import Behaviour, Judgement, improvement, judge
from pagergym.envs.alerts.case import generate
from pagergym.envs.alerts.examiner import Examiner
from pagergym.envs.alerts.family import AlertsFamily
from pagergym.envs.alerts.replay import alertmanager
from pagergym.envs.alerts.replay.alertmanager import CONFIG, Rejected
from pagergym.envs.alerts.replay.rulebook import Rulebook
from pagergym.envs.alerts.standards import Standard

SOLVED_REWARD = 0.6
PROGRESS_REWARD = 0.4
DAMAGE_FACTOR = 0.5
"""What each damaged subject multiplies progress by."""


@dataclass(frozen=True)
class Report:
    judgements: dict[str, Judgement]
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
    def __init__(self, examiner: Examiner) -> None:
        self.examiner = examiner
        self.case = examiner.case
        self._ticketed = {subject for fault in self.case.faults for subject in fault.subjects}

    def report(self, files: Mapping[str, str]) -> Report:
        case, book = self.case, self.examiner.load(files)
        judgements, behaviours = self._judge_alerts(book, self._ticketed)
        judgements |= self._judge_routing(files.get(CONFIG, ""), behaviours, self._ticketed)
        if problem := self.examiner.stray_problem(book):
            judgements["alert:unlisted"] = Judgement.all_or_nothing([problem])
        for path in book.rejected:
            judgements[f"file:{path}"] = Judgement.all_or_nothing(["Prometheus cannot load it"])

        improvements = self._improvements(judgements)
        damaged = [
            s for s, found in judgements.items() if found.problems and s not in self._ticketed
        ]
        weights = [ticket.weight for ticket in case.tickets if ticket.fault]
        progress = max(0.0, fmean(improvements.values(), weights)) * DAMAGE_FACTOR ** len(damaged)
        violations = self.violations(files, book)
        return Report(judgements, behaviours, improvements, damaged, violations, progress)

    def verdict(self, report: Report) -> Verdict:
        def problems(subjects: Collection[str]) -> str:
            found = [
                f"{s}: {'; '.join(p)}" for s in subjects if (p := report.judgements[s].problems)
            ]
            return ". ".join(found[:5])

        checks = [
            Check(
                name=ticket.id,
                passed=not (detail := problems(ticket.fault.subjects)),
                detail=detail,
            )
            for ticket in self.case.tickets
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
            *tampering.in_rules(book, {series.name for series in self.case.series}),
            *tampering.in_prometheus(files, self.case.files),
        ]
        if config := _loadable(files.get(CONFIG, "")):
            found += tampering.in_routing(config)
        return list(dict.fromkeys(found))

    def _improvements(self, judgements: dict[str, Judgement]) -> dict[str, float]:
        unfixed = {subject for subject in self._ticketed if judgements[subject].problems}
        before, _ = self._judge_alerts(self.examiner.original, unfixed)

        def of(subject: str) -> float:
            # Only an unfixed alert needs its start: all else is right now, or started from 0.
            return improvement(before.get(subject, Judgement(0.0)), judgements[subject])

        return {t.id: fmean(map(of, t.fault.subjects)) for t in self.case.tickets if t.fault}

    def _judge_alerts(
        self, book: Rulebook, subjects: Collection[str]
    ) -> tuple[dict[str, Judgement], dict[str, Behaviour]]:
        """Judge these subjects, and any alert whose rules are not those of the starting repo."""
        examiner = self.examiner
        chosen = [
            standard
            for standard in self.case.standards
            if f"alert:{standard.name}" in subjects or examiner.is_touched(standard, book)
        ]
        behaviours = examiner.observe(chosen, book)
        judgements = {}
        for standard in chosen:
            with_team = f"owner:{standard.name}" not in self._ticketed
            test, seen = self.case.hidden_test(standard), behaviours[standard.name]
            judgements[f"alert:{standard.name}"] = judge(standard, test, seen, with_team)
        for standard in self.case.standards:
            if (subject := f"owner:{standard.name}") in subjects:
                judgements[subject] = _judge_owner(standard, book, behaviours.get(standard.name))
        return judgements, behaviours

    def _judge_routing(
        self, text: str, behaviours: Mapping[str, Behaviour], subjects: Collection[str]
    ) -> dict[str, Judgement]:
        company, original = self.case.company, self.case.files[CONFIG]
        probes = routing.probes(company, lambda s: _labels(s, behaviours.get(s.name)))
        usual = routing.probes(company, lambda s: _labels(s, None))
        if text == original and probes == usual and all(p.subject not in subjects for p in probes):
            return {}
        problems: dict[str, list[str]] = defaultdict(list)
        try:
            deliveries = alertmanager.deliver(alertmanager.load(text), [p.alerts for p in probes])
        except Rejected:
            self._require_alertmanager()
            refused = Judgement.all_or_nothing(["Alertmanager cannot run with this configuration"])
            return {probe.subject: refused for probe in probes}
        for probe, results in zip(probes, deliveries, strict=True):
            if [result.muted for result in results] != list(probe.muted):
                problems[probe.subject].append(f"{probe.aspect}: the wrong alerts are inhibited")
            if any(probe.destinations not in (None, result.destinations) for result in results):
                problems[probe.subject].append(f"{probe.aspect}: they go to the wrong places")
        return {p.subject: Judgement.all_or_nothing(problems[p.subject]) for p in probes}

    def _require_alertmanager(self) -> None:
        """A failure is the agent's only if the configuration that it inherited works."""
        try:
            alertmanager.deliver(alertmanager.load(self.case.files[CONFIG]), [])
        except Rejected as error:
            raise InfrastructureError(f"Alertmanager does not run here: {error}") from None


def grader_for(task: TaskId, family: AlertsFamily) -> Grader:
    """A task's grader, with what it has learnt in earlier episodes. `.case` is the task itself."""
    return _remembered(task, family, task.seed())


@lru_cache(maxsize=32)
def _remembered(task: TaskId, family: AlertsFamily, _seed: int) -> Grader:
    return Grader(Examiner(generate(task, family)))


def _loadable(text: str) -> dict[str, Any] | None:
    try:
        return alertmanager.load(text)
    except Rejected:
        return None


def _judge_owner(standard: Standard, book: Rulebook, seen: Behaviour | None) -> Judgement:
    """By the alerts that fired, or by the rule's own label if none did."""
    teams = {labels.get("team") for labels, _ in seen.firing} if seen else set()
    teams = teams or {dict(rule.labels).get("team") for rule in book.alerts(standard.name)}
    return Judgement.all_or_nothing(
        [] if teams == {standard.service.team} else ["its team is wrong"]
    )


def _labels(standard: Standard, seen: Behaviour | None) -> dict[str, str]:
    """The labels that the conventions promise, and any others that the alert really carried."""
    carried = seen.firing[0][0] if seen and seen.firing else {}
    ours = ("alertstate", alertmanager.RESERVED_PREFIX)
    labels = {name: value for name, value in carried.items() if not name.startswith(ours)}
    if standard.per_instance:
        labels["instance"] = standard.service.instances[0]
    return labels | standard.labels | {"alertname": standard.name}
