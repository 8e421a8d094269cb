"""What an episode of `patch` costs, in CPU time, against a bare boot of the shop."""

from __future__ import annotations

import statistics
from collections.abc import Iterator
from contextlib import contextmanager

from pagergym.bench.host import bare_boot_cpu_seconds
from pagergym.bench.measurement import Measurement, machine_cpu_seconds
from pagergym.core.errors import InfrastructureError
from pagergym.envs import registry
from pagergym.envs.patch.policies.moves import deploy, submit
from pagergym.envs.patch.task import PatchTask

_PHASES = ("reset, up to the page", "editing and deploying", "grading")


def measure(quick: bool) -> list[Measurement]:
    """Medians over the families. The whole machine's CPU time counts, so keep it idle."""
    families = [f.name for f in registry.families("patch").values() if "medium" in f.tiers]
    episodes = [_cpu_seconds(f"patch/{f}/medium/train/0") for f in families[:: 5 if quick else 1]]
    boot = bare_boot_cpu_seconds()
    whole = statistics.median(sum(episode.values()) for episode in episodes)
    return [
        Measurement("bare boot", boot, "CPU s"),
        *(Measurement(p, statistics.median(e[p] for e in episodes), "CPU s") for p in _PHASES),
        Measurement("full-marks episode / bare boot", whole / boot, "x"),
    ]


def _cpu_seconds(name: str) -> dict[str, float]:
    """Of each phase. The grader's host boots in the background, during the steps or after."""
    task = PatchTask(registry.resolve(name))  # type: ignore[arg-type]
    spent: dict[str, float] = {}
    reset, steps, grading = _PHASES

    @contextmanager
    def phase(label: str) -> Iterator[None]:
        before = machine_cpu_seconds()
        yield
        spent[label] = machine_cpu_seconds() - before

    with registry.make(name) as episode:
        with phase(reset):
            episode.reset()
        with phase(steps):
            for move in deploy(task):
                episode.step(move.action)
        with phase(grading):
            episode.step(submit(task).action)
        if not (episode.grade and episode.grade.reward == 1):
            raise InfrastructureError(f"The oracle missed full marks on {name}: {episode.grade}")
    return spent
