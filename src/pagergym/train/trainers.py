"""What the SFT and GRPO trainers of TRL share: their arguments, metrics and checkpoints."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from transformers import PrinterCallback, TrainerCallback, TrainingArguments

from pagergym.core.errors import InputError
from pagergym.train import processes
from pagergym.train.config import TrainConfig
from pagergym.train.folder import TrainingFolder
from pagergym.train.models import Loaded

_LOGGED = ("loss", "kl", "entropy", "grad_norm")
# transformers renamed it during version 5.
_RENAMED = hasattr(TrainingArguments, "activation_checkpointing")
_CHECKPOINTING = "activation_checkpointing" if _RENAMED else "gradient_checkpointing"


def trainer_arguments(
    config: TrainConfig, model: Any, folder: TrainingFolder, batch: int
) -> dict[str, Any]:
    """The arguments that both trainers take. `batch` is that of all processes together."""
    at_once = config.micro_batch * processes.count()
    if batch % at_once:
        raise InputError(
            f"micro_batch times the number of processes, {at_once}, must divide the batch, {batch}."
        )
    on_cpu = model.device.type == "cpu"
    return {
        "output_dir": str(folder.path),
        "max_steps": config.steps,
        "learning_rate": config.learning_rate,
        "adam_beta1": config.momentum,
        "per_device_train_batch_size": config.micro_batch,
        "gradient_accumulation_steps": batch // at_once,
        _CHECKPOINTING: not on_cpu,
        "use_cpu": on_cpu,
        "bf16": model.dtype == torch.bfloat16,
        "seed": config.seed,
        "logging_steps": 1,
        "save_steps": config.save_every,
        "report_to": "none",
        "disable_tqdm": True,
        "dataloader_pin_memory": False,
        "ddp_find_unused_parameters": False,
    }


def build_trainer(kind: Any, model: Any, arguments: Any, **settings: Any) -> Any:
    """One of TRL's trainers, on this process's device alone and with a 32-bit adapter."""
    if arguments.n_gpu > 1:  # TRL refuses a process that sees several, and the model is on one
        arguments._n_gpu = 1
    weights = [(weight, weight.data) for weight in model.parameters() if weight.requires_grad]
    trainer = kind(model, args=arguments, **settings)
    # TRL rounds a quantised model's adapter to bfloat16, in which small updates are lost.
    for weight, exact in weights:
        weight.data = exact
    return trainer


class Recorder(TrainerCallback):
    """Keeps the run's folder. `metrics` and `state` give what the trainer does not know of."""

    def __init__(
        self,
        folder: TrainingFolder,
        loaded: Loaded,
        metrics: Callable[[int], dict[str, Any]] = lambda step: {},
        state: Callable[[], dict[str, Any]] = dict,
    ) -> None:
        self._folder = folder
        self._loaded = loaded
        self._metrics = metrics
        self._state = state

    def train(self, trainer: Any, steps: int) -> None:
        """Train from the folder's last checkpoint up to `steps`, and save the adapter."""
        trainer.remove_callback(PrinterCallback)
        trainer.add_callback(self)
        checkpoint = self._folder.checkpoint
        if checkpoint:  # the trainer would load it too, but only if there are steps left
            self._loaded.model.load_adapter(str(checkpoint), "default", is_trainable=True)
        if self._folder.state["step"] < steps:
            trainer.train(resume_from_checkpoint=checkpoint and str(checkpoint))
        self._loaded.save(self._folder.path)

    def on_train_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if state.global_step == 0 and (start := self._metrics(0)):
            self._folder.log(0, start)

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        if "loss" in logs:
            known = {name: logs[name] for name in _LOGGED if name in logs}
            self._folder.log(state.global_step, self._metrics(state.global_step) | known)

    def on_step_begin(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        # A resumed trainer draws once more than an unbroken one, and would shuffle differently.
        torch.manual_seed(args.seed + state.global_step)

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save = self._folder.wants_checkpoint(state.global_step)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        self._loaded.save_format(self._folder.checkpoint_path(state.global_step))
        self._folder.seal(state.global_step, self._state())
