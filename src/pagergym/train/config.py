"""The settings of a training run: a YAML file, and flags that override it."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import Field

from pagergym.adapters.chat_format import ToolCalls
from pagergym.core.documents import Document, parse_document
from pagergym.core.errors import InputError
from pagergym.envs.scenarios import read_file
from pagergym.train.tasks import refuse_unless_train

Device = Literal["auto", "cpu", "cuda"]


class TrainConfig(Document):
    """What every method takes. docs/training.md explains each key."""

    model: str = ""
    """A model's name on the Hugging Face Hub, a model's folder, or an adapter to train further."""
    out: str = ""
    steps: int = Field(default=100, ge=1, le=10_000_000)
    learning_rate: float = Field(default=1e-4, gt=0, le=1)
    momentum: float = Field(default=0.9, ge=0, lt=1)
    """Adam's first beta."""
    micro_batch: int = Field(default=1, ge=1, le=4096)
    max_length: int = Field(default=16_384, ge=16)
    tool_calls: ToolCalls = "auto"
    lora_rank: int = Field(default=16, ge=1, le=1024)
    lora_layers: int | None = Field(default=None, ge=1)
    """Adapt only this many layers from the top, which shortens the backward pass."""
    device: Device = "auto"
    load_in_4bit: bool = False
    seed: int = Field(default=0, ge=0, lt=2**32)
    save_every: int = Field(default=10, ge=1)
    report_to: tuple[Literal["tensorboard", "wandb"], ...] = ()


class SftConfig(TrainConfig):
    """The settings of `train sft`."""

    data: str = ""
    batch: int = Field(default=8, ge=1, le=4096)


class RlConfig(TrainConfig):
    """What GRPO and PPO both take."""

    tasks: tuple[str, ...] = ()
    tiers: tuple[str, ...] = ()
    curriculum: bool = True
    options: dict[str, Any] = Field(default_factory=dict)
    """Keyword arguments for `pagergym.make`."""
    server: str | None = None
    jobs: int = Field(default=32, ge=1, le=1024)
    learning_rate: float = Field(default=1e-5, gt=0, le=1)
    max_tokens: int = Field(default=1024, ge=1)
    temperature: float = Field(default=1.0, gt=0, le=10)
    kl_coef: float = Field(default=0.02, ge=0)
    entropy_coef: float = Field(default=0.0, ge=0)
    clip: float = Field(default=0.2, gt=0, lt=1)
    vllm: bool = False
    vllm_memory: float = Field(default=0.3, gt=0, lt=1)
    """vLLM's share of the GPU's memory."""
    validate_every: int | None = Field(default=None, ge=1)
    validation_tasks: int = Field(default=32, ge=1, le=65_536)


class GrpoConfig(RlConfig):
    """The settings of `train grpo`."""

    groups: int = Field(default=4, ge=1, le=1024)
    group_size: int = Field(default=8, ge=2, le=1024)
    shuffle_rewards: bool = False
    """For a control run: each episode is paid another's reward."""
    reward_floor: float | None = Field(default=None, ge=-1, lt=1)
    """The update sees no lower reward. At 0, a weak model gains nothing by giving up."""


class PpoConfig(RlConfig):
    """The settings of `train ppo`."""

    episodes: int = Field(default=32, ge=1, le=65_536)
    epochs: int = Field(default=1, ge=1, le=100)
    minibatches: int = Field(default=2, ge=1)
    gamma: float = Field(default=1.0, ge=0, le=1)
    gae_lambda: float = Field(default=0.95, ge=0, le=1)
    value_coef: float = Field(default=0.1, ge=0)
    value_learning_rate: float = Field(default=1e-3, gt=0, le=1)


C = TypeVar("C", bound=TrainConfig)

_REQUIRED = {
    "model": "--model NAME",
    "out": "--out DIR",
    "data": "a file from `pagergym export sft`",
    "tasks": "a selector such as desk/triage",
}


def load_config(kind: type[C], path: Path | None, overrides: Mapping[str, Any]) -> C:
    """The settings in a file, if there is one, with the command line's on top."""
    config = kind() if path is None else parse_document(read_file(path), str(path), kind)
    try:
        flags = parse_document(json.dumps(overrides, ensure_ascii=False).encode(), "", kind)
    except InputError as error:
        raise InputError(str(error).replace(", line 1: ", "On the command line: ")) from None
    changes = {name: getattr(flags, name) for name in flags.model_fields_set}
    if isinstance(config, RlConfig) and "options" in changes:
        changes["options"] = config.options | changes["options"]
    config = config.model_copy(update=changes)
    check_config(config)
    return config


def check_config(config: TrainConfig) -> None:
    """Raise `InputError` if a setting is missing, or does not fit the others."""
    for name, hint in _REQUIRED.items():
        if not getattr(config, name, True):
            raise InputError(f"Give {hint}, or set `{name}` in the file that --config names.")
    for selector in getattr(config, "tasks", ()):
        refuse_unless_train(selector)
    if isinstance(config, RlConfig) and config.max_tokens >= config.max_length:
        raise InputError("max_tokens, one reply, must be less than max_length, a whole episode.")
    if isinstance(config, SftConfig) and config.batch % config.micro_batch:
        raise InputError(f"micro_batch must divide batch, which is {config.batch}.")
    if isinstance(config, GrpoConfig) and config.groups * config.group_size % config.micro_batch:
        episodes = config.groups * config.group_size
        raise InputError(f"micro_batch must divide groups times group_size, which is {episodes}.")
