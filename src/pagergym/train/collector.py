"""Play batches of training episodes in any environment, here or on a server."""

from __future__ import annotations

import logging
import queue
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from pagergym.adapters.chat_format import ChatFormat
from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Grade
from pagergym.core.rollout import rollout
from pagergym.runs.draws import TaskDraws
from pagergym.runs.venue import Venue
from pagergym.runs.workers import Stop, Stopped
from pagergym.train import processes
from pagergym.train.player import Player
from pagergym.train.sampling import Request, Sample, Sampler
from pagergym.train.tasks import refuse_unless_train
from pagergym.train.trajectory import Trajectory

# A batch waits this long for stragglers. An episode may be queued for a sandbox that another
# holds, so waiting for all of them could last for ever.
_PATIENCE_SECONDS = 1.0
_POLL_SECONDS = 0.02
_PAUSES = (5, 30, 120, 300, 600)

_log = logging.getLogger(__name__)


@dataclass
class Collector:
    """Draws tasks, plays them with a sampler, and keeps every token."""

    draws: TaskDraws
    format: ChatFormat
    venue: Venue = field(default_factory=Venue)
    options: Mapping[str, Any] = field(default_factory=dict)
    """Keyword arguments for `pagergym.make`."""
    max_tokens: int = 1024
    max_length: int = 16_384
    jobs: int = 32
    seed: int = 0
    batches: int = 0

    def collect(self, sampler: Sampler, groups: int, group_size: int) -> list[list[Trajectory]]:
        """Draw `groups` tasks, play each `group_size` times, and tell the curriculum."""
        # A run that has worked waits out an outage. One that never has is told at once.
        for pause in _PAUSES if self.batches else (0, 0):
            try:
                return self._scored_groups(sampler, groups, group_size)
            except InfrastructureError as error:
                _log.warning("%s. Trying again in %d s.", str(error).rstrip("."), pause)
                time.sleep(pause)
        return self._scored_groups(sampler, groups, group_size)

    def play(self, sampler: Sampler, tasks: Sequence[str]) -> list[Trajectory]:
        """Play each task once. Several processes each play a part, and each gets them all."""
        self.batches += 1
        numbers = processes.share(range(len(tasks)))
        return processes.gather(lambda: self._play_part(sampler, {n: tasks[n] for n in numbers}))

    def state(self) -> dict[str, Any]:
        """Where the draws stand, as JSON data for a checkpoint."""
        return {"batches": self.batches, "draws": self.draws.state()}

    def restore(self, state: Mapping[str, Any]) -> None:
        """Take up what `state` gave."""
        self.batches = state["batches"]
        self.draws.restore(state["draws"])

    def _play_part(self, sampler: Sampler, tasks: Mapping[int, str]) -> list[Trajectory]:
        """Episodes run in threads, and this one samples for whichever are waiting."""
        trajectories = {number: self._blank(task) for number, task in tasks.items()}
        waiting = list(tasks.values())[self.jobs :]  # the others start at once
        for task, copies in Counter(waiting).items():
            with suppress(InfrastructureError):  # the episode itself will report it
                self.venue.prefetch(task, copies)
        stop = Stop()
        line = _Line(stop)
        with ThreadPoolExecutor(self.jobs, "episode") as pool:
            try:
                episodes = [
                    pool.submit(self._play_one, trajectory, number, line, stop)
                    for number, trajectory in trajectories.items()
                ]
                line.serve(sampler, episodes, self.jobs)
            finally:
                stop.request()
        return list(trajectories.values())

    def _scored_groups(self, sampler: Sampler, count: int, size: int) -> list[list[Trajectory]]:
        tasks = [self.draws.draw() for _ in range(count)]
        played = self.play(sampler, [task for task in tasks for _ in range(size)])
        if all(trajectory.reward is None for trajectory in played):
            raise InfrastructureError(
                f"No episode of a batch had a score: {played[0].grade.unscored}"
            )
        groups = [played[n : n + size] for n in range(0, len(played), size)]
        for group in groups:  # once, or a task or two would fill the curriculum's window
            rewards = [each.reward for each in group if each.reward is not None]
            self.draws.record(group[0].task, fmean(rewards) if rewards else None)
        return groups

    def _blank(self, task: str) -> Trajectory:
        refuse_unless_train(task)
        info = self.venue.describe(task)
        return Trajectory(task, f"{info.env}/{info.family}")

    def _play_one(self, trajectory: Trajectory, number: int, line: _Line, stop: Stop) -> None:
        stop.check()
        seed = f"{self.seed}/{self.batches}"
        player = Player(
            trajectory, self.format, line.ask, seed, number, self.max_tokens, self.max_length
        )
        try:
            episode = self.venue.open(trajectory.task, self.options)
            with stop.closing(episode.close):
                played = rollout(episode, lambda role: player, player.watch)
        except InfrastructureError as error:
            trajectory.grade = Grade(reward=None, unscored=str(error))
            return
        if played.error:  # the player is our code, so its crash says nothing about the model
            raise InfrastructureError(f"Cannot turn {trajectory.task} into tokens: {played.error}")
        trajectory.grade = played.grade


class _Line:
    """Where episodes wait for the model."""

    def __init__(self, stop: Stop) -> None:
        self._stop = stop
        self._waiting: queue.SimpleQueue[tuple[Request, Future[Sample]]] = queue.SimpleQueue()

    def ask(self, request: Request) -> Sample:
        reply: Future[Sample] = Future()
        self._waiting.put((request, reply))
        while not self._stop.requested:
            with suppress(TimeoutError):
                return reply.result(timeout=0.5)
        raise Stopped("The batch was stopped.")

    def serve(self, sampler: Sampler, episodes: Sequence[Future[None]], jobs: int) -> None:
        batch = []
        quiet = 0.0
        while episodes:
            try:
                batch.append(self._waiting.get(timeout=_POLL_SECONDS))
            except queue.Empty:
                quiet += _POLL_SECONDS if batch else 0
            episodes = [episode for episode in episodes if not _ended(episode)]
            if batch and (len(batch) >= min(jobs, len(episodes)) or quiet >= _PATIENCE_SECONDS):
                batch.sort(key=lambda entry: entry[0].seed)
                samples = sampler.sample([request for request, _ in batch])
                for (_, reply), sample in zip(batch, samples, strict=True):
                    reply.set_result(sample)
                batch, quiet = [], 0.0


def _ended(episode: Future[None]) -> bool:
    """An episode's error is raised here, in the caller's thread."""
    if not episode.done():
        return False
    episode.result()
    return True
