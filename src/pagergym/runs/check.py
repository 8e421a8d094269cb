"""Prove a scenario quickly, and say in plain words what does not hold."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from pagergym.agents.factory import NOOP, policies_of
from pagergym.core.environment import Family, FileFamily, Task
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.messages import Grade
from pagergym.core.policy import Policy, ScriptedAgent
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.runs.workers import Stop, in_parallel
from pagergym.sandbox import layers

_CLAIMS = {
    NOOP.name: "the healthy system passes, and the fault shows",
    "oracle": "the fix works",
    "alternative": "another valid fix works",
}


@dataclass(frozen=True)
class Trial:
    """One policy on one variant of a scenario."""

    variant: str
    """Empty if the scenario has none."""
    task: Task[Family]
    policy: Policy

    @property
    def claim(self) -> str:
        """What it is meant to prove."""
        wrong = f"the wrong fix ({self.policy.title or self.policy.name}) fails"
        return _CLAIMS.get(self.policy.name, wrong)


@dataclass(frozen=True)
class Outcome:
    """How a trial went."""

    trial: Trial
    problems: Sequence[str] = ()
    """Empty if its claim holds."""
    reasons: Sequence[str] = ()
    """Why it was graded as it was: its violations, then the checks that it failed."""
    started: bool = True
    """False if the scenario was refused before anything could be played."""


def build_layers(task: Task[Family]) -> None:
    """Install a scenario's packages now, so that an unknown one is reported once."""
    for packages in task.family.layers if isinstance(task.family, FileFamily) else ():
        try:
            layers.stack(packages)
        except InputError as error:
            raise InputError(f"{task.source}: packages: {error}") from None


def variants_of(task: Task[Family]) -> dict[str, Task[Family]]:
    """For each of a scenario's variants, by name, a task like this one that draws it."""
    variants = task.family.variants() if isinstance(task.family, FileFamily) else {}
    return {
        name: replace(task, id=replace(task.id, tier=family.tiers[0]), family=family)
        for name, family in variants.items()
    }


def trials_of(variant: str, task: Task[Family]) -> list[Trial]:
    """Doing nothing, and the author's own fixes. Cheats are left to the audit."""
    trials: list[Trial] = []
    for policy in policies_of(task):
        is_own = policy.name in _CLAIMS or policy.name.startswith("wrong-fix")
        is_repeat = policy.name == "alternative" and policy.script == trials[-1].policy.script
        if is_own and not is_repeat:
            trials.append(Trial(variant, task, policy))
    return trials


def run_trials(trials: Sequence[Trial], jobs: int, advance: Callable[[], object]) -> list[Outcome]:
    """Their outcomes, in order. A variant that cannot start has only its first."""
    stop = Stop()
    refused: set[str] = set()

    def attempt(trial: Trial) -> Outcome:
        try:
            if trial.variant in refused and trial.policy is not NOOP:
                return Outcome(trial, started=False)
            return _play(trial, stop)
        except InputError as error:
            refused.add(trial.variant)
            cause = str(error).removeprefix(f"{trial.task.source}: ")
            return Outcome(trial, [cause], started=False)

    with closing(
        in_parallel(trials, attempt, jobs=jobs, stop=stop, prefetch=lambda waiting: None)
    ) as finished:
        outcomes = {}
        for outcome in finished:
            outcomes[id(outcome.trial)] = outcome
            advance()
    shown: list[Outcome] = []
    for outcome in (outcomes[id(trial)] for trial in trials):
        is_told = any(not o.started and o.trial.variant == outcome.trial.variant for o in shown)
        if outcome.started or (outcome.problems and not is_told):
            shown.append(outcome)
    return shown


def _play(trial: Trial, stop: Stop) -> Outcome:
    episode = registry.make(trial.task)
    with stop.closing(episode.close):
        played = rollout(episode, lambda role: ScriptedAgent(trial.policy, episode.world))
    grade = played.grade
    if grade.unscored:
        raise InfrastructureError(grade.unscored)
    failed = (f"{check.name}: {check.detail}" for check in grade.checks if not check.passed)
    reasons = [*grade.violations, *(line.removesuffix(": ") for line in failed)]
    if played.error:
        return Outcome(trial, [played.error.removeprefix("ScriptError: ")])
    return Outcome(trial, list(_problems(trial.policy, grade, reasons)), reasons)


def _problems(policy: Policy, grade: Grade, reasons: Sequence[str]) -> Iterator[str]:
    if policy.expect in ("oracle", "solves"):
        yield from () if grade.solved else reasons or ["it does not solve the task"]
    elif policy is NOOP:
        if grade.solved:
            yield "doing nothing passes: the fault goes away by itself, or no check sees it"
        yield from (f"doing nothing counts as harm: {found}" for found in grade.violations)
    elif grade.solved:
        yield "it passes every check. Add one that tells it from the right fix."
