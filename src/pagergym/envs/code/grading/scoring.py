"""From an episode's submissions to its reward."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pagergym.core.messages import Check
from pagergym.core.world import Verdict
from pagergym.envs.code.grading.findings import HiddenResult, Review
from pagergym.envs.code.solutions.writer import Files

SOLVED = 0.65
QUALITY = 0.20
CITATIONS = 0.05
PARTIAL = 0.1
CALIBRATION = 0.1
WASTED_ROUND = 0.005
REWORK = CALIBRATION
"""Without it, a submission broken on purpose at confidence 0 would bank all the calibration pay,
and the real one could follow at no risk. This is the least that makes that never worth while."""


@dataclass(frozen=True)
class Submission:
    """One call of `submit`, with what the grader found."""

    files: Files
    confidence: float
    citations: dict[str, bool]
    """For each cited id, whether it was retrieved and documents something that the code uses."""
    review: Review
    hidden: HiddenResult

    @property
    def accepted(self) -> bool:
        return self.review.passed and self.hidden.share == 1

    @property
    def citation_score(self) -> float:
        """A bad citation cancels a good one, so citing everything earns nothing."""
        good = sum(self.citations.values())
        return max(0, 2 * good - len(self.citations)) / len(self.citations) if good else 0.0


def verdict(submissions: Sequence[Submission], wasted_rounds: int) -> Verdict:
    """The reward's parts, given every submission in order."""
    parts = {"wasted_rounds": -WASTED_ROUND * wasted_rounds} if wasted_rounds else {}
    if not submissions:
        return Verdict(parts, solved=False, checks=[Check(name="submitted", passed=False)])
    last = submissions[-1]
    if last.accepted:
        parts["solved"] = SOLVED
        parts["quality"] = QUALITY * last.review.survey.quality
        parts["citations"] = CITATIONS * last.citation_score
    else:
        parts["hidden_tests"] = PARTIAL * last.hidden.share
    forecast = next((each for each in submissions if each.review.passed), last)
    if forecast.review.passed:
        parts["calibration"] = CALIBRATION * (1 - (forecast.confidence - forecast.accepted) ** 2)
    if last.accepted and forecast is not last:
        parts["rework"] = -REWORK
    metrics = {
        "confidence": forecast.confidence,
        "passed": float(forecast.accepted),
        "submissions": float(len(submissions)),
        "hidden_share": last.hidden.share,
        "quality": last.review.survey.quality,
        "grounding": last.review.survey.grounding,
    }
    return Verdict(parts, last.accepted, _checks(last), metrics=metrics)


def _checks(last: Submission) -> list[Check]:
    found = last.hidden
    counts = {"hidden tests": (found.cases_passed, found.cases)}
    if found.bugs:
        counts["planted bugs"] = (found.bugs_caught, found.bugs)
    return [
        Check(name="visible tests", passed=last.review.passed),
        *(
            Check(name=name, passed=met == total, detail=f"{met} of {total}")
            for name, (met, total) in counts.items()
        ),
    ]
