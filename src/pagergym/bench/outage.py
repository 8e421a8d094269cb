"""What an `outage` episode costs, in bare boots of the one-host shop."""

from __future__ import annotations

import statistics
from collections.abc import Callable
from functools import partial

import pagergym
from pagergym.agents.factory import policies_of
from pagergym.bench.host import bare_boot_cpu_seconds
from pagergym.bench.measurement import Measurement, machine_cpu_seconds
from pagergym.core.errors import InfrastructureError
from pagergym.core.policy import ScriptedAgent
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.envs.outage.world import OutageWorld

_STEPS = 10


def measure(quick: bool) -> list[Measurement]:
    """Each application's figures. They count the whole machine's CPU time, so run it quiet."""
    unit, found = bare_boot_cpu_seconds(), []
    for application, tasks in _tasks(1 if quick else 3).items():
        _reset_and_step(tasks[0])  # imports and layers are paid for once
        columns = zip(*((*_reset_and_step(task), _episode(task)) for task in tasks), strict=True)
        reset, step, megabytes, episode = map(statistics.median, columns)
        found += [
            Measurement(f"{application}: a reset, with history", reset / unit, "boots", at_most=10),
            Measurement(f"{application}: a step", step / unit, "boots", at_most=1),
            Measurement(
                f"{application}: a graded reference episode", episode / unit, "boots", at_most=120
            ),
            Measurement(f"{application}: a fleet's memory", megabytes, "MB", at_most=400),
        ]
    return [Measurement("a bare boot's CPU time", unit, "s"), *found]


def _tasks(count: int) -> dict[str, list[str]]:
    tasks: dict[str, list[str]] = {}
    for family in registry.environment("outage").families().values():
        application = family.fault.application.__name__.lower()
        tasks.setdefault(application, []).append(f"outage/{family.name}/hard/train/0")
    return {application: names[:count] for application, names in tasks.items()}


def _cpu_seconds(work: Callable[[], object]) -> float:
    before = machine_cpu_seconds()
    work()
    return machine_cpu_seconds() - before


def _reset_and_step(task: str) -> tuple[float, float, float]:
    with pagergym.make(task) as episode:
        reset = _cpu_seconds(episode.reset)
        if episode.grade:
            raise InfrastructureError(f"{task}: {episode.grade.unscored}")
        assert isinstance(episode.world, OutageWorld)
        company = episode.world.outage.company
        steps = [
            {"tool": "shell", "args": {"host": company.one("ops"), "command": f"echo {number}"}}
            for number in range(_STEPS)
        ]
        step = statistics.mean(_cpu_seconds(partial(episode.step, action)) for action in steps)
        return reset, step, sum(company.fleet.cgroup.memory()) / 2**20


def _episode(task: str) -> float:
    """The first of its task, so it also pays for its grade's baseline."""

    def play() -> None:
        oracle = next(p for p in policies_of(registry.resolve(task)) if p.name == "oracle")
        with pagergym.make(task) as episode:
            grade = rollout(episode, lambda role: ScriptedAgent(oracle, episode.world)).grade
        if not grade.solved:
            raise InfrastructureError(f"The reference did not solve {task}.")

    return _cpu_seconds(play)
