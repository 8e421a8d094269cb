"""Fine-tune a LoRA adapter on exported transcripts."""

from __future__ import annotations

from typing import Annotated

import typer

from pagergym.cli import options
from pagergym.cli.commands.train import _shared as shared
from pagergym.train.config import SftConfig


@options.grouped
def command(
    *,
    data: Annotated[
        str | None, typer.Argument(metavar="FILE", help="What `pagergym export sft` wrote.")
    ] = None,
    flags: shared.TrainFlags,
) -> None:
    """Fine-tune a LoRA adapter on exported transcripts."""
    chosen = flags.configure(SftConfig, data=data)
    from pagergym.train.sft import train_sft

    with shared.watching("sft", chosen) as watch:
        train_sft(chosen, watch)
