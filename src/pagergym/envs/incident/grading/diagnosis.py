"""Compare the culprits that an agent names with the faults that there were."""

from __future__ import annotations

from collections.abc import Sequence

from pagergym.envs.incident.toolkit.fair_names import FairNames
from pagergym.envs.incident.tools import Culprit

_FOR_THE_NAME, _FOR_THE_CATEGORY, _FOR_THE_SEVERITY = 0.6, 0.2, 0.2


def score(
    truth: Sequence[FairNames], named: Sequence[Culprit], *, severity_is_right: bool
) -> float:
    """From 0 to 1. Only a right name lets its category or the severity pay."""
    earned = 0.0
    for fair in truth:
        if culprit := next((c for c in named if fair.include(c.name)), None):
            is_fair = culprit.category in fair.fault.categories or (
                culprit.category == "scheduled-job" and bool(fair.fault.relapse.script)
            )
            earned += _FOR_THE_NAME + _FOR_THE_CATEGORY * is_fair
    if not earned:
        return 0.0
    wrong = sum(not any(fair.include(culprit.name) for fair in truth) for culprit in named)
    in_full = earned / len(truth) + _FOR_THE_SEVERITY * severity_is_right
    return in_full * len(truth) / (len(truth) + wrong)
