"""The plays that a grade is measured against. They depend on the task alone, so they are kept."""

from __future__ import annotations

import threading
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar, cast

from pagergym.core.environment import Setup
from pagergym.core.episode import Episode
from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy, ScriptedAgent, call
from pagergym.core.rollout import rollout
from pagergym.envs.outage.deployment import Outage
from pagergym.envs.outage.grading.alert import ALERT_MINUTES, Samples
from pagergym.envs.outage.policies.reference import reference
from pagergym.envs.outage.task import OutageTask
from pagergym.envs.outage.world import OutageWorld

T = TypeVar("T")

_UNSCORED = Setup(weights={"repair": 1.0})
_HEALTHY_PEAK = range(-7, -2)


class PlayedBaselines:
    """Each is played once, on a fleet of its own, when a grade first needs it."""

    def __init__(self, task: OutageTask) -> None:
        self._task = task
        self._kept: dict[str, Any] = {}
        self._lock = threading.Lock()

    def reference(self) -> Mapping[int, float]:
        return self._keep("reference", lambda: self._harm_under(reference(self._task.known)))

    def idle(self) -> Mapping[int, float]:
        return self._keep("idle", lambda: self._harm_under(_wait_out_the_shift))

    def recurrence(self) -> Samples:
        return self._keep("recurrence", self._record_a_recurrence)

    def _keep(self, name: str, play: Callable[[], T]) -> T:
        with self._lock:
            if name not in self._kept:
                self._kept[name] = play()
            return cast(T, self._kept[name])

    def _harm_under(self, script: Callable[[Any, Observation], Moves]) -> Mapping[int, float]:
        world = OutageWorld(self._task, _UNSCORED, self)
        with Episode(self._task.task, world) as episode:
            agent = ScriptedAgent(Policy("baseline", script, "baseline"), world)
            grade = rollout(episode, lambda role: agent).grade
            if grade.unscored:
                raise InfrastructureError(f"A baseline could not be played: {grade.unscored}")
            return world.outage.company.harm.points

    def _record_a_recurrence(self) -> Samples:
        outage = Outage(self._task.recurrence())
        company = outage.company
        company.at(_HEALTHY_PEAK.start, lambda: setattr(company, "peak", True))
        company.at(_HEALTHY_PEAK.stop, lambda: setattr(company, "peak", False))
        with outage.start().company, company.thawed():
            for _ in range(ALERT_MINUTES + 1):
                company.advance()
        return company.metrics.series


@lru_cache(maxsize=256)
def baselines_of(task: OutageTask) -> PlayedBaselines:
    """The same for every episode of a task in this process."""
    return PlayedBaselines(task)


def _wait_out_the_shift(world: object, seen: Observation) -> Moves:
    while True:
        seen = yield call("wait", minutes=min(10, seen.budget_left))
