"""Replay a task's hidden timelines on a set of files, doing no piece of work twice."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

from pagergym.envs.alerts.grading import behaviour
from pagergym.envs.alerts.grading.behaviour import Behaviour
from pagergym.envs.alerts.repo.unit_tests import inputs_of
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.task import AlertsTask
from pagergym.systems.monitoring import rulebook
from pagergym.systems.monitoring.prometheus import Prometheus, firing_queries, read_firing
from pagergym.systems.monitoring.promql import Selector
from pagergym.systems.monitoring.promtool import Promtool, Replay
from pagergym.systems.monitoring.rule import Rule
from pagergym.systems.monitoring.rulebook import Rulebook


class Replayer(Prometheus):
    """Replays a task's hidden tests. Episodes of one task share one, from any thread."""

    def __init__(self, task: AlertsTask, promtool: Promtool | None = None) -> None:
        super().__init__(promtool)
        self.task = task

    @cached_property
    def original(self) -> Rulebook:
        texts = rulebook.rule_files(self.task.files)
        return Rulebook({path: rulebook.parse(text) for path, text in texts.items()})

    def rules_behind(self, standard: Standard, book: Rulebook) -> tuple[Rule, ...]:
        """All the rules that can affect an alert or its recorded series."""
        own = ((self.task.company.label, "=", standard.service.name),)
        records = book.writers(Selector(name, own) for name in standard.records())
        return book.closure([*records, *book.alerts(standard.name)])

    def is_touched(self, standard: Standard, book: Rulebook) -> bool:
        return self.rules_behind(standard, book) != self.rules_behind(standard, self.original)

    def observe(self, standards: Sequence[Standard], book: Rulebook) -> dict[str, Behaviour]:
        tests = [self.task.hidden_test(standard) for standard in standards]
        asked = [
            (s, t, self.task.recording(t.timeline)) for s, t in zip(standards, tests, strict=True)
        ]
        replays = [behaviour.questions(*one, self.rules_behind(one[0], book)) for one in asked]
        return {
            one[0].name: behaviour.observe(*one, answers)
            for one, answers in zip(asked, self.answers(replays), strict=True)
        }

    def stray_problem(self, book: Rulebook) -> str:
        """Replay alerts that the conventions do not list, wherever their inputs are disturbed."""
        task = self.task
        listed = {standard.name for standard in task.standards}
        rules = book.closure(r for r in book.rules if r.is_alert and r.name not in listed)
        if not rules:
            return ""
        wanted = {selector for rule in rules for selector in rulebook.reads(rule)}
        read = {s for s in task.series if any(w.may_match(s.name, s.labels) for w in wanted)}
        inputs = {standard: inputs_of(standard, task.series) for standard in task.standards}
        # A series that no alert reads may move in any of its service's timelines.
        elsewhere = {series.service for series in read.difference(*inputs.values())}
        disturbing = [
            s for s, own in inputs.items() if read.intersection(own) or s.service in elsewhere
        ]
        for standard in disturbing or task.standards[:1]:
            recording = task.recording(task.hidden_test(standard).timeline)
            [answers] = self.answers([Replay(recording, rules, firing_queries(recording))])
            if answers.error:
                return f"its rules fail: {answers.error[:300]}"
            for labels, _ in read_firing(recording, answers):
                if (name := labels.get("alertname", "")) not in listed:
                    return f"{name[:80]!r} fires, and is no standard alert"
        return ""
