"""The flags and the progress display of the three training commands."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from pagergym.cli import options
from pagergym.cli.output import note, progress, say
from pagergym.core.errors import InputError
from pagergym.train import require_packages
from pagergym.train.config import C, RlConfig, TrainConfig, load_config


@dataclass
class TrainFlags:
    """The flags of every method. Each but --config and --set is a key of the config."""

    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Settings in YAML. Flags win.")
    ] = None
    model: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="A Hub name, or a model's or adapter's folder."),
    ] = None
    out: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The run's folder. An earlier run there resumes."),
    ] = None
    steps: Annotated[int | None, typer.Option(metavar="N", help="Updates in all.")] = None
    learning_rate: Annotated[
        float | None, typer.Option(metavar="RATE", help="For the adapter.")
    ] = None
    seed: Annotated[int | None, typer.Option(metavar="N", help="For draws and sampling.")] = None
    load_in_4bit: Annotated[bool | None, typer.Option(help="Quantise the model, on a GPU.")] = None
    report_to: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="tensorboard or wandb. May be repeated."),
    ] = None
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any key of the config. May be repeated."),
    ] = None

    def configure(self, kind: type[C], **own: object) -> C:
        """The config from its file, these flags and the method's `own`."""
        flags = {**vars(self), **own, "config": None, "settings": None}
        given = {name: value for name, value in flags.items() if value not in (None, [], {})}
        settings = options.overrides(self.settings)
        if twice := sorted(given.keys() & settings.keys()):
            raise InputError(f"{twice[0]} is given twice: by its own flag, and by --set.")
        config = load_config(kind, self.config, given | settings)
        require_packages()
        return config


@contextmanager
def watching(label: str, config: TrainConfig) -> Iterator[Callable[[dict[str, Any]], None]]:
    """Yield a function that takes each update's metrics. At the end, sum up and name the folder."""
    rows: list[dict[str, Any]] = []
    advance: Callable[[], None] | None = None
    with ExitStack() as bar:

        def watch(row: dict[str, Any]) -> None:
            nonlocal advance
            advance = advance or bar.enter_context(progress(label, config.steps, row["step"] - 1))
            rows.append(row)
            advance()

        try:
            yield watch
        except KeyboardInterrupt:
            note("Stopped. The same command resumes from the last checkpoint.")
            raise
    if rows:
        note(_summary(rows))
    if import_module("pagergym.train.processes").is_main():  # it needs torch
        say(config.out)


def _summary(rows: list[dict[str, Any]]) -> str:
    def total(name: str) -> int:
        return sum(row.get(name, 0) for row in rows)

    metric = "reward" if "reward" in rows[0] else "loss"
    ends = [f"{row[metric] or 0:.3f} at update {row['step']}" for row in (rows[0], rows[-1])]
    lines = [f"The {metric} went from {ends[0]} to {ends[1]}."]
    for name in ("validation", "reserved"):
        if (reward := rows[-1].get(f"{name}_reward")) is not None:
            lines.append(f"On the {name} tasks it ended at {reward:.3f}.")
    if total("episodes"):
        lines.append(f"{total('unscored')} of {total('episodes')} episodes were unscored.")
    if total("groups"):
        equal = total("equal_reward_groups")
        lines.append(f"{equal} of {total('groups')} groups had equal rewards, and taught nothing.")
    return "\n".join(lines)


def rl_command(method: str, kind: type[RlConfig]) -> Callable[..., None]:
    """GRPO and PPO take the same flags. The module `pagergym.train.METHOD` has `train_METHOD`."""

    @options.grouped
    def command(
        *,
        selectors: options.Selectors = None,
        flags: TrainFlags,
        tier: options.Tiers = None,
        option: options.EnvOptions = None,
        server: Annotated[
            str | None, typer.Option(metavar="URL", help="Play on a `pagergym serve`.")
        ] = None,
        vllm: Annotated[bool | None, typer.Option(help="Generate with vLLM, on a GPU.")] = None,
    ) -> None:
        overrides = options.overrides(option)
        chosen = flags.configure(
            kind, tasks=selectors, tiers=tier, options=overrides, server=server, vllm=vllm
        )
        train = getattr(import_module(f"pagergym.train.{method}"), f"train_{method}")
        with watching(method, chosen) as watch:
            train(chosen, watch)

    return command
