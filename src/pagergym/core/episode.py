"""The one episode loop."""

from __future__ import annotations

import copy
import logging
import threading
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, Literal

from pagergym.core import grading
from pagergym.core.base_episode import BaseEpisode, Observations, RawAction
from pagergym.core.dispatch import Dispatcher
from pagergym.core.environment import Family, Task
from pagergym.core.errors import (
    EpisodeError,
    InfrastructureError,
    InputError,
    require_known,
)
from pagergym.core.messages import Action, Grade, Observation
from pagergym.core.panels import Panel
from pagergym.core.text import clip, valid_unicode
from pagergym.core.threads import in_thread
from pagergym.core.tools import Result
from pagergym.core.world import Usage, World

RewardMode = Literal["outcome", "shaped"]

_log = logging.getLogger(__name__)
_OUT_OF_ORDER = {
    "new": "Call reset() before the first step.",
    "live": "This episode has been reset already. Make a new one to play the task again.",
    "over": "This episode is over. Make a new one to play the task again.",
    "closed": "This episode is closed.",
}


class Episode(BaseEpisode):
    """One play of one task. `pagergym.make` builds it."""

    def __init__(
        self,
        task: Task[Family],
        world: World,
        *,
        version: int = 1,
        reward_mode: RewardMode = "outcome",
        reward_fn: grading.RewardFn | None = None,
        overrides: Mapping[str, Any] | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        self.id = uuid.uuid4().hex
        self.task = task
        self.version = version
        self.roles = world.roles
        self.world = world
        """The task's truth, for scripted policies and the audit. Keep it away from agents."""
        self._overrides = dict(overrides or {})
        # Only `train` gives feedback on the way, so that the other splits cannot be mined.
        self._shaped = reward_mode == "shaped" and task.id.split == "train"
        self._reward_fn = reward_fn
        self._weights = weights
        self._dispatcher = Dispatcher(world)
        self._phase = "new"
        self._steps = 0
        self._grade: Grade | None = None
        self._paid = dict.fromkeys(world.roles, 0.0)
        self._offered: dict[str, object] = {}
        self._lock = threading.RLock()

    @property
    def reward_mode(self) -> RewardMode:
        """The mode in force, which is `outcome` on every split but `train`."""
        return "shaped" if self._shaped else "outcome"

    @property
    def overrides(self) -> dict[str, Any]:
        """Every choice that departs from the task's defaults, as plain data."""
        return copy.deepcopy(self._overrides)

    @property
    def done(self) -> bool:
        """Whether it has a grade."""
        return self._grade is not None

    @property
    def grade(self) -> Grade | None:
        """The grade as the agent sees it. Off `train`, its checks give no reasons."""
        grade = self.full_grade
        return grade.without_reasons() if grade and self.task.id.split != "train" else grade

    @property
    def full_grade(self) -> Grade | None:
        """The grade with every reason, for whoever reads the run. Keep it away from agents."""
        return self._grade and self._grade.model_copy(deep=True)

    @property
    def usage(self) -> Usage:
        """What the agent has spent so far."""
        dispatcher = self._dispatcher
        repeats = {role: loop.repeats for role, loop in dispatcher.loops.items()}
        return Usage(
            self._steps, self.world.max_steps, dispatcher.spent, dispatcher.invalid_calls, repeats
        )

    @property
    def budget_left(self) -> int:
        """Steps, or units of cost where the environment prices its tools."""
        if self.world.budget is None:
            return self.world.max_steps - self._steps
        return max(0, self.world.budget - self._dispatcher.spent)

    def reset_multi(self) -> Observations:
        """Start the task, and return what each role sees."""
        with self._during("new"):
            self._phase = "live"
            try:
                self.world.start()
                return {role: self._brief(role) for role in self.roles}
            except InputError:
                self._phase = "over"
                raise
            except Exception as error:
                return self._fail(error)

    def step_multi(self, actions: Mapping[str, RawAction]) -> Observations:
        """Play one round, and return an observation for every played role."""
        return self._step(actions, None)

    def finish_multi(self) -> Observations:
        """As `finish`, with an observation for every played role."""
        with self._during("live"):
            return self._conclude({}, truncated=True)

    def abandon(self, reason: str) -> Observations:
        """End the episode unscored, for a failure that is not the agent's."""
        with self._during("live"):
            return self._fail(InfrastructureError(reason))

    async def astep_multi(self, actions: Mapping[str, RawAction]) -> Observations:
        """As `step_multi`. Cancelling it interrupts the tools, and the step still counts."""
        cancelled = threading.Event()
        return await in_thread(
            lambda: self._step(actions, cancelled), lambda: self._dispatcher.cancel(cancelled)
        )

    def interrupt(self) -> None:
        """From any thread, stop the tool call that is running, if there is one."""
        self._dispatcher.interrupt()

    def snapshot(self) -> dict[str, Any]:
        """A copy of the world's state. It holds what the agent must not see."""
        with self._during("live", "over"):
            return copy.deepcopy(self.world.snapshot())

    def panels(self) -> list[Panel]:
        """Views of the finished episode for a person. An unscored one has none."""
        with self._during("over"):
            return list(self.world.panels()) if self._grade and not self._grade.unscored else []

    def close(self) -> None:
        """Free the sandbox. It may be called twice, and from any thread."""
        self._dispatcher.close()
        with self._lock:
            if self._phase != "closed":
                self._phase = "closed"
                self.world.close()

    @contextmanager
    def _during(self, *phases: str) -> Iterator[None]:
        with self._lock:
            if self._phase not in phases:
                if self._phase == "live" and "new" not in phases:
                    raise EpisodeError("This episode is not over yet.")
                raise EpisodeError(_OUT_OF_ORDER[self._phase])
            yield

    def _step(
        self, actions: Mapping[str, RawAction], cancelled: threading.Event | None
    ) -> Observations:
        with self._during("live"):
            for role in actions:
                require_known("role", str(role), self.roles)
            self._steps += 1
            try:
                results = self._play_round(actions, cancelled)
                if not self.world.finished and not self._out_of_budget():
                    return {role: self._progress(role, results[role]) for role in self.roles}
            except Exception as error:
                return self._fail(error)
            return self._conclude(results, truncated=not self.world.finished)

    def _out_of_budget(self) -> bool:
        return self._steps >= self.world.max_steps or self.budget_left <= 0

    def _play_round(
        self, actions: Mapping[str, RawAction], cancelled: threading.Event | None
    ) -> dict[str, Result]:
        world = self.world
        results = {
            role: self._dispatcher.dispatch(role, Action.parse(actions[role]), cancelled)
            for role in world.turn_order([role for role in self.roles if role in actions])
        }
        world.end_round()
        return {role: world.observe(role, results.get(role)) for role in self.roles}

    def _brief(self, role: str) -> Observation:
        briefing = self.world.briefing(role)
        result = Result(briefing.text, data=briefing.data)
        return self._observation(role, result, system=briefing.system, **self._new_tools(role))

    def _progress(self, role: str, result: Result) -> Observation:
        reward = self._pay(role, self.world.potential(role)) if self._shaped else 0.0
        return self._observation(role, result, reward=reward, **self._new_tools(role))

    def _conclude(self, results: Mapping[str, Result], *, truncated: bool) -> Observations:
        try:
            verdict = self.world.grade(self.usage)
        except Exception as error:
            return self._fail(error)
        grade = self._grade = grading.settle(verdict, self.usage, self._weights)
        self._phase = "over"
        if self._reward_fn:
            grade = self._grade = grading.apply_reward_fn(grade, self._reward_fn, self.roles)
        closing = f"{grading.summary_line(grade)}\n{verdict.debrief}".strip()
        observations = {}
        for role in self.roles:
            last = results.get(role, Result(""))
            observations[role] = self._observation(
                role,
                Result(f"{last.text}\n\n{closing}".strip(), last.ok, last.data),
                reward=self._pay(role, grade.by_role[role]),
                done=True,
                truncated=truncated,
                grade=self.grade,
            )
        return observations

    def _fail(self, error: Exception) -> Observations:
        reason = str(error)
        if not isinstance(error, InfrastructureError):
            _log.error("A bug in pagergym ended an episode of %s", self.task.name, exc_info=error)
            reason = f"a bug in pagergym ({type(error).__name__}); its traceback is in the log"
        self._grade = Grade(reward=None, unscored=valid_unicode(reason))
        self._phase = "over"
        result = Result(grading.summary_line(self._grade), ok=False)
        return {
            role: self._observation(role, result, reward=None, done=True, grade=self.grade)
            for role in self.roles
        }

    def _pay(self, role: str, total: float) -> float:
        owed, self._paid[role] = total - self._paid[role], total
        return owed

    def _new_tools(self, role: str) -> dict[str, Any]:
        tools = self.world.tools(role)
        offered = [(tool.name, tool.args) for tool in tools]
        if offered == self._offered.get(role):
            return {}
        self._offered[role] = offered
        return {"tools": [tool.spec for tool in tools]}

    def _observation(self, role: str, result: Result, **fields: Any) -> Observation:
        text = clip(result.text, self.world.max_output) if self._steps else result.text
        return Observation(
            episode_id=self.id,
            step=self._steps,
            role=role,
            text=valid_unicode(text),
            ok=result.ok,
            budget_left=self.budget_left,
            data=_detached(result.data),
            **fields,
        )


def _detached(data: Any) -> Any:
    """A copy of plain data that shares nothing with the world."""
    if isinstance(data, dict):
        return {_detached(key): _detached(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_detached(value) for value in data]
    return valid_unicode(data) if isinstance(data, str) else data
