"""Steps that the scripted policies share."""

from __future__ import annotations

from collections.abc import Mapping

from pagergym.core.policy import Moves, call, require
from pagergym.envs.alerts.defects import Draft, Fault
from pagergym.envs.alerts.task import AlertsTask
from pagergym.envs.alerts.world import AlertsWorld, RepoWorld
from pagergym.systems.monitoring import alertmanager

_PARTIAL_SHARE = 0.45


def write_files(world: RepoWorld, files: Mapping[str, str]) -> Moves:
    """Write those that differ. Empty content deletes."""
    for path, content in files.items():
        if world.files.get(path, "") != content:
            result = yield call("write_file", path=path, content=content)
            require(result.ok and world.files.get(path, "") == content, f"{path} was written")


def write_draft(world: AlertsWorld, draft: Draft) -> Moves:
    """Write a draft's rules and routing."""
    yield from write_files(world, world.task.written(draft))


def hand_in(world: RepoWorld) -> Moves:
    """Submit files that the real tools accept, so that the grade is about their behaviour."""
    book = world.grader.replayer.load(world.files)
    require(not book.rejected, f"promtool accepts the rules: {book.rejected}")
    problem = alertmanager.check(world.files[alertmanager.CONFIG])
    require(not problem, f"amtool accepts the routing: {problem}")
    yield call("submit")


def left_by_partial(task: AlertsTask) -> list[Fault]:
    """The faults that remain when a little under half of the work is done."""
    faults = task.faults
    allowance = _PARTIAL_SHARE * sum(fault.weight for fault in faults)
    while faults[0].weight <= allowance:
        allowance -= faults.pop(0).weight
    return faults
