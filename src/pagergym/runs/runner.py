"""Play agents on tasks, and keep every episode in a ledger."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from typing import Any, Self, cast

from pagergym.agents.factory import AgentFactory, load_agent
from pagergym.agents.meter import CostCap, spend_of
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.rollout import Step
from pagergym.envs.registry import recordable
from pagergym.runs.ledger import Ledger, LedgerWriter, refuse_mixing
from pagergym.runs.records import EpisodeRecord, TaskInfo
from pagergym.runs.venue import Job, Venue
from pagergym.runs.workers import Stop, in_parallel

MAX_REPEATS = 1000
MAX_UNSCORED = 10
"""After this many unscored episodes running, an agent's others in that environment are put off."""

_NOT_TRIED = "not tried, because so many before it failed"

Agents = Iterable[str | AgentFactory]


class Run:
    """Every agent on every task. What the folder has a score for is not played again.

    Once the folder's episodes have cost `max_cost` dollars, no model is called again. Episodes in
    play end unscored, the rest are left for a resume, and `capped` says so.
    """

    def __init__(
        self,
        tasks: Iterable[str],
        agents: Agents,
        folder: str | os.PathLike[str],
        *,
        repeats: int = 1,
        overrides: Mapping[str, Any] | None = None,
        venue: Venue | None = None,
        max_cost: float | None = None,
    ) -> None:
        check_repeats(repeats)
        self._cap = None if max_cost is None else CostCap(max_cost)
        self.capped: str | None = None
        self._venue = venue or Venue()
        self._stop = Stop()
        self._failures: dict[tuple[str, str], list[str]] = {}
        self._max_unscored = MAX_UNSCORED
        chosen = dict(overrides or {})
        players = _load(agents)
        infos = list({info.task: info for info in map(self._venue.describe, tasks)}.values())
        self._check(infos, players, chosen)
        jobs = {
            (info.task, agent.name, repeat): Job(info, agent, repeat, chosen)
            for info in infos
            for repeat in range(repeats)
            for agent in players
        }
        with ExitStack() as opened:
            self._writer = opened.enter_context(LedgerWriter(folder))
            self._writer.declare(
                agents={agent.name: agent.settings() for agent in players},
                versions={name: value for info in infos for name, value in info.versions().items()},
                overrides=cast(dict[str, Any], recordable(chosen)),
            )
            unscored = self._writer.plan(set(jobs))
            self.ledger = Ledger(folder)
            opened.pop_all()
        if self._cap:
            self._cap.charge(sum(cell.cost or 0 for cell in self.ledger.totals()))
        self.total = len(jobs)
        self.pending = [job for key, job in jobs.items() if key in unscored]
        # Tasks that always fail would otherwise make every resume skip the others.
        failed = {
            episode.task
            for episode in self.ledger.episodes(unscored=True)
            if not str(episode.grade.unscored).startswith(_NOT_TRIED)
        }
        self.pending.sort(key=lambda job: job.info.task in failed)

    def play(
        self, jobs: int = 1, on_episode: Callable[[EpisodeRecord], object] = lambda record: None
    ) -> None:
        """Play what is pending, `jobs` at a time. `on_episode` is called in this thread."""
        if jobs < 1:
            raise InputError(f"jobs must be 1 or more, not {jobs}.")
        self._max_unscored = max(MAX_UNSCORED, 2 * jobs)
        pending, self.pending = self.pending, []
        records = in_parallel(
            pending,
            self._play_within_cap,
            jobs=jobs,
            stop=self._stop,
            prefetch=self._prefetch,
            idle=self._writer.publish,
        )
        with closing(records):
            for record in filter(None, records):
                on_episode(record)

    def stop(self) -> None:
        """From any thread: drop the episodes in play, and make `play` return."""
        self._stop.request()

    def close(self) -> None:
        """Let another run write to the folder."""
        self._writer.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check(
        self, infos: Sequence[TaskInfo], agents: Sequence[AgentFactory], overrides: dict[str, Any]
    ) -> None:
        """Find mistakes before the folder is touched."""
        if not infos:
            raise InputError("There is no task to play.")
        for info in {(info.env, info.family, info.tier): info for info in infos}.values():
            for agent in agents:
                agent.check(info.task)
            if overrides:
                with suppress(InfrastructureError):  # the episodes will report it
                    self._venue.open(info.task, overrides).close()

    def _reason_to_skip(self, job: Job) -> str | None:
        reasons = self._failures.get((job.agent.name, job.info.env), [])
        return reasons[-1] if len(reasons) >= self._max_unscored else None

    def _prefetch(self, waiting: Sequence[Job]) -> None:
        if not self._reason_to_skip(waiting[-1]) and not self.capped:
            tasks = [job.info.task for job in waiting if not self._reason_to_skip(job)]
            self._venue.prefetch(waiting[-1].info.task, tasks.count(waiting[-1].info.task))

    def _play_within_cap(self, job: Job) -> EpisodeRecord | None:
        if self._cap is None:
            return self._play(job)
        if reason := self._cap.reached():
            self.capped = reason
            return None
        with self._cap.episode() as recorded:
            record = self._play(job)
            recorded.append(spend_of(record))
        if record.grade.unscored:
            self.capped = self._cap.reached()
        return record

    def _play(self, job: Job) -> EpisodeRecord:
        if reason := self._reason_to_skip(job):
            record = job.unscored(f"{_NOT_TRIED}: {reason}")
            self._writer.add(record)
            return record
        begun: dict[str, str] = {}

        def watch(step: Step) -> None:
            begun["id"] = step.observation.episode_id
            self._writer.watch(job.info.task, job.agent.name, step)

        with ExitStack() as playing:
            try:
                record = playing.enter_context(self._venue.play(job, self._stop, watch))
            except InfrastructureError as error:
                self._stop.check()
                # Under the id that readers have seen, so that it stops showing as live.
                record = job.unscored(str(error)).model_copy(update=begun)
            refuse_mixing(job.info.versions(), record.versions(), "A task changed during this run")
            self._writer.add(record)
        key = job.agent.name, job.info.env
        if record.grade.unscored is None:
            self._failures[key] = []
        else:
            self._failures.setdefault(key, []).append(record.grade.unscored)
        return record


def evaluate(
    tasks: Iterable[str],
    agents: Agents,
    folder: str | os.PathLike[str],
    *,
    repeats: int = 1,
    jobs: int = 1,
    max_cost: float | None = None,
    **overrides: Any,
) -> Ledger:
    """Play a run to its end. `overrides` go to `make`."""
    with Run(tasks, agents, folder, repeats=repeats, overrides=overrides, max_cost=max_cost) as run:
        run.play(jobs)
    return run.ledger


def check_repeats(repeats: int) -> None:
    """Raise `InputError` unless a run can play each task this many times."""
    if not 1 <= repeats <= MAX_REPEATS:
        raise InputError(f"Repeats must be from 1 to {MAX_REPEATS}, not {repeats}.")


def _load(agents: Agents) -> list[AgentFactory]:
    loaded = [load_agent(agent) if isinstance(agent, str) else agent for agent in agents]
    names = [agent.name for agent in loaded]
    if not names:
        raise InputError("There is no agent to play.")
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"The agent {name} is given twice. To play it twice, use repeats.")
    return loaded
