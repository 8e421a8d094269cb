"""Hand tasks to agents that call us, and keep their episodes as a run does."""

from __future__ import annotations

import os
import queue
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any, cast

from pagergym.adapters.mcp.journal import Journal
from pagergym.adapters.solo import make_solo
from pagergym.agents.factory import AgentFactory
from pagergym.core.errors import EpisodeError, InfrastructureError, PagergymError
from pagergym.core.messages import Action, Observation, ToolSpec
from pagergym.core.policy import Agent
from pagergym.core.rollout import Playable, Step
from pagergym.envs.registry import recordable
from pagergym.runs.ledger import LedgerWriter
from pagergym.runs.records import EpisodeRecord
from pagergym.runs.venue import Job, Venue
from pagergym.runs.workers import Stop, Stopped


@dataclass
class _Caller(AgentFactory):
    """An agent whose actions arrive from outside."""

    name: str
    actions: queue.SimpleQueue[Action | None]

    def create(self, episode: Playable, role: str) -> Agent:
        return self

    def act(self, observation: Observation) -> Action | None:
        return self.actions.get()


class TaskQueue:
    """With a folder, each task is offered until the run has a score for it. Without, they cycle.

    An episode that was in play when this process was killed is played again from its journal, and
    graded as it then stands.
    """

    def __init__(
        self,
        tasks: Sequence[str],
        *,
        agent: str = "mcp",
        overrides: Mapping[str, Any] | None = None,
        folder: str | os.PathLike[str] | None = None,
        on_episode: Callable[[EpisodeRecord], object] = lambda record: None,
    ) -> None:
        chosen = dict(overrides or {})
        infos = [Venue().describe(task) for task in tasks]
        for info in {info.env: info for info in infos}.values():
            make_solo(info.task, None, chosen).close()
        self._on_episode = on_episode
        self._episodes: set[ServedEpisode] = set()
        self._writer: LedgerWriter | None = None
        if folder is not None:
            with ExitStack() as opened:
                self._writer = opened.enter_context(LedgerWriter(folder))
                self._writer.declare(
                    agents={agent: {}},
                    versions={name: at for info in infos for name, at in info.versions().items()},
                    overrides=cast(dict[str, Any], recordable(chosen)),
                )
                unscored = self._writer.plan({(info.task, agent, 0) for info in infos})
                opened.pop_all()
            infos = [info for info in infos if (info.task, agent, 0) in unscored]
        nobody = _Caller(agent, queue.SimpleQueue())
        self.waiting: deque[Job] = deque()
        self._left: list[tuple[Job, list[Action]]] = []
        for job in (Job(info, nobody, overrides=chosen) for info in infos):
            journal = self.journal(job)
            if (calls := journal.read() if journal else None) is None:
                self.waiting.append(job)
            else:
                self._left.append((job, calls))
        # In the background, since a client gives its server only seconds to start.
        self._replaying = threading.Thread(target=self._replay, name="replay", daemon=True)
        self._replaying.start()

    def journal(self, job: Job) -> Journal | None:
        """Where a run keeps this episode's calls while it is in play."""
        return Journal(self._writer.folder, job.info.task, job.agent.name) if self._writer else None

    def take(self) -> ServedEpisode:
        """Start the next task."""
        if not self.waiting:
            raise EpisodeError("Nobody is being paged: every task has a score or is being played.")
        job = self.waiting.popleft()
        if self._writer is None:
            self.waiting.append(job)
        episode = ServedEpisode(job, self)
        self._episodes.add(episode)
        return episode

    def keep(self, record: EpisodeRecord) -> None:
        """Record a finished episode."""
        if self._writer:
            self._writer.add(record)
        self._on_episode(record)

    def offer_again(self, episode: ServedEpisode) -> None:
        """A task that failed goes last, so that it cannot hold up the others."""
        if self._writer:
            (self.waiting.append if episode.begun else self.waiting.appendleft)(episode.job)

    def forget(self, episode: ServedEpisode) -> None:
        """Its thread has ended."""
        self._episodes.discard(episode)

    def close(self) -> None:
        """Grade the episodes in play as they stand. Their clients may have died long ago."""
        self._replaying.join()
        for episode in list(self._episodes):
            episode.leave()
        for episode in list(self._episodes):
            episode.wait()
        if self._writer:
            self._writer.close()

    def _replay(self) -> None:
        for job, calls in self._left:
            episode = ServedEpisode(job, self)
            with suppress(PagergymError):  # it has ended, or it is offered again
                episode.first()
                episode.begin()
                for action in [*calls, None]:
                    episode.play(action)


class ServedEpisode:
    """One episode, played by a thread that waits for the caller's actions. Its methods block."""

    def __init__(self, job: Job, task_queue: TaskQueue) -> None:
        self.job = job
        self.begun = False
        """Whether the agent has seen the task. A client that only lists tools has not."""
        self.tools: list[ToolSpec] = []
        self._task_queue = task_queue
        self._actions: queue.SimpleQueue[Action | None] = queue.SimpleQueue()
        self._seen: queue.SimpleQueue[Observation | Exception] = queue.SimpleQueue()
        self._first: Observation | None = None
        self._over = self._dropped = False
        self._journal = task_queue.journal(job)
        self._stop = Stop()
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._play, name="episode", daemon=True)

    def first(self) -> Observation:
        """Start the episode, if that has not been done, and return its briefing."""
        with self._lock:
            if self._first is None and not self._over:
                self._thread.start()
                self._first = self._next()
            if self._first is None:
                raise EpisodeError("The episode could not start.")
            return self._first

    def begin(self) -> None:
        """The agent is about to see the task, and so cannot have it again."""
        if self._journal and not self.begun:
            self._journal.write()
        self.begun = True

    def step(self, action: Action | None) -> Observation:
        """None ends the episode."""
        if self._journal and not self._over:
            self._journal.write(action)
        return self.play(action)

    def play(self, action: Action | None) -> Observation:
        """As `step`, for a call that the journal holds already."""
        self.first()
        with self._lock:
            if self._over:
                raise EpisodeError("This episode is over. There is nothing more to do.")
            self._actions.put(action)
            return self._next()

    def leave(self) -> None:
        """Have the episode graded as it stands, if it was begun. This one does not block."""
        if self.begun:
            self._actions.put(None)
        elif not self._dropped:
            self._dropped = True
            self._task_queue.offer_again(self)
            threading.Thread(target=self._drop, daemon=True).start()

    def wait(self) -> None:
        """Until the episode is recorded or dropped."""
        if self._thread.ident is not None:
            self._thread.join()

    def _drop(self) -> None:
        self._stop.request()
        self._actions.put(None)

    def _next(self) -> Observation:
        seen = self._seen.get()
        if isinstance(seen, Exception) or seen.done:
            self._over = True
            self.wait()  # the record is safe before the agent hears its grade
        if isinstance(seen, Exception):
            raise seen
        if seen.tools is not None:
            self.tools = seen.tools
        return seen

    def _watch(self, step: Step) -> None:
        self.begun |= step.observation.done
        self._seen.put(step.observation)

    def _play(self) -> None:
        job = replace(self.job, agent=_Caller(self.job.agent.name, self._actions))
        try:
            with Venue().play(job, self._stop, self._watch) as record:
                self._task_queue.keep(record)
                if self._journal:
                    self._journal.remove()
                if record.grade.unscored:
                    self._task_queue.offer_again(self)
        except Stopped:
            self._seen.put(InfrastructureError("The episode is unscored: the server has stopped."))
        except Exception as error:
            self.begun = True
            if self._journal:
                self._journal.remove()
            self._task_queue.offer_again(self)
            self._seen.put(error)
        finally:
            self._task_queue.forget(self)
