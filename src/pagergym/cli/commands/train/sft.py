"""Fine-tune a LoRA adapter on exported transcripts."""

from __future__ import annotations

from typing import Annotated

import typer

from pagergym.cli.commands.train import _shared as shared
from pagergym.train.config import SftConfig


def command(
    data: Annotated[
        str | None, typer.Argument(metavar="FILE", help="What `pagergym export sft` wrote.")
    ] = None,
    config: shared.Config = None,
    model: shared.Model = None,
    out: shared.Out = None,
    steps: shared.Steps = None,
    learning_rate: shared.LearningRate = None,
    seed: shared.Seed = None,
    load_in_4bit: shared.FourBit = None,
    report_to: shared.ReportTo = None,
    settings: shared.Settings = None,
) -> None:
    chosen = shared.configure(
        SftConfig,
        config,
        settings,
        data=data,
        model=model,
        out=out,
        steps=steps,
        learning_rate=learning_rate,
        seed=seed,
        load_in_4bit=load_in_4bit,
        report_to=report_to,
    )
    from pagergym.train.sft import train_sft

    with shared.watching("sft", chosen) as watch:
        train_sft(chosen, watch)
