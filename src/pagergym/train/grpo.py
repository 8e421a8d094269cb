"""GRPO with TRL's trainer: ready to run, or as parts for a trainer of one's own."""

from __future__ import annotations

import os
import random
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
import trl
from datasets import Dataset
from trl import GRPOConfig, GRPOTrainer

from pagergym.core.errors import InputError
from pagergym.train import scoring
from pagergym.train.chat_format import ChatFormat
from pagergym.train.collector import Collector
from pagergym.train.config import GrpoConfig, check_config
from pagergym.train.folder import TrainingFolder, Watch
from pagergym.train.models import context_length, load_for_training, stop_ids
from pagergym.train.sampling import ModelSampler, Sampler, VllmSampler, require_vllm
from pagergym.train.tasks import environment_versions, open_venue, training_draws
from pagergym.train.trainers import Recorder, trainer_arguments
from pagergym.train.trajectory import Trajectory, summarise

_PLACEHOLDERS = 4096
# `_TreeTrainer` overrides a private method, so other releases get TRL's own trainer.
_TREE_RELEASE = "1.20."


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
        if trainer.accelerator.num_processes > 1:
            raise InputError("Rollouts serves a trainer in one process, not several.")
        model, size = trainer.model, trainer.num_generations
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
            sampler = VllmSampler(trainer.vllm_generation)
        groups = collector.collect(self._sampler or sampler, len(prompts) // size, size)
        self.metrics = summarise(groups)
        filler = min(collector.format.stop_ids)
        rows = [_row(trajectory, filler) for group in groups for trajectory in group]
        return {column: [row[column] for row in rows] for column in rows[0]}

    def reward(self, episode_reward: list[float | None], **_: Any) -> list[float | None]:
        """None, which TRL leaves out of its group, for an unscored episode."""
        return episode_reward

    def state(self) -> dict[str, Any]:
        """Where the draws and the curriculum stand, as JSON data for a checkpoint."""
        return {"draws": self._draws.state()}

    def restore(self, state: dict[str, Any]) -> None:
        self._draws.restore(state["draws"])


class _TreeTrainer(GRPOTrainer):
    """Reads what a group's episodes share only once, which saves most of a CPU's work."""

    def _get_per_token_logps_and_entropies(
        self,
        model: Any,
        input_ids: Any,
        attention_mask: Any,
        logits_to_keep: int,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        real = attention_mask.bool()
        rows = [ids[kept].tolist() for ids, kept in zip(input_ids, real, strict=True)]
        if not scoring.as_tree(model, rows):
            return super()._get_per_token_logps_and_entropies(
                model, input_ids, attention_mask, logits_to_keep, *args, **kwargs
            )
        completion = real[:, -logits_to_keep:]
        lengths = zip(map(len, rows), completion.sum(1).tolist(), strict=True)
        wanted = [[0] * (length - said) + [1] * said for length, said in lengths]
        scores = scoring.score(model, rows, wanted, self.temperature)
        blank = torch.zeros(completion.shape)
        logprobs = blank.masked_scatter(completion, scores.logprobs)
        return logprobs, blank.masked_scatter(completion, scores.entropies), None


def train_grpo(
    config: GrpoConfig, watch: Watch | None = None, *, sampler: Sampler | None = None
) -> Path:
    """Train an adapter, and return its folder. `watch` hears each update's metrics.

    A `sampler` writes the replies in the model's place, such as to replay transcripts.
    """
    check_config(config)
    versions = environment_versions(config.tasks, config.tiers, open_venue(config.server))
    os.environ.setdefault("TRL_EXPERIMENTAL_SILENCE", "1")
    with TrainingFolder("grpo", config, versions, watch) as folder:
        loaded = load_for_training(config)
        if config.vllm:
            require_vllm(loaded.model)
        rollouts = Rollouts(
            config.tasks,
            tiers=config.tiers,
            curriculum=config.curriculum,
            server=config.server,
            tool_calls=loaded.format.tool_calls,
            max_length=config.max_length,
            jobs=config.jobs,
            seed=config.seed,
            sampler=sampler,
            options=config.options,
        )
        if folder.checkpoint:
            rollouts.restore(folder.state)
        arguments = GRPOConfig(
            **trainer_arguments(config, loaded.model, folder, config.groups * config.group_size),
            lr_scheduler_type="constant",  # so that a finished run can be given more steps
            num_generations=config.group_size,
            max_completion_length=config.max_tokens,
            temperature=config.temperature,
            beta=config.kl_coef,
            entropy_coef=config.entropy_coef,
            epsilon=config.clip,
            ignore_data_skip=True,
            use_vllm=config.vllm,
            vllm_max_model_length=context_length(loaded.model, config.max_length),
        )
        kind = _TreeTrainer if trl.__version__.startswith(_TREE_RELEASE) else GRPOTrainer
        trainer = kind(
            loaded.model,
            args=arguments,
            processing_class=loaded.format.tokenizer,
            train_dataset=rollouts.dataset,
            rollout_func=rollouts.rollout,
            reward_funcs=shuffled_reward if config.shuffle_rewards else rollouts.reward,
        )
        recorder = Recorder(folder, loaded, lambda: rollouts.metrics, rollouts.state)
        recorder.train(trainer, config.steps)
    return folder.path


def shuffled_reward(
    episode_reward: list[float | None], trainer_state: Any, **_: Any
) -> list[float | None]:
    """The batch's rewards, dealt at random to its scored episodes."""
    rewards = [reward for reward in episode_reward if reward is not None]
    random.Random(trainer_state.global_step).shuffle(rewards)
    return [None if reward is None else rewards.pop() for reward in episode_reward]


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
