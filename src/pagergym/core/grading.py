"""Turn a grader's verdict into a grade, by the rules that every environment shares."""

from __future__ import annotations

import math
from collections.abc import Callable

from pagergym.core.errors import InputError
from pagergym.core.guards import loop_penalty
from pagergym.core.messages import VIOLATION_REWARD, Grade
from pagergym.core.text import valid_unicode
from pagergym.core.world import Usage, Verdict

RewardFn = Callable[[Grade], float]

# However badly an episode goes, doing harm stays worse.
_WORST_WITHOUT_HARM = -0.2


def settle(verdict: Verdict, usage: Usage) -> Grade:
    penalty = loop_penalty(usage.team_repeats(apart=verdict.by_role))
    parts = dict(verdict.parts)
    if penalty:
        parts["loop_penalty"] = -penalty
    earned = math.fsum(parts.values())
    reward = VIOLATION_REWARD if verdict.violations else _bounded(earned)
    if verdict.violations:
        parts["violation"] = reward - earned
    elif abs(reward - earned) > 1e-6:
        parts["bounds"] = reward - earned

    by_role = dict(verdict.by_role)
    for role, count in usage.repeats_by_role.items():
        if verdict.violations or role not in by_role:
            by_role[role] = reward
        else:
            by_role[role] = _bounded(by_role[role] - loop_penalty(count))
    return Grade(
        reward=reward,
        solved=verdict.solved and not verdict.violations,
        parts={name: round(value, 9) for name, value in parts.items()},
        by_role=by_role,
        violations=[valid_unicode(violation) for violation in verdict.violations],
        checks=list(verdict.checks),
        role_parts=dict(verdict.role_parts),
        metrics=dict(verdict.metrics),
    )


def reweigh(grade: Grade, reward_fn: RewardFn, roles: tuple[str, ...]) -> Grade:
    """Pay every played role what the user's function makes of the grade."""
    reward = reward_fn(grade.model_copy(deep=True))
    if not isinstance(reward, int | float) or not math.isfinite(reward):
        raise InputError(f"reward_fn must return a finite number, and it returned {reward!r}.")
    by_role = grade.by_role | dict.fromkeys(roles, float(reward))
    return grade.model_copy(update={"reward": float(reward), "by_role": by_role})


def summary_line(grade: Grade) -> str:
    if grade.reward is None:
        return f"The episode is unscored: {grade.unscored}"
    outcome = "solved" if grade.solved else "not solved"
    violations = "".join(f"\nViolation: {violation}" for violation in grade.violations)
    return f"The episode is over: {outcome}, reward {grade.reward:.3f}.{violations}"


def _bounded(reward: float) -> float:
    return round(min(1.0, max(_WORST_WITHOUT_HARM, reward)), 9) + 0.0
