"""Whole episodes for each core-hour, from reset to grade, with all cores kept busy."""

from __future__ import annotations

import tempfile

from pagergym.bench.measurement import Measurement, machine_cpu_seconds
from pagergym.core.errors import InfrastructureError
from pagergym.core.threads import usable_cores
from pagergym.envs import registry
from pagergym.runs.runner import evaluate
from pagergym.runs.selection import select

_TASKS = {"host": 12, "jail": 20, None: 200}


def measure(quick: bool) -> list[Measurement]:
    """An episode that is solved costs the most to grade, and one left alone the least."""
    found = []
    for env in registry.environment_names():
        count = max(2, _TASKS[registry.environment(env).needs] // (5 if quick else 1))
        *tasks, first = select([env], tiers=["medium"], split="train", limit=count + 1)
        _cpu_seconds([first], "noop")  # imports and the image are paid for once
        for agent in ("oracle", "noop"):
            rate = 3600 * count / _cpu_seconds(tasks, agent)
            found.append(Measurement(f"{env}, {agent}", rate, "episodes per core-hour"))
    return found


def _cpu_seconds(tasks: list[str], agent: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        before = machine_cpu_seconds()
        ledger = evaluate(tasks, [agent], folder, jobs=usable_cores())
        spent = machine_cpu_seconds() - before
        for episode in ledger.episodes():
            if episode.grade.unscored or episode.grade.solved != (agent == "oracle"):
                reason = episode.grade.unscored or f"it got {episode.grade.reward}"
                raise InfrastructureError(f"{agent} on {episode.task}: {reason}")
    return max(spent, 0.01)
