"""Print a run's good episodes as conversations to fine-tune on."""

from __future__ import annotations

import math
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from pagergym.adapters import sft
from pagergym.cli.output import note, say_json
from pagergym.core.errors import InputError, require_known
from pagergym.core.tasks import SPLITS
from pagergym.runs.ledger import Ledger
from pagergym.runs.records import EpisodeRecord

_FORMATS = ("chat", "sharegpt")
_TOOL_CALLS = ("native", "text")


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")],
    output_format: Annotated[
        str, typer.Option("--format", metavar="FORMAT", help="chat or sharegpt.")
    ] = "chat",
    tool_calls: Annotated[
        str, typer.Option(metavar="MODE", help="native, or text (JSON in the reply).")
    ] = "native",
    min_reward: Annotated[float, typer.Option(metavar="R", help="The lowest reward kept.")] = 0.9,
    split: Annotated[
        list[str] | None,
        typer.Option(metavar="SPLIT", help="Keep this split in place of train. May be repeated."),
    ] = None,
    reserved: Annotated[bool, typer.Option("--reserved", help="Keep reserved families.")] = False,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent.")] = None,
) -> None:
    """Print a run's good episodes as conversations to fine-tune on, one a line.

    Tasks that are for measuring (public, heldout and reserved families) are left out unless
    asked for. The exit status is 1 if nothing is left.
    """
    sharegpt = require_known("format", output_format.strip().lower(), _FORMATS) == "sharegpt"
    native = require_known("way to call tools", tool_calls.strip().lower(), _TOOL_CALLS) == "native"
    splits = [require_known("split", name.strip().lower(), SPLITS) for name in split or ["train"]]
    if math.isnan(min_reward):
        raise InputError("--min-reward must be a number.")
    ledger = Ledger(folder)
    kept = 0
    left_out: Counter[str] = Counter()
    for record in ledger.records(agent=agent and ledger.agent(agent)):
        if objection := _objection(record, splits, reserved):
            left_out[objection] += 1
            continue
        for example in sft.examples(record, native=native):
            if example["reward"] < min_reward:
                left_out[f"with a reward under {min_reward:g} (see --min-reward)"] += 1
            else:
                say_json(sft.as_sharegpt(example) if sharegpt else example, indent=None)
                kept += 1
    reasons = ", ".join(f"{count} {reason}" for reason, count in left_out.items())
    note(f"Conversations: {kept}." + (f" Left out: {reasons}." if reasons else ""))
    if not kept:
        raise typer.Exit(1)


def _objection(record: EpisodeRecord, splits: list[str], reserved: bool) -> str | None:
    if record.split not in splits:
        return f"in the {record.split} split (see --split)"
    if record.reserved and not reserved:
        return "of reserved families (see --reserved)"
    if record.grade.unscored:
        return "unscored"
    return None if any(step.action for step in record.steps) else "without an action"
