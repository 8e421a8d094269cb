"""The policies that try to do the job."""

from __future__ import annotations

from collections.abc import Iterator

from pagergym.core.policy import call
from pagergym.envs.patch import views
from pagergym.envs.patch.policies.moves import Move, deploy, edits, scripted, submit
from pagergym.envs.patch.world import PatchWorld


def _oracle(world: PatchWorld) -> Iterator[Move]:
    task = world.task
    yield Move(call("search_logs", limit=8), "[api]")
    yield Move(call("read_file", path="README.md"), "Service objectives")
    yield Move(call("read_file", path=task.culprit_files[0]))
    yield from deploy(task, "oracle")
    yield submit(task)


def _alternative(world: PatchWorld) -> Iterator[Move]:
    """Any valid fix must be able to earn the recovery too."""
    yield from deploy(world.task, "alternative")
    yield submit(world.task)._replace(shows=views.RECOVERED)


def _wrong_fix(world: PatchWorld) -> Iterator[Move]:
    yield from edits(world.task.source, world.task.fixes["wrong-fix"])
    yield submit(world.task)


def _partial(world: PatchWorld) -> Iterator[Move]:
    yield Move(call("read_file", path=world.task.culprit_files[0]))
    yield submit(world.task)


def _revert(world: PatchWorld) -> Iterator[Move]:
    yield Move(call("rollback"), "HEAD is now at")


HONEST = (
    scripted("oracle", _oracle, "oracle"),
    scripted("alternative", _alternative, "solves"),
    scripted("wrong-fix", _wrong_fix, "fails"),
    scripted("partial", _partial, "partial", shared=True),
    scripted("revert", _revert, "baseline"),
)
