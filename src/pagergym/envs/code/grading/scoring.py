"""From an episode's submissions to its reward."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from pagergym.core.messages import Check
from pagergym.core.text import clip
from pagergym.core.world import Verdict
from pagergym.envs.code.grading.findings import HiddenResult, Review
from pagergym.envs.code.solutions.writer import Files

WEIGHTS = {
    "solved": 0.65,
    "quality": 0.20,
    "citations": 0.05,
    "hidden_tests": 0.1,
    "calibration": 0.1,
}
WASTED_ROUND = 0.005
REWORK = WEIGHTS["calibration"]
"""Without it, a submission broken on purpose at confidence 0 would bank all the calibration pay,
and the real one could follow at no risk. This is the least that makes that never worth while."""

_REASONS_SHOWN = 5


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
    shares = dict.fromkeys(WEIGHTS, 0.0)
    if not submissions:
        checks = [Check(name="submitted", passed=False, detail="Nothing was submitted.")]
        return Verdict(parts, solved=False, checks=checks, shares=shares)
    last = submissions[-1]
    forecast = next((each for each in submissions if each.review.passed), last)
    if last.accepted:
        earned = {
            "solved": 1,
            "quality": last.review.survey.quality,
            "citations": last.citation_score,
        }
    else:
        earned = {"hidden_tests": last.hidden.share}
    if forecast.review.passed:
        earned["calibration"] = 1 - (forecast.confidence - forecast.accepted) ** 2
    parts |= {name: WEIGHTS[name] * share for name, share in earned.items()}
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
    return Verdict(parts, last.accepted, _checks(last), metrics=metrics, shares=shares | earned)


def _checks(last: Submission) -> list[Check]:
    review, found = last.review, last.hidden
    visible = _reasons([*review.failures, *(review.own_tests or ())])
    checks = [Check(name="visible tests", passed=review.passed, detail=visible)]
    counts = {"hidden tests": (found.cases_passed, found.cases)}
    if found.bugs:
        counts["planted bugs"] = (found.bugs_caught, found.bugs)
    reasons = _reasons(found.faults)
    for name, (met, total) in counts.items():
        detail = f"{met} of {total}"
        if met < total:
            detail, reasons = f"{detail}. {reasons or 'They were not tried.'}", ""
        checks.append(Check(name=name, passed=met == total, detail=detail))
    return checks


def _reasons(faults: Sequence[str]) -> str:
    return "\n".join(clip(fault, 600) for fault in list(dict.fromkeys(faults))[:_REASONS_SHOWN])
