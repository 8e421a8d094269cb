"""How fast a whole `desk` team plays, what the ledger takes of that, and whether it stays flat."""

from __future__ import annotations

import json
import statistics
import tempfile
import uuid
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from pagergym.agents.factory import load_agent
from pagergym.bench.measurement import Measurement, seconds
from pagergym.core.rollout import rollout
from pagergym.envs.desk.runbook import ROLES
from pagergym.envs.registry import make
from pagergym.runs.runner import evaluate

_FAMILIES = ("big-spend", "db-failover", "payment-outage", "three-p1s")
_SHORT_SHIFT = 60


def measure(quick: bool) -> list[Measurement]:
    """Time whole teams on `hard` tasks, with and without the ledger."""
    count, repeats = (5, 3) if quick else (25, 5)
    # Indexes that this process has never drawn, so that the first pass pays for generating them.
    first = uuid.uuid4().int % 10**12
    tasks = [f"desk/{name}/hard/train/{first + n}" for n in range(count) for name in _FAMILIES]
    generating = seconds(partial(_reset, tasks))
    steps = _play(tasks)

    bare, recorded = [], []
    for _ in range(repeats):
        bare.append(steps / seconds(partial(_play, tasks)))
        with tempfile.TemporaryDirectory() as folder:
            run = partial(evaluate, tasks, ["oracle"], folder, roles=ROLES)
            recorded.append(steps / seconds(run))
    kept = statistics.median(slow / fast for slow, fast in zip(recorded, bare, strict=True))
    return [
        Measurement("reset of a new task", 1000 * generating / len(tasks), "ms"),
        Measurement("team steps", statistics.median(bare), "per second"),
        Measurement("team steps with the ledger", statistics.median(recorded), "per second"),
        Measurement("speed kept with the ledger", kept, "ratio", at_least=0.5),
        Measurement("step time at ten times the length", _growth(repeats), "ratio", at_most=1.25),
    ]


def _reset(tasks: Sequence[str]) -> None:
    for task in tasks:
        with make(task, roles=ROLES) as episode:
            episode.reset_multi()


def _play(tasks: Sequence[str]) -> int:
    """Play all four roles through the episode loop, and count the rounds."""
    oracle, steps = load_agent("oracle"), 0
    for task in tasks:
        with make(task, roles=ROLES) as episode:
            rollout(episode, partial(oracle.create, episode))
            steps += episode.usage.steps
    return steps


def _growth(repeats: int) -> float:
    """One long shift against ten short ones, which hold as many steps and as much work."""
    with tempfile.TemporaryDirectory() as folder:
        long = [_steady_shift(Path(folder), 10 * _SHORT_SHIFT, seed=0)]
        short = [_steady_shift(Path(folder), _SHORT_SHIFT, seed) for seed in range(10)]
        _reset([*long, *short])
        return statistics.median(
            seconds(partial(_play, long)) / seconds(partial(_play, short)) for _ in range(repeats)
        )


def _steady_shift(folder: Path, steps: int, seed: int) -> str:
    arrives = [1, steps]
    ticket = {"title": "Search is slow", "engineers": 1, "cost": 1000, "subtasks": ["Save logs"]}
    scenario = {
        "env": "desk",
        "name": "steady",
        "seed": seed,
        "steps": steps,
        "pool": {"engineers": 3, "budget": 1000 * steps},
        "tickets": [ticket | {"count": steps // 10, "arrives": arrives}],
        "deals": [{"value": 1000, "count": steps // 30, "arrives": arrives}],
    }
    path = folder / f"{steps}-{seed}.yaml"
    path.write_text(json.dumps(scenario))
    return str(path)
