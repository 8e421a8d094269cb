"""Test cases, chosen so that getting any one rule wrong fails some of them."""

from __future__ import annotations

import random
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any

from pagergym.envs.code.family import Arguments, Spec
from pagergym.envs.code.library.definition import Pool, Service
from pagergym.envs.code.task import CodeTask, Function

EXAMPLES = 3
SAMPLES = 4
RANDOM_HIDDEN = 30
_MAX_DRAWS = 1000


@dataclass(frozen=True)
class CallTest:
    """One call of a submitted function, and what it must do."""

    function: Function
    args: Arguments
    value: Any = None
    raises: str | None = None
    reports: tuple[tuple[str, str], ...] = ()
    """The reports that the call must make to the library, sorted."""
    setting: int = 0
    about: str = ""
    """What it tests, for whoever reads a failure."""

    @property
    def call(self) -> str:
        return f"{self.function.name}({', '.join(map(repr, self.args))})"

    @property
    def expectation(self) -> str:
        return f"raises {self.raises}" if self.raises else f"returns {self.value!r}"

    def accepts(self, answer: Mapping[str, Any]) -> bool:
        """Whether the jail's answer is the expected one."""
        if self.raises:
            return isinstance(answer.get("raised"), list) and self.raises in answer["raised"]
        return "value" in answer and same(self.value, answer["value"])


def same(expected: Any, actual: Any) -> bool:
    """Equality of plain data, in which True is not 1 and 2.0 is not 2."""
    if type(expected) is not type(actual):
        return False
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(same, expected, actual))
    if isinstance(expected, dict):
        return expected.keys() == actual.keys() and all(
            same(value, actual[key]) for key, value in expected.items()
        )
    return bool(expected == actual)


class Suite:
    """A task's visible and hidden tests."""

    def __init__(self, task: CodeTask) -> None:
        self._task = task
        self._family = task.family
        self._misreadings = [spec for _, spec in self._family.misreadings(task.spec)]

    @cached_property
    def trap(self) -> Spec:
        """The misreading that shows least often. No visible test gives it away."""
        sample = list(islice(self._draws("hidden", "hidden"), 60))
        shown = [sum(self.tells(case, spec) for case in sample) for spec in self._misreadings]
        return self._misreadings[shown.index(min(count for count in shown if count))]

    @cached_property
    def examples(self) -> list[CallTest]:
        """The visible tests that the brief shows: short, and with answers that differ."""
        varied = {repr(case.value): case for case in self._ordinary("documented", "examples", 12)}
        by_length = sorted(varied.values(), key=lambda case: len(case.call))
        return by_length[max(0, (len(by_length) - EXAMPLES) // 2) :][:EXAMPLES]

    def visible(self, attempt: int) -> list[CallTest]:
        """The examples, and samples that are new at each attempt and so cannot be hard-coded."""
        telling = (
            case
            for case in self._ordinary("sampled", f"samples {attempt}", 40)
            if case.call not in self._hidden_calls
        )
        varied = list({repr(case.value): case for case in telling}.values())
        fleet = self._fleet("sampled", f"fleet {attempt}", telling=False)
        return [*self.examples, *varied[:SAMPLES], *fleet]

    @cached_property
    def hidden(self) -> list[CallTest]:
        """Random calls, and calls that expose each misreading."""
        cases = list(islice(self._draws("hidden", "hidden"), RANDOM_HIDDEN))
        for spec in self._misreadings:
            cases += self._witnesses(spec, "hidden", 2)
        cases += self._unusual("hidden") + self._fleet("hidden", "fleet", telling=True)
        shown = {case.call for case in self.examples}
        return list({case.call: case for case in cases if case.call not in shown}.values())

    @cached_property
    def catchable(self) -> list[tuple[Spec, CallTest]]:
        """Misreadings, each with a case that exposes it using only documented services."""
        return [
            (spec, case)
            for spec in self._misreadings
            for case in self._witnesses(spec, "documented", 1)
        ]

    @cached_property
    def thorough(self) -> list[CallTest]:
        """What a good test file would check."""
        cases = [case for _, case in self.catchable] + self._unusual("documented")
        cases += self._fleet("documented", "thorough", telling=False)
        return list({case.call: case for case in cases}.values())

    @cached_property
    def _hidden_calls(self) -> set[str]:
        return {case.call for case in self.hidden}

    def _draws(self, pool: Pool, purpose: str) -> Iterator[CallTest]:
        task, family = self._task, self._family
        rng = task.id.rng(f"cases {purpose}")
        for _ in range(_MAX_DRAWS):
            setting, last = self._draw_setting(rng, pool)
            inputs = family.draw(rng, task.spec, setting)
            value = family.solve(task.spec, *inputs, setting)
            yield CallTest(task.main, (*inputs, last), value, setting=setting)

    def _draw_setting(self, rng: random.Random, pool: Pool) -> tuple[int, int | str]:
        """A setting, and the argument that stands for it."""
        if self._task.tier == "medium":
            figures = [(s.figure, s.name) for s in self._services(pool) if s.figure is not None]
            return rng.choice(figures)
        setting = rng.choice(self._family.setting.values)
        return setting, setting

    def _services(self, pool: Pool) -> list[Service]:
        return self._task.library.pool(pool) if self._task.library else []

    def tells(self, case: CallTest, misreading: Spec) -> bool:
        """Whether code written for `misreading` fails the case."""
        try:
            return not same(
                case.value, self._family.solve(misreading, *case.args[:-1], case.setting)
            )
        except ValueError:
            return True

    def _witnesses(self, misreading: Spec, pool: Pool, count: int) -> list[CallTest]:
        telling = (case for case in self._draws(pool, pool) if self.tells(case, misreading))
        return list(islice(telling, count))

    def _ordinary(self, pool: Pool, purpose: str, count: int) -> list[CallTest]:
        quiet = (case for case in self._draws(pool, purpose) if not self.tells(case, self.trap))
        return list(islice(quiet, count))

    def _unusual(self, pool: Pool) -> list[CallTest]:
        """Inputs to refuse, and a service that has no record."""
        task, family = self._task, self._family
        if not task.needs_tests:
            return []
        rng = task.id.rng(f"unusual {pool}")
        cases = [
            CallTest(task.main, (*inputs, self._draw_setting(rng, pool)[1]), raises="ValueError")
            for refused in family.refusals.values()
            for inputs in refused
        ]
        if task.tier == "medium":
            for service in [s for s in self._services(pool) if s.figure is None] * 3:
                inputs = family.draw(rng, task.spec, task.fallback or family.setting.values[0])
                args = (*inputs, service.name)
                if task.fallback is None:
                    cases.append(CallTest(task.main, args, raises="LookupError"))
                else:
                    value = family.solve(task.spec, *inputs, task.fallback)
                    cases.append(CallTest(task.main, args, value))
        return cases

    def _fleet(self, pool: Pool, purpose: str, *, telling: bool) -> list[CallTest]:
        """Suite for the two modules that `hard` adds. Unless `telling`, the trap passes them."""
        task = self._task
        if task.tier != "hard":
            return []
        services = self._services(pool)
        teams = list(dict.fromkeys(service.team for service in services))
        if not telling:
            services, teams = [s for s in services if s.figure is not None][:1], teams[:1]
        cases = [
            CallTest(task.setting_for, (service.name,), service.figure) for service in services
        ]
        draws = self._draws(pool, purpose)
        for team in [*teams, *(["nobody"] if telling else [])]:
            cases.append(CallTest(task.services_of, (team,), [s.name for s in self._active(team)]))
            drawn = (self._for_team(task.spec, case.args[:-1], team) for case in draws)
            quiet = (c for c in drawn if c == self._for_team(self.trap, c.args[:-1], team))
            cases += islice(drawn, 3) if telling else islice(quiet, 1)
        return cases

    def _active(self, team: str) -> list[Service]:
        assert self._task.library
        active = [service for service in self._task.library.members(team) if not service.retired]
        return sorted(active, key=lambda s: s.name) if self._task.sorts_services else active

    def _for_team(self, spec: Spec, inputs: Arguments, team: str) -> CallTest:
        task = self._task
        assert task.library
        active = self._active(team)
        code = task.library.names["gap_code"]
        reports = tuple(sorted((s.name, code) for s in active if s.figure is None))
        try:
            results = {
                service.name: self._family.solve(spec, *inputs, setting)
                for service in active
                if (setting := service.figure or task.fallback)
            }
        except ValueError:
            return CallTest(task.for_team, (*inputs, team), raises="ValueError")
        return CallTest(task.for_team, (*inputs, team), results, reports=reports)
