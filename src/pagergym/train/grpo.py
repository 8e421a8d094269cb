"""GRPO with TRL's trainer."""

from __future__ import annotations

import math
import os
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import trl
from trl import GRPOConfig, GRPOTrainer

from pagergym.train import processes, scoring
from pagergym.train.config import GrpoConfig, check_config
from pagergym.train.folder import TrainingFolder, Watch
from pagergym.train.models import context_length, load_for_training
from pagergym.train.rollouts import Rollouts
from pagergym.train.sampling import Sampler, require_vllm
from pagergym.train.tasks import environment_versions, open_venue
from pagergym.train.trainers import Recorder, build_trainer, trainer_arguments
from pagergym.train.validation import Validation

# `_TreeTrainer` overrides a private method, so other releases get TRL's own trainer.
_TREE_RELEASE = "1.20."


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
    validation = Validation(config)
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
            vllm_gpu_memory_utilization=config.vllm_memory,
            # TRL's default multiplies the ratios of an episode's thousands of tokens.
            vllm_importance_sampling_mode="token_truncate",
            vllm_max_model_length=context_length(loaded.model, config.max_length),
        )
        as_tree = trl.__version__.startswith(_TREE_RELEASE) and processes.count() == 1
        trainer = build_trainer(
            _TreeTrainer if as_tree else GRPOTrainer,
            loaded.model,
            arguments,
            processing_class=loaded.format.tokenizer,
            train_dataset=rollouts.dataset,
            rollout_func=rollouts.rollout,
            reward_funcs=reward_function(config),
        )

        def metrics(step: int) -> dict[str, Any]:
            if not validation.is_due(step):
                return rollouts.metrics
            if config.vllm:
                trainer.vllm_generation.sync_weights()
            return rollouts.metrics | validation.measure(*rollouts.players(trainer))

        Recorder(folder, loaded, metrics, rollouts.state).train(trainer, config.steps)
    return folder.path


def reward_function(config: GrpoConfig) -> Callable[..., list[float | None]]:
    """The rewards that the update sees. The metrics keep the real ones."""
    floor = -math.inf if config.reward_floor is None else config.reward_floor

    def reward(
        episode_reward: list[float | None], trainer_state: Any, **_: Any
    ) -> list[float | None]:
        paid = [None if each is None else max(each, floor) for each in episode_reward]
        return shuffled_reward(paid, trainer_state) if config.shuffle_rewards else paid

    return reward


def shuffled_reward(
    episode_reward: list[float | None], trainer_state: Any, **_: Any
) -> list[float | None]:
    """The batch's rewards, dealt at random to its scored episodes."""
    rewards = [reward for reward in episode_reward if reward is not None]
    random.Random(trainer_state.global_step).shuffle(rewards)
    return [None if reward is None else rewards.pop() for reward in episode_reward]
