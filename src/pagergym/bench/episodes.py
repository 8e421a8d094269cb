"""What whole episodes cost, from reset to grade, with all cores kept busy."""

from __future__ import annotations

import tempfile
from collections.abc import Iterator
from typing import Any

from pagergym.bench.host import bare_boot_cpu_seconds
from pagergym.bench.measurement import Measurement, machine_cpu_seconds
from pagergym.core.errors import InfrastructureError
from pagergym.core.threads import usable_cores
from pagergym.envs import registry
from pagergym.runs.runner import evaluate
from pagergym.runs.selection import select

_TASKS = {"fleet": 3, "host": 12, "jail": 20, None: 200}
_GROUP = 8
_UNMET_INDEX = 1000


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
    return [*found, *_in_bare_boots(quick)]


def _in_bare_boots(quick: bool) -> Iterator[Measurement]:
    """Groups of episodes on one task, as RL plays them. `incident` has a topic of its own."""
    unit, groups = bare_boot_cpu_seconds(), 1 if quick else 3
    for env in registry.environment_names():
        if registry.environment(env).needs == "host" and env != "incident":
            first = select([env], tiers=["medium"], split="train", limit=groups)
            tasks = [f"{task.rpartition('/')[0]}/{_UNMET_INDEX}" for task in first]
            cost = _cpu_seconds(tasks, "oracle", repeats=_GROUP) / (len(tasks) * _GROUP) / unit
            name = f"{env}, the oracle in a group of {_GROUP}"
            yield Measurement(name, cost, "bare boots of CPU")


def _cpu_seconds(tasks: list[str], agent: str, **settings: Any) -> float:
    with tempfile.TemporaryDirectory() as folder:
        before = machine_cpu_seconds()
        ledger = evaluate(tasks, [agent], folder, jobs=usable_cores(), **settings)
        spent = machine_cpu_seconds() - before
        for episode in ledger.episodes():
            if episode.grade.unscored or episode.grade.solved != (agent == "oracle"):
                reason = episode.grade.unscored or f"it got {episode.grade.reward}"
                raise InfrastructureError(f"{agent} on {episode.task}: {reason}")
    return max(spent, 0.01)
