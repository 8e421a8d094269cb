"""Where episodes run. `Venue` runs them in this process, and a subclass can run them elsewhere."""

from __future__ import annotations

import hashlib
import logging
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import TypeAdapter

from pagergym.agents.factory import AgentFactory, ClosingAgent
from pagergym.agents.meter import TOKEN_KINDS, Meter, Spend, spend_of
from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Grade
from pagergym.core.panels import Panel
from pagergym.core.policy import Agent
from pagergym.core.rollout import Playable, Step, rollout
from pagergym.core.tasks import heldout_secret
from pagergym.core.text import valid_unicode
from pagergym.envs import registry
from pagergym.runs.failures import ending
from pagergym.runs.records import EpisodeRecord, TaskInfo
from pagergym.runs.workers import Stop

_log = logging.getLogger(__name__)
_PANELS = TypeAdapter(list[Panel])


@dataclass(frozen=True)
class Job:
    """One episode to play. It can be pickled if its agent and overrides can."""

    info: TaskInfo
    agent: AgentFactory
    repeat: int = 0
    overrides: Mapping[str, Any] = field(default_factory=dict)

    def record(self, **fields: Any) -> EpisodeRecord:
        """A record of this job's task, agent and repeat, with these other fields."""
        return EpisodeRecord(**dict(self.info), agent=self.agent.name, repeat=self.repeat, **fields)

    def unscored(self, reason: str) -> EpisodeRecord:
        """The record of an episode that could not be played at all."""
        grade = Grade(reward=None, unscored=valid_unicode(reason))
        return self.record(id=uuid.uuid4().hex, grade=grade, started_at=time.time())


class Venue:
    """To keep the agents here and run the episodes elsewhere, override all but `play`.

    To run both elsewhere, override `play` and `prefetch`. Threads call them at the same time.
    """

    def describe(self, task: str) -> TaskInfo:
        """The task's family, version and fingerprint, without starting it."""
        found = registry.resolve(task)
        fixed_by = found.contents()
        if found.id.split == "heldout":
            fixed_by += b"fingerprint\0" + heldout_secret().encode(errors="surrogateescape")
        return TaskInfo(
            task=found.name,
            env=found.id.env,
            family=found.id.family,
            tier=found.id.tier,
            split=found.id.split,
            reserved=found.family.reserved,
            severity=found.family.severity,
            version=registry.environment(found.id.env).version,
            fingerprint=hashlib.sha256(fixed_by).hexdigest()[:8] if fixed_by else None,
        )

    def open(self, task: str, overrides: Mapping[str, Any]) -> Playable:
        """An episode that has not been reset. Bad overrides raise `InputError`."""
        return registry.make(task, **overrides)

    def prefetch(self, task: str, copies: int = 1) -> None:
        """`copies` episodes of it are waiting, those that were announced earlier included."""
        registry.prefetch(task, copies)

    def packages(self, env: str) -> dict[str, str]:
        """The versions in the sandbox's image, if the environment uses it."""
        if not registry.environment(env).needs:
            return {}
        from pagergym.sandbox.layers import package_versions

        return package_versions()

    @contextmanager
    def play(
        self, job: Job, stop: Stop | None = None, watch: Callable[[Step], object] | None = None
    ) -> Iterator[EpisodeRecord]:
        """Play a job. The record comes before the episode closes, so that it is saved sooner.

        `InfrastructureError` leaves the episode unscored. Any other error ends the run.
        """
        stop = stop or Stop()
        started_at, started = time.time(), time.perf_counter()
        if registry.is_scenario_path(job.info.task):  # the file may have been edited by now
            job = replace(job, info=self.describe(job.info.task))
        episode = self.open(job.info.task, job.overrides)
        with stop.closing(episode.close), ExitStack() as held:

            def create(role: str) -> Agent:
                agent = job.agent.create(episode, role)
                if isinstance(agent, ClosingAgent):
                    held.enter_context(stop.closing(agent.close))
                return agent

            played = rollout(episode, create, watch, stop.check)
            seconds = time.perf_counter() - started
            agents = {id(agent): agent for agent in played.agents.values()}.values()
            notes = [n for each in agents if isinstance(each, ClosingAgent) for n in each.finish()]
            record = job.record(
                id=played.opening[0].episode_id,
                grade=played.grade,
                overrides=episode.overrides,
                step_count=played.steps[-1].observation.step if played.steps else 0,
                started_at=started_at,
                seconds=seconds,
                **_metered(agents),
                ending=ending(played.steps),
                error=played.error,
                opening=played.opening,
                steps=played.steps,
                panels=[*panels_of(episode, stop), *notes],
                packages=self.packages(job.info.env),
            )
            stop.check()
            yield record


def _metered(agents: Iterable[Agent]) -> dict[str, Any]:
    """The fields of a record that say what its agents spent."""
    spend, events, tool_calls = Spend(), Counter[str](), None
    for agent in agents:
        spend += spend_of(agent)
        if isinstance(meter := getattr(agent, "meter", None), Meter):
            events += meter.events
            tool_calls = meter.tool_calls or tool_calls
    spent = {name: getattr(spend, name) for name in (*TOKEN_KINDS, "cost")}
    return {**spent, "events": dict(events), "tool_calls": tool_calls}


def panels_of(episode: Playable, stop: Stop) -> list[Panel]:
    """The episode's panels, or none if they fail: a grade is worth keeping without them."""
    try:
        panels = list(episode.panels())
        _PANELS.dump_json(panels)  # fails on text that is not valid Unicode
        return panels
    except Exception as error:
        stop.check()
        bug = not isinstance(error, InfrastructureError)
        _log.warning("An episode goes without its panels: %s", error, exc_info=bug)
        return []
