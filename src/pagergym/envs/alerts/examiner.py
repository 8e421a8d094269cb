"""Replay a task's hidden scenarios on a set of files, doing no piece of work twice."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import TypeVar

from pagergym.core.yaml_tree import Flaw
from pagergym.envs.alerts import behaviour
from pagergym.envs.alerts.behaviour import Behaviour
from pagergym.envs.alerts.case import Case
from pagergym.envs.alerts.replay import rulebook
from pagergym.envs.alerts.replay.promql import Selector
from pagergym.envs.alerts.replay.promtool import STOPPED, Answers, Promtool, Replay
from pagergym.envs.alerts.replay.rulebook import MAX_RULES, Rulebook, RuleFile
from pagergym.envs.alerts.rule import Rule
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.unit_tests import inputs_of

K = TypeVar("K")
V = TypeVar("V")

_MAX_OVERRUNS = 2
_MAX_REMEMBERED = 500


class Examiner:
    """Episodes of one task share one, from any thread."""

    def __init__(self, case: Case, promtool: Promtool | None = None) -> None:
        self.case = case
        self.promtool = promtool or Promtool()
        self._complaints: dict[tuple[str, str], str] = {}
        self._answers: dict[Replay, Answers] = {}

    @cached_property
    def original(self) -> Rulebook:
        texts = rulebook.rule_files(self.case.files)
        return Rulebook({path: rulebook.parse(text) for path, text in texts.items()})

    def load(self, files: Mapping[str, str]) -> Rulebook:
        """The rules in the files that promtool accepts."""
        texts = rulebook.rule_files(files)
        known = self._complaints = _bounded(self._complaints)
        fresh = {path: text for path, text in texts.items() if (path, text) not in known}
        said = self.promtool.check(fresh)
        known.update({(path, texts[path]): why for path, why in said.items() if why != STOPPED})

        loaded: dict[str, RuleFile] = {}
        rejected = {
            path: why for path, text in texts.items() if (why := known.get((path, text), STOPPED))
        }
        room = MAX_RULES
        for path in [path for path in texts if path not in rejected]:
            try:
                file = rulebook.parse(texts[path])
            except Flaw as flaw:
                rejected[path] = f"{path}, line {flaw.line or 1}: {flaw}"
                continue
            if len(file.rules) > room:
                rejected[path] = f"{path}: a repo may hold at most {MAX_RULES} rules"
            else:
                loaded[path], room = file, room - len(file.rules)
        return Rulebook(loaded, rejected)

    def rules_behind(self, standard: Standard, book: Rulebook) -> tuple[Rule, ...]:
        """All the rules that can affect an alert or its recorded series."""
        own = ((self.case.company.label, True, standard.service.name),)
        records = book.writers(Selector(name, own) for name in standard.records())
        return book.closure([*records, *book.alerts(standard.name)])

    def is_touched(self, standard: Standard, book: Rulebook) -> bool:
        return self.rules_behind(standard, book) != self.rules_behind(standard, self.original)

    def observe(self, standards: Sequence[Standard], book: Rulebook) -> dict[str, Behaviour]:
        tests = [(standard, self.case.hidden_test(standard)) for standard in standards]
        replays = [behaviour.questions(s, test, self.rules_behind(s, book)) for s, test in tests]
        return {
            standard.name: behaviour.observe(standard, test, answers)
            for (standard, test), answers in zip(tests, self.answers(replays), strict=True)
        }

    def stray_problem(self, book: Rulebook) -> str:
        """Replay alerts that the conventions do not list, wherever their inputs are disturbed."""
        case = self.case
        listed = {standard.name for standard in case.standards}
        rules = book.closure(r for r in book.rules if r.is_alert and r.name not in listed)
        if not rules:
            return ""
        wanted = {selector for rule in rules for selector in rulebook.reads(rule)}
        read = {s for s in case.series if any(w.may_match(s.name, s.labels) for w in wanted)}
        disturbing = [s for s in case.standards if not read.isdisjoint(inputs_of(s, case.series))]
        for standard in disturbing or case.standards[:1]:
            scenario = case.hidden_test(standard).scenario
            [answers] = self.answers(
                [Replay(scenario, rules, behaviour.timeline_queries(scenario))]
            )
            if answers.error:
                return f"its rules fail: {answers.error[:300]}"
            for labels, _ in behaviour.read_timeline(scenario, answers):
                if (name := labels.get("alertname", "")) not in listed:
                    return f"{name[:80]!r} fires, and is no standard alert"
        return ""

    def answers(self, replays: Sequence[Replay]) -> Iterator[Answers]:
        """After a few overruns the rest count as overruns too.

        An overrun is not remembered: this machine may have killed the jail, and others share us.
        """
        known = self._answers = _bounded(self._answers)
        unknown = [replay for replay in replays if replay not in known]
        fresh = self.promtool.replay(unknown, self.case.series)
        overruns = 0
        for replay in replays:
            if overruns >= _MAX_OVERRUNS:
                yield Answers(error=STOPPED)
                continue
            answers = next(fresh) if replay in unknown else known[replay]
            if answers.error == STOPPED:
                overruns += 1
            else:
                known[replay] = answers
            yield answers


def _bounded(memory: dict[K, V]) -> dict[K, V]:
    return memory if len(memory) < _MAX_REMEMBERED else {}
