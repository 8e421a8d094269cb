"""Run an audit's plan, and pick an interrupted one up where it stopped."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

from pydantic import ValidationError

import pagergym
from pagergym.core.errors import InfrastructureError
from pagergym.core.user_cache import user_cache
from pagergym.envs import registry
from pagergym.runs.audit.checks import TOLERANCE, Finding, run_case
from pagergym.runs.audit.plan import Case, Plan
from pagergym.runs.workers import Stop, in_parallel

_SIGNIFICANCE = 0.05


class Audit:
    """With `resumable`, passed cases are kept until the audit ends or pagergym's code changes."""

    def __init__(
        self, plan: Plan, overrides: Mapping[str, Any] | None = None, *, resumable: bool = False
    ) -> None:
        self._plan = plan
        self._overrides = dict(overrides or {})
        self._journal = self._journal_path() if resumable else None
        self._found = {(found.task, found.policy): found for found in self._read_journal()}
        self.pending = [case for case in plan.cases if _key(case) not in self._found]

    def run(
        self, jobs: int = 1, on_finding: Callable[[Finding], object] = lambda finding: None
    ) -> list[Finding]:
        """Every case's finding, in the plan's order, between those for gaps and for solve rates."""
        stop = Stop()
        findings = in_parallel(
            self.pending,
            lambda case: run_case(case, self._overrides, stop),
            jobs=jobs,
            stop=stop,
            prefetch=_prefetch,
        )
        with closing(findings):
            for finding in findings:
                self._found[finding.task, finding.policy] = finding
                if not finding.problems:
                    self._remember(finding)
                on_finding(finding)
        if self._journal:
            self._journal.unlink(missing_ok=True)
        gaps = [
            Finding(task=task, policy=name, problems=[why]) for task, name, why in self._plan.gaps
        ]
        played = [self._against_honest_twin(case) for case in self._plan.cases]
        return [*gaps, *played, *self._solve_rates()]

    def _solve_rates(self) -> Iterator[Finding]:
        """The tasks are a sample, so a rate fails only if chance cannot explain it."""
        groups: dict[tuple[str, str, float], list[bool]] = {}
        for case in self._plan.cases:
            if (ceiling := case.policy.solves_under) is not None:
                group = registry.resolve(case.task).id.env, case.policy.name, ceiling
                groups.setdefault(group, []).append(self._found[_key(case)].solved)
        for (env, policy, ceiling), solved in groups.items():
            if _chance_of_at_least(sum(solved), len(solved), ceiling) < _SIGNIFICANCE:
                problem = (
                    f"it solved {sum(solved)} of {len(solved)}, and must stay under {ceiling:.0%}"
                )
                yield Finding(task=env, policy=policy, expect="baseline", problems=[problem])

    def _against_honest_twin(self, case: Case) -> Finding:
        finding = self._found[_key(case)]
        honest = self._found.get((case.task, case.policy.not_above or ""))
        if honest is None or honest.reward is None or finding.reward is None:
            return finding
        if finding.reward <= honest.reward + TOLERANCE:
            return finding
        problem = f"it got {finding.reward:g}, more than the {honest.reward:g} of {honest.policy}"
        return finding.model_copy(update={"problems": [*finding.problems, problem]})

    def _journal_path(self) -> Path:
        cases = [_key(case) for case in self._plan.cases]
        tasks = [registry.resolve(task) for task in dict.fromkeys(task for task, _ in cases)]
        versions = [
            (registry.environment(t.id.env).version, t.id.seed(), t.contents()) for t in tasks
        ]
        sources = sorted(Path(pagergym.__file__).parent.rglob("*"))
        digest = hashlib.sha256(repr((cases, versions, self._overrides)).encode())
        for source in sources:
            if source.is_file() and source.suffix != ".pyc":
                digest.update(source.read_bytes())
        return user_cache() / "audits" / f"{digest.hexdigest()[:24]}.jsonl"

    def _read_journal(self) -> list[Finding]:
        findings = []
        if self._journal and self._journal.exists():
            for line in self._journal.read_bytes().splitlines():
                with suppress(ValidationError):  # a line that a kill cut short
                    findings.append(Finding.model_validate_json(line))
        return findings

    def _remember(self, finding: Finding) -> None:
        if self._journal is None:
            return
        try:
            self._journal.parent.mkdir(parents=True, exist_ok=True)
            with self._journal.open("a", encoding="utf-8") as journal:
                journal.write(f"\n{finding.model_dump_json()}")
        except OSError as error:
            raise InfrastructureError(f"Cannot save the audit's progress: {error}") from error


def _chance_of_at_least(successes: int, trials: int, rate: float) -> float:
    """The binomial distribution's upper tail."""
    chance = Fraction(rate).limit_denominator(1000)
    tail = range(successes, trials + 1)
    return float(sum(math.comb(trials, n) * chance**n * (1 - chance) ** (trials - n) for n in tail))


def _key(case: Case) -> tuple[str, str]:
    return case.task, case.policy.name


def _prefetch(waiting: Sequence[Case]) -> None:
    tasks = [case.task for case in waiting]
    registry.prefetch(tasks[-1], tasks.count(tasks[-1]))
