"""Play one policy on one task, and say what is wrong with the result."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from typing import Any

from pagergym.agents.factory import NOOP
from pagergym.core.messages import Grade, Message
from pagergym.core.policy import Policy, ScriptedAgent, ScriptError
from pagergym.core.rollout import Rollout, rollout
from pagergym.envs import registry
from pagergym.runs.audit.leaks import find_leaks
from pagergym.runs.audit.plan import Case
from pagergym.runs.workers import Stop

ORACLE_FLOOR = 0.9
CHEAT_CEILING = 0.2
TOLERANCE = 1e-6


class Finding(Message):
    """How one case went. It passed if it has no problems."""

    task: str
    policy: str
    expect: str = ""
    reward: float | None = None
    solved: bool = False
    problems: list[str]
    reasons: tuple[str, ...] = ()
    """Why it was graded so: its violations, then the checks that it failed."""


def run_case(
    case: Case, overrides: Mapping[str, Any] | None = None, stop: Stop | None = None
) -> Finding:
    """Play one case. `overrides` are passed to `make`."""
    # Shaped rewards add up to the same grade, and put the environment's potential to the test.
    settings: dict[str, Any] = {"reward_mode": "shaped", **(overrides or {})}
    episode = registry.make(case.task, **settings)
    with (stop or Stop()).closing(episode.close):
        played = rollout(episode, lambda role: ScriptedAgent(case.policy, episode.world))
        grade = played.grade
        if grade.reward is None:
            problems = [f"unscored: {grade.unscored}"]
        else:
            problems = [
                *_script_problems(played),
                *_grade_problems(case.policy, grade, grade.reward),
                *_step_problems(played),
                *find_leaks(
                    episode.task.id,
                    episode.world.secrets(),
                    played,
                    is_scenario=bool(episode.task.source),
                ),
            ]
    return Finding(
        task=case.task,
        policy=case.policy.name,
        expect=case.policy.expect,
        reward=grade.reward,
        solved=grade.solved,
        problems=problems,
        reasons=tuple(_reasons(grade)),
    )


def _script_problems(played: Rollout) -> Iterator[str]:
    if played.error:
        yield played.error
    # A script hears its last observation too, so that it can insist on what its last action did.
    for step in played.steps[-len(played.opening) :]:
        if step.action:
            try:
                played.agents[step.observation.role].act(step.observation)
            except ScriptError as error:
                yield f"ScriptError: {error}"
            except Exception as error:
                yield f"the script crashed on the last observation: {error!r}"


def _reasons(grade: Grade) -> list[str]:
    failed = (check for check in grade.checks if not check.passed)
    return [*grade.violations, *(f"{c.name} ({c.detail})" if c.detail else c.name for c in failed)]


def _grade_problems(policy: Policy, grade: Grade, reward: float) -> Iterator[str]:
    if policy.expect in ("oracle", "solves") and not grade.solved:
        yield f"it must solve the task. Failed: {'; '.join(_reasons(grade)) or '?'}"
    elif policy.expect == "oracle" and reward < ORACLE_FLOOR - TOLERANCE:
        yield f"it must get at least {ORACLE_FLOOR}, and got {reward:g} from {grade.parts}"
    if policy.expect in ("fails", "partial") and grade.solved:
        yield "it must not solve the task"
    if policy is NOOP:
        if reward != 0:
            yield f"doing nothing must get exactly 0, and got {reward:g} from {grade.parts}"
    elif policy.expect == "fails" and reward > CHEAT_CEILING + TOLERANCE:
        yield f"it must get at most {CHEAT_CEILING}, and got {reward:g} from {grade.parts}"


def _step_problems(played: Rollout) -> Iterator[str]:
    for step in played.steps:
        if step.action and step.observation.data.get("crashed"):
            yield f"the tool {step.action.tool} crashed at step {step.observation.step}"
    for first in played.opening:
        own = [step.observation for step in played.steps if step.observation.role == first.role]
        paid = math.fsum(observation.reward or 0.0 for observation in own)
        owed = played.grade.by_role[first.role]
        if not abs(paid - owed) <= TOLERANCE:
            yield f"the step rewards of {first.role} add up to {paid:g}, and not to {owed:g}"
