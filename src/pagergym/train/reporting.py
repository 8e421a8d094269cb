"""Read a run's metrics, plot them, and send them to TensorBoard or Weights & Biases."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from pagergym.core.errors import InputError

METRICS_FILE = "metrics.jsonl"
PLOT_FILE = "curves.png"

_TITLES = {"reward": "Reward", "reward_by_family": "Reward by family", "loss": "Loss", "kl": "KL"}
_BESIDE_REWARD = {"validation_reward": "reward/validation", "reserved_reward": "reward/reserved"}


def read_metrics(folder: Path) -> list[dict[str, Any]]:
    """The rows of a run's metrics, in order."""
    rows = []
    for line in (folder / METRICS_FILE).read_bytes().splitlines():
        with suppress(ValueError):  # a run that was killed leaves half a line
            rows.append(json.loads(line))
    return rows


def plot(folder: Path) -> None:
    """Draw a panel for each of reward, reward by family, loss and KL that the run has."""
    from matplotlib.figure import Figure

    panels: dict[str, dict[str, dict[int, float]]] = {}
    for row in read_metrics(folder):
        for name, value in _flatten(row).items():
            metric, _, line = _BESIDE_REWARD.get(name, name).partition("/")
            if metric in _TITLES:
                panels.setdefault(metric, {}).setdefault(line, {})[row["step"]] = value
    if not panels:
        return
    figure = Figure(figsize=(4 * len(panels), 3.2), layout="constrained")
    shown = [metric for metric in _TITLES if metric in panels]
    for axes, metric in zip(figure.subplots(1, len(shown), squeeze=False)[0], shown, strict=True):
        for line, points in panels[metric].items():
            axes.plot(list(points), list(points.values()), marker=".", label=line or "training")
        axes.set(title=_TITLES[metric], xlabel="update")
        if any(panels[metric]):
            axes.legend(fontsize="x-small")
    figure.savefig(folder / PLOT_FILE, dpi=90)


@contextmanager
def open_reporter(
    name: str, folder: Path, settings: Mapping[str, Any], step: int
) -> Iterator[Callable[[dict[str, Any]], object]]:
    """Yield a function that takes a row of metrics. Rows after `step` replace earlier ones."""
    if not find_spec(name):
        raise InputError(f"{name} is not installed: pip install {name}")
    if name == "wandb":
        import wandb

        with wandb.init(project="pagergym", group=folder.name, dir=folder, config=settings) as run:
            yield lambda row: run.log(_flatten(row), step=row["step"])
        return
    from torch.utils.tensorboard import SummaryWriter

    with SummaryWriter(str(folder / "tensorboard"), purge_step=step + 1) as writer:

        def write(row: dict[str, Any]) -> None:
            for tag, value in _flatten(row).items():
                writer.add_scalar(tag, value, row["step"])

        yield write


def _flatten(row: Mapping[str, Any]) -> dict[str, float]:
    flat = {name: value for name, value in row.items() if isinstance(value, int | float)}
    for family, reward in row.get("reward_by_family", {}).items():
        flat[f"reward_by_family/{family}"] = reward
    del flat["step"]
    return flat
