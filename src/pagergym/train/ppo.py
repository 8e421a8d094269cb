"""PPO: collect a batch, learn from it, save. `actor_critic` holds the arithmetic."""

from __future__ import annotations

import random
from pathlib import Path

import torch

from pagergym.train import processes
from pagergym.train.actor_critic import ActorCritic
from pagergym.train.collector import Collector
from pagergym.train.config import PpoConfig, check_config
from pagergym.train.folder import TrainingFolder, Watch
from pagergym.train.models import Loaded, context_length, load_for_training
from pagergym.train.sampling import ModelSampler, Sampler, VllmSampler, require_vllm
from pagergym.train.tasks import environment_versions, open_venue, training_draws
from pagergym.train.trajectory import summarise
from pagergym.train.validation import Validation

_STATE_FILE = "ppo.pt"


def train_ppo(
    config: PpoConfig, watch: Watch | None = None, *, sampler: Sampler | None = None
) -> Path:
    """As `train_grpo`."""
    check_config(config)
    draws = training_draws(
        config.tasks, config.tiers, curriculum=config.curriculum, seed=config.seed
    )
    validation = Validation(config)
    venue = open_venue(config.server)
    versions = environment_versions(config.tasks, config.tiers, venue)
    with TrainingFolder("ppo", config, versions, watch) as folder:
        loaded = load_for_training(config)
        model = loaded.model
        if model.device.type == "cuda":
            model.gradient_checkpointing_enable({"use_reentrant": False})
        collector = Collector(
            draws,
            loaded.format,
            venue,
            options=config.options,
            max_tokens=config.max_tokens,
            max_length=context_length(model, config.max_length),
            jobs=config.jobs,
            seed=config.seed,
        )
        learner = ActorCritic(model, config)
        if folder.checkpoint:
            model.load_adapter(str(folder.checkpoint), "default", is_trainable=True)
            saved = torch.load(folder.checkpoint / _STATE_FILE, model.device, weights_only=True)
            learner.restore(saved)
            collector.restore(folder.state)
        sampler = sampler or _sampler(config, loaded, collector.max_length)

        _sync(sampler)
        if not folder.checkpoint and validation.is_due(0):
            folder.log(0, validation.measure(collector, sampler))
        for step in range(folder.state["step"] + 1, config.steps + 1):
            groups = collector.collect(sampler, config.episodes, group_size=1)
            scored = [played for (played,) in groups if played.reward is not None]
            losses = learner.update(scored, random.Random(f"{config.seed}/{step}"))
            _sync(sampler)
            measured = validation.measure(collector, sampler) if validation.is_due(step) else {}
            folder.log(step, summarise(groups) | losses | measured)
            if folder.wants_checkpoint(step):
                loaded.save(folder.checkpoint_path(step))
                if processes.is_main():
                    torch.save(learner.state(), folder.checkpoint_path(step) / _STATE_FILE)
                folder.seal(step, collector.state())
        loaded.save(folder.path)
    return folder.path


def _sync(sampler: Sampler) -> None:
    if isinstance(sampler, VllmSampler):
        sampler.engine.sync_weights()


def _sampler(config: PpoConfig, loaded: Loaded, max_length: int) -> Sampler:
    if not config.vllm:
        return ModelSampler(loaded.model, loaded.format.stop_ids, config.temperature)
    require_vllm(loaded.model)
    from accelerate import Accelerator  # type: ignore[import-untyped]
    from trl.generation.vllm_generation import VLLMGeneration

    engine = VLLMGeneration(
        model=loaded.model,
        accelerator=Accelerator(),
        processing_class=loaded.format.tokenizer,
        gpu_memory_utilization=config.vllm_memory,
        max_model_length=max_length,
        max_num_seqs=config.jobs,
        temperature=config.temperature,
        max_completion_length=config.max_tokens,
        generation_kwargs={"stop_token_ids": sorted(loaded.format.stop_ids)},
    )
    return VllmSampler(engine)
