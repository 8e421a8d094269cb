"""The parts that plug pagergym into any `GRPOTrainer`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from datasets import Dataset

from pagergym.adapters.chat_format import ChatFormat
from pagergym.core.errors import InputError
from pagergym.train import processes
from pagergym.train.collector import Collector
from pagergym.train.models import context_length, stop_ids
from pagergym.train.sampling import ModelSampler, Sampler, VllmSampler
from pagergym.train.tasks import open_venue, training_draws
from pagergym.train.trajectory import Trajectory, summarise

_PLACEHOLDERS = 4096


class Rollouts:
    """Gives a `GRPOTrainer` its `train_dataset`, `rollout_func` and `reward_funcs`.

    Tasks are drawn when a batch is played, so that the curriculum sees every earlier result. The
    dataset only holds placeholders. `options` go to `pagergym.make`.
    """

    def __init__(
        self,
        tasks: str | Sequence[str],
        *,
        tiers: Sequence[str] = (),
        curriculum: bool = True,
        options: Mapping[str, Any] | None = None,
        server: str | None = None,
        tool_calls: str = "auto",
        max_length: int = 16_384,
        jobs: int = 32,
        seed: int = 0,
        sampler: Sampler | None = None,
    ) -> None:
        selectors = [tasks] if isinstance(tasks, str) else tasks
        self.dataset = Dataset.from_dict({"prompt": [""] * _PLACEHOLDERS})
        self.metrics: dict[str, Any] = {}
        """Of the latest batch."""
        self._draws = training_draws(selectors, tiers, curriculum=curriculum, seed=seed)
        self._venue = open_venue(server)
        self._tool_calls = tool_calls
        self._max_length = max_length
        self._jobs = jobs
        self._seed = seed
        self._sampler = sampler
        self._options = options or {}

    def rollout(self, prompts: Sequence[Any], trainer: Any) -> dict[str, list[Any]]:
        """Play a batch, and return this process's part of it."""
        collector, sampler = self.players(trainer)
        size = trainer.num_generations
        groups = collector.collect(sampler, len(prompts) * processes.count() // size, size)
        self.metrics = summarise(groups)
        filler = min(collector.format.stop_ids)
        mine = processes.share([trajectory for group in groups for trajectory in group])
        rows = [_row(trajectory, filler) for trajectory in mine]
        return {column: [row[column] for row in rows] for column in rows[0]}

    def players(self, trainer: Any) -> tuple[Collector, Sampler]:
        """A collector and a sampler for the trainer's model as it stands."""
        model = trainer.model
        collector = Collector(
            self._draws,
            ChatFormat(trainer.processing_class, self._tool_calls, stop_ids(model)),
            self._venue,
            options=self._options,
            max_tokens=trainer.max_completion_length or self._max_length,
            max_length=context_length(model, self._max_length),
            jobs=self._jobs,
            seed=self._seed,
            batches=trainer.state.global_step,
        )
        sampler: Sampler = ModelSampler(model, collector.format.stop_ids, trainer.temperature)
        if trainer.use_vllm:
            # Otherwise its processes must sample in step, and episodes differ in length.
            alone = trainer.vllm_mode == "colocate" and trainer.vllm_tensor_parallel_size == 1
            if processes.count() > 1 and not alone:
                raise InputError("With several processes, each needs a vLLM of its own: colocate.")
            sampler = VllmSampler(trainer.vllm_generation)
        return collector, self._sampler or sampler

    def reward(self, episode_reward: list[float | None], **_: Any) -> list[float | None]:
        """None, which TRL leaves out of its group, for an unscored episode."""
        return episode_reward

    def state(self) -> dict[str, Any]:
        """Where the draws and the curriculum stand, as JSON data for a checkpoint."""
        return {"draws": self._draws.state()}

    def restore(self, state: dict[str, Any]) -> None:
        """Take up what `state` gave."""
        self._draws.restore(state["draws"])


def _row(trajectory: Trajectory, filler: int) -> dict[str, Any]:
    """TRL needs a row for every episode, so an unscored one becomes a single masked token."""
    ids, mask, logprobs, start = [filler, filler], [0, 0], [0.0, 0.0], 1
    if trajectory.reward is not None:
        ids, mask, logprobs = trajectory.ids, trajectory.mask, trajectory.logprobs
        start = trajectory.turns[0].start
    return {
        "prompt_ids": ids[:start],
        "completion_ids": ids[start:],
        "logprobs": logprobs[start:],
        "env_mask": mask[start:],
        "episode_reward": trajectory.reward,
        "task": trajectory.task,
    }
