"""From what a grader found to the reward."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from pagergym.core.messages import Check
from pagergym.core.world import Verdict
from pagergym.envs.alerts.grading.behaviour import Behaviour, Finding

REWARDS = {"solved": 0.6, "progress": 0.4}
DAMAGE_FACTOR = 0.5
"""What each damaged subject multiplies progress by."""


@dataclass(frozen=True)
class Report:
    """All that a grader found in one set of files."""

    findings: dict[str, Finding]
    """For every subject of a ticket, and every other that the files may have changed."""
    subjects: Mapping[str, Sequence[str]]
    """For each ticket with a fault, what it is about."""
    improvements: dict[str, float]
    """For each of those: 1 if it is fixed, 0 if it is as it was, below 0 if it is worse."""
    weights: Sequence[float]
    violations: list[str]
    behaviours: dict[str, Behaviour] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    """A word for each ticket's symptom, by which a run's failed checks can be counted."""

    @property
    def damaged(self) -> list[str]:
        ticketed = {subject for subjects in self.subjects.values() for subject in subjects}
        return [s for s, found in self.findings.items() if found.problems and s not in ticketed]

    @property
    def progress(self) -> float:
        done = max(0.0, fmean(self.improvements.values(), self.weights))
        return done * DAMAGE_FACTOR ** len(self.damaged)

    @property
    def solved(self) -> bool:
        fixed = all(share == 1 for share in self.improvements.values())
        return fixed and not self.damaged and not self.violations

    def problems(self, subjects: Collection[str]) -> str:
        """What is wrong with these subjects, in words."""
        found = ((subject, self.findings[subject].problems) for subject in subjects)
        return ". ".join(f"{subject}: {'; '.join(wrong)}" for subject, wrong in found if wrong)

    def verdict(self) -> Verdict:
        """The reward, with a check for each ticket and one for damage."""
        details = {
            f"{key} ({self.kinds[key]})" if key in self.kinds else key: self.problems(subjects)
            for key, subjects in self.subjects.items()
        }
        details["no damage"] = self.problems(self.damaged)
        shares = {"solved": float(self.solved), "progress": self.progress}
        return Verdict(
            parts={name: REWARDS[name] * share for name, share in shares.items()},
            shares=shares,
            solved=self.solved,
            checks=[
                Check(name=key, passed=not why, detail=why[:4000]) for key, why in details.items()
            ],
            violations=self.violations,
            metrics={
                "tickets": len(self.improvements),
                "tickets_fixed": sum(value == 1 for value in self.improvements.values()),
                "damaged": len(self.damaged),
            },
        )
