"""What the grader found, and how the agent is told."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel

_FINDINGS_TO_ZERO = 5
_SHOWN = 8


class Finding(BaseModel):
    """A checker's complaint about one line."""

    file: str
    line: int
    message: str
    name: str | None = None
    """For a reference that does not exist: the name at fault, and a real one close to it."""
    nearest: str | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.message}"


class Analysis(BaseModel):
    """What can be said of the files without running them."""

    lint: list[Finding] = []
    types: list[Finding] = []
    unreal: list[Finding] = []
    hidden: list[Finding] = []
    """Places where code runs that the checkers do not read."""
    real: int = 0
    used: list[str] = []
    failed: bool = False
    """A checker failed on these files, and not on the reference solution."""

    @property
    def grounding(self) -> float:
        """The share of references that exist."""
        if self.failed:
            return 0.0
        return self.real / (self.real + len(self.unreal)) if self.unreal else 1.0

    @property
    def quality(self) -> float:
        """From 0 to 1: the mean of the lint, type and grounding scores."""
        if self.failed or self.hidden:
            return 0.0
        lint, types = (max(0, 1 - len(f) / _FINDINGS_TO_ZERO) for f in (self.lint, self.types))
        return (lint + types + self.grounding) / 3

    @property
    def count(self) -> int:
        return len(self.lint) + len(self.types) + len(self.unreal) + len(self.hidden)


@dataclass(frozen=True)
class Review:
    """The visible checks."""

    survey: Analysis
    total: int
    failures: list[str]
    """One for each of the `total` visible tests that failed."""
    own_tests: list[str] | None
    """What is wrong with the agent's tests, run on its own code. None if they were not run."""
    stopped: bool = False

    @property
    def passed(self) -> bool:
        return not self.failures and not self.own_tests

    @property
    def score(self) -> tuple[int, bool, bool, int]:
        """Higher is better: tests first, then findings."""
        return (-len(self.failures), self.passed, not self.survey.failed, -self.survey.count)

    def data(self) -> dict[str, Any]:
        """The findings as plain data."""
        survey = self.survey
        return {
            "visible_passed": self.passed,
            "visible_failures": list(dict.fromkeys(self.failures)),
            "own_test_failures": self.own_tests or [],
            "lint": [str(finding) for finding in survey.lint + survey.hidden],
            "types": [str(finding) for finding in survey.types],
            "ungrounded": [str(finding) for finding in survey.unreal],
            "grounding": survey.grounding,
            "quality": survey.quality,
        }

    def text(self) -> str:
        """The findings as the agent reads them."""
        data = self.data()
        passed = self.total - len(self.failures)
        lines = _block(f"Visible tests: {passed} of {self.total} passed", data["visible_failures"])
        if self.own_tests is not None:
            outcome = "failed" if self.own_tests else "passed"
            lines += _block(f"Your tests, on your code: {outcome}", self.own_tests)
        if self.survey.failed:
            return "\n".join([*lines, "The checkers could not read these files."])
        lines += _block(f"Lint findings: {len(data['lint'])}", data["lint"])
        lines += _block(f"Type errors: {len(data['types'])}", data["types"])
        lines += _block(f"Grounding: {self.survey.grounding:.0%}", data["ungrounded"])
        return "\n".join(lines)


@dataclass(frozen=True)
class HiddenResult:
    """The hidden checks."""

    cases: int
    bugs: int
    cases_passed: int = 0
    tests_sound: bool = False
    """The agent's tests ran on the reference solution, and passed."""
    bugs_caught: int = 0
    faults: Sequence[str] = ()
    """What went wrong at the stage that failed. It is for the reader, never the agent."""

    @property
    def share(self) -> float:
        """Of hidden tests passed and planted bugs caught."""
        return (self.cases_passed + self.bugs_caught) / (self.cases + self.bugs)

    def complaint(self) -> str:
        """Which stage failed, and no more, since each submission could be a probe."""
        if self.cases_passed < self.cases:
            return "Some hidden tests failed."
        if not self.tests_sound:
            return "The hidden tests passed, but your tests fail on another correct implementation."
        return "The hidden tests passed, but your tests miss a faulty implementation."


def _block(title: str, items: list[str]) -> list[str]:
    more = [f"  ... and {len(items) - _SHOWN} more"] if len(items) > _SHOWN else []
    return [title, *(f"  {item}" for item in items[:_SHOWN]), *more]
