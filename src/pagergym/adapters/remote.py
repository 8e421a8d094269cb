"""Run a `Run`'s episodes on a server, while its agents and its ledger stay here."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pagergym.adapters.client import TRIES, Client
from pagergym.agents.factory import AgentFactory, ScriptedAgents
from pagergym.core.errors import InfrastructureError
from pagergym.core.rollout import Playable, Step
from pagergym.runs.records import EpisodeRecord, TaskInfo
from pagergym.runs.venue import Job, Venue
from pagergym.runs.workers import Stop


@dataclass
class _ServerPolicy(ScriptedAgents):
    def check(self, task: str) -> None:
        """Only the server knows its tasks' policies. It refuses the first episode."""


class RemoteVenue(Venue):
    """`panels` asks for each episode's panels, which take the server time to draw."""

    def __init__(self, client: Client, *, panels: bool = False) -> None:
        self._client = client
        self._panels = panels
        self._selected: dict[str, TaskInfo] = {}
        self._describe = lru_cache(maxsize=4096)(client.describe)  # training draws without end
        self._first_seen: dict[str, TaskInfo] = {}
        """By environment. Its version is the one that the server must keep to."""
        self._packages: dict[str, dict[str, str]] = {}
        self._latest = threading.local()

    def select(
        self,
        selectors: Sequence[str],
        *,
        tiers: Sequence[str] | None = None,
        split: str | None = None,
        limit: int | None = None,
    ) -> list[str]:
        """As `runs.selection.select`, among the server's tasks."""
        infos = self._client.tasks(selectors, tiers=tiers, split=split, limit=limit)
        self._selected.update({info.task: info for info in infos})
        return [info.task for info in infos]

    def agent_for(self, agent: AgentFactory) -> AgentFactory:
        """The agent to give the run. A scripted policy needs the world, so the server plays it."""
        return _ServerPolicy(agent.name) if isinstance(agent, ScriptedAgents) else agent

    def describe(self, task: str) -> TaskInfo:
        info = self._selected.get(task) or self._describe(task)
        self._first_seen.setdefault(info.env, info)
        return info

    def open(self, task: str, overrides: Mapping[str, Any]) -> Playable:
        info = self.describe(task)
        episode = self._latest.episode = self._client.make(task, panels=self._panels, **overrides)
        same = episode.fingerprint in (None, info.fingerprint)
        if episode.version != self._first_seen[info.env].version or not same:
            episode.close()
            raise InfrastructureError(
                f"a server has another version of {task}, or another held-out secret"
            )
        return episode

    def prefetch(self, task: str, copies: int = 1) -> None:
        self._client.prefetch(task, copies)

    def packages(self, env: str) -> dict[str, str]:
        if env not in self._packages:
            try:
                self._packages[env] = self._client.packages(self._first_seen[env].task)
            except InfrastructureError:
                return {}  # the episode's grade is worth keeping without them
        return self._packages[env]

    @contextmanager
    def play(
        self, job: Job, stop: Stop | None = None, watch: Callable[[Step], object] | None = None
    ) -> Iterator[EpisodeRecord]:
        if isinstance(job.agent, ScriptedAgents):
            record = self._client.script(job.info.task, job.agent.name, **job.overrides)
            if stop:
                stop.check()
            yield record.model_copy(update={"repeat": job.repeat})
        else:
            yield self._play_here(job, stop, watch)

    def _play_here(
        self, job: Job, stop: Stop | None, watch: Callable[[Step], object] | None
    ) -> EpisodeRecord:
        """An episode that loses its server starts again, under the id that readers have seen."""
        ids: list[str] = []

        def show(step: Step) -> None:
            ids[:] = ids or [step.observation.episode_id]
            if watch:
                seen = step.observation.model_copy(update={"episode_id": ids[0]})
                watch(Step(action=step.action, observation=seen))

        for _ in range(TRIES):
            with super().play(job, stop, show) as record:
                if not self._latest.episode.lost:
                    break
        return record.model_copy(update={"id": ids[0]})
