"""Turn a grader's verdict into a grade, by the rules that every environment shares."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping

from pagergym.core.errors import InputError
from pagergym.core.guards import loop_penalty
from pagergym.core.messages import VIOLATION_REWARD, Grade
from pagergym.core.text import valid_unicode
from pagergym.core.weights import weigh
from pagergym.core.world import Usage, Verdict

RewardFn = Callable[[Grade], float]

# However badly an episode goes, doing harm stays worse.
_WORST_WITHOUT_HARM = -0.2
_ADJUSTMENTS = ("violation", "bounds")


def settle(verdict: Verdict, usage: Usage, weights: Mapping[str, float] | None = None) -> Grade:
    """The grade for a verdict, with the caller's weights, the loop penalty and the bounds."""
    shares = dict(verdict.parts if verdict.shares is None else verdict.shares)
    parts = dict(verdict.parts) if weights is None else weigh(verdict.parts, shares, weights)
    if penalty := loop_penalty(usage.team_repeats(apart=verdict.by_role)):
        parts["loop_penalty"] = -penalty
    reward, parts = _total(parts, violated=bool(verdict.violations))

    by_role = dict(verdict.by_role)
    for role, count in usage.repeats_by_role.items():
        if verdict.violations or role not in by_role:
            by_role[role] = reward
        else:
            by_role[role] = _bounded(by_role[role] - loop_penalty(count))
    return Grade(
        reward=reward,
        solved=verdict.solved and not verdict.violations,
        parts=parts,
        by_role=by_role,
        violations=[valid_unicode(violation) for violation in verdict.violations],
        checks=list(verdict.checks),
        role_parts=dict(verdict.role_parts) if weights is None else {},
        metrics=dict(verdict.metrics),
        shares=shares,
    )


def rescore(grade: Grade, weights: Mapping[str, float]) -> Grade:
    """The team's grade as it would have been under other weights. It has no rewards by role."""
    if grade.reward is None:
        return grade
    if grade.shares is None:
        raise InputError("This grade was stored without its parts' shares. Play it again.")
    earned = {name: part for name, part in grade.parts.items() if name not in _ADJUSTMENTS}
    reward, parts = _total(weigh(earned, grade.shares, weights), violated=bool(grade.violations))
    changes = {"reward": reward, "parts": parts, "by_role": {}, "role_parts": {}}
    return grade.model_copy(update=changes)


def apply_reward_fn(grade: Grade, reward_fn: RewardFn, roles: tuple[str, ...]) -> Grade:
    """Pay every played role what the user's function makes of the grade."""
    reward = reward_fn(grade.model_copy(deep=True))
    if not isinstance(reward, int | float) or not math.isfinite(reward):
        raise InputError(f"reward_fn must return a finite number, and it returned {reward!r}.")
    by_role = grade.by_role | dict.fromkeys(roles, float(reward))
    return grade.model_copy(update={"reward": float(reward), "by_role": by_role})


def summary_line(grade: Grade) -> str:
    """The outcome in words, as the last observation gives it."""
    if grade.reward is None:
        return f"The episode is unscored: {grade.unscored}"
    outcome = "solved" if grade.solved else "not solved"
    violations = "".join(f"\nViolation: {violation}" for violation in grade.violations)
    return f"The episode is over: {outcome}, reward {grade.reward:.3f}.{violations}"


def _total(parts: dict[str, float], *, violated: bool) -> tuple[float, dict[str, float]]:
    """The reward, and the parts with whatever makes them add up to it."""
    earned = math.fsum(parts.values())
    reward = VIOLATION_REWARD if violated else _bounded(earned)
    if violated or abs(reward - earned) > 1e-6:
        parts = parts | {"violation" if violated else "bounds": reward - earned}
    return reward, {name: round(value, 9) for name, value in parts.items()}


def _bounded(reward: float) -> float:
    return round(min(1.0, max(_WORST_WITHOUT_HARM, reward)), 9) + 0.0
