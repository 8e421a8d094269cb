"""Supervised fine-tuning on exported transcripts, with TRL."""

from __future__ import annotations

import hashlib
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from datasets import Dataset
from trl import SFTConfig, SFTTrainer

from pagergym.adapters.chat_format import ChatFormat
from pagergym.core.errors import InputError
from pagergym.train.config import SftConfig, check_config
from pagergym.train.folder import TrainingFolder, Watch
from pagergym.train.models import context_length, load_for_training
from pagergym.train.trainers import Recorder, build_trainer, trainer_arguments
from pagergym.train.transcripts import read_transcripts

_IGNORED = -100
_log = logging.getLogger(__name__)


def train_sft(config: SftConfig, watch: Watch | None = None) -> Path:
    """Train an adapter, and return its folder. `watch` hears each update's metrics."""
    check_config(config)
    transcripts = read_transcripts(Path(config.data).expanduser())
    digest = hashlib.sha256(json.dumps(transcripts).encode()).hexdigest()[:16]
    with TrainingFolder("sft", config, {"transcripts": digest}, watch) as folder:
        loaded = load_for_training(config)
        limit = context_length(loaded.model, config.max_length)
        arguments = SFTConfig(
            **trainer_arguments(config, loaded.model, folder, config.batch),
            lr_scheduler_type="linear",
            max_length=None,
            dataset_kwargs={"skip_prepare_dataset": True},
        )
        trainer = build_trainer(
            SFTTrainer,
            loaded.model,
            arguments,
            train_dataset=Dataset.from_list(_examples(transcripts, loaded.format, limit)),
            processing_class=loaded.format.tokenizer,
        )
        Recorder(folder, loaded).train(trainer, config.steps)
    return folder.path


def tokenise(transcript: dict[str, Any], chat_format: ChatFormat) -> dict[str, list[int]]:
    """The tokens that playing this episode would give. Only the replies have labels."""
    messages = transcript["messages"]
    ids: list[int] = []
    labels: list[int] = []
    heard = 0
    for position, message in enumerate(messages):
        if message["role"] != "assistant":
            continue
        if ids:
            given = chat_format.bridge(messages[heard:position], ids[-1])
        else:
            given = chat_format.prompt(messages[:position], transcript.get("tools", ()))
        said = chat_format.reply(message)
        ids += given + said
        labels += [_IGNORED] * len(given) + said
        heard = position + 1
    return {"input_ids": ids, "labels": labels}


def _examples(
    transcripts: Sequence[dict[str, Any]], chat_format: ChatFormat, limit: int
) -> list[dict[str, list[int]]]:
    """A transcript is left out rather than cut, since its end is the repair."""
    examples = [tokenise(transcript, chat_format) for transcript in transcripts]
    kept = [example for example in examples if len(example["input_ids"]) <= limit]
    if not kept:
        shortest = min(len(example["input_ids"]) for example in examples)
        raise InputError(
            f"The shortest transcript takes {shortest} tokens, and max_length or the model's "
            f"context allows {limit}."
        )
    if left_out := len(examples) - len(kept):
        _log.warning("%d transcripts are left out: they take over %d tokens.", left_out, limit)
    return kept
