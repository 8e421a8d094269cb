"""The flags and the progress display of the three training commands."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer

from pagergym.cli import options
from pagergym.cli.output import note, progress, say
from pagergym.core.errors import InputError
from pagergym.train import require_packages
from pagergym.train.config import C, RlConfig, TrainConfig, load_config

Config = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="Settings in YAML. Flags win.")
]
Model = Annotated[
    str | None,
    typer.Option("--model", metavar="NAME", help="A Hub name, or a model's or adapter's folder."),
]
Out = Annotated[
    str | None,
    typer.Option("--out", metavar="DIR", help="The run's folder. An earlier run there resumes."),
]
Steps = Annotated[int | None, typer.Option("--steps", metavar="N", help="Updates in all.")]
LearningRate = Annotated[
    float | None, typer.Option("--learning-rate", metavar="RATE", help="For the adapter.")
]
Seed = Annotated[int | None, typer.Option("--seed", metavar="N", help="For draws and sampling.")]
FourBit = Annotated[
    bool | None,
    typer.Option("--load-in-4bit/--no-load-in-4bit", help="Quantise the model, on a GPU."),
]
ReportTo = Annotated[
    list[str] | None,
    typer.Option("--report-to", metavar="NAME", help="tensorboard or wandb. May be repeated."),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Any key of the config. May be repeated."),
]
Server = Annotated[
    str | None, typer.Option("--server", metavar="URL", help="Play on a `pagergym serve`.")
]
Vllm = Annotated[
    bool | None, typer.Option("--vllm/--no-vllm", help="Generate with vLLM, on a GPU.")
]


def configure(kind: type[C], path: Path | None, settings: list[str] | None, **flags: object) -> C:
    given = {name: value for name, value in flags.items() if value not in (None, [], {})}
    settings_given = options.overrides(settings)
    if twice := sorted(given.keys() & settings_given.keys()):
        raise InputError(f"{twice[0]} is given twice: by its own flag, and by --set.")
    config = load_config(kind, path, given | settings_given)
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

    def command(
        selectors: options.Selectors = None,
        config: Config = None,
        model: Model = None,
        out: Out = None,
        tier: options.Tiers = None,
        option: options.EnvOptions = None,
        server: Server = None,
        steps: Steps = None,
        learning_rate: LearningRate = None,
        seed: Seed = None,
        load_in_4bit: FourBit = None,
        vllm: Vllm = None,
        report_to: ReportTo = None,
        settings: Settings = None,
    ) -> None:
        chosen = configure(
            kind,
            config,
            settings,
            tasks=selectors,
            model=model,
            out=out,
            tiers=tier,
            options=options.overrides(option),
            server=server,
            steps=steps,
            learning_rate=learning_rate,
            seed=seed,
            load_in_4bit=load_in_4bit,
            vllm=vllm,
            report_to=report_to,
        )
        train = getattr(import_module(f"pagergym.train.{method}"), f"train_{method}")
        with watching(method, chosen) as watch:
            train(chosen, watch)

    return command
