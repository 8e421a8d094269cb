"""What the `incident` environment does for a task of a format 2 scenario."""

from __future__ import annotations

from functools import partial
from typing import Any

from pagergym.core.environment import Setup, Task
from pagergym.core.policy import Policy
from pagergym.envs.incident.stack.deployment import StackDeployment
from pagergym.envs.incident.stack.policies import policies_for
from pagergym.envs.incident.stack.task import StackTask
from pagergym.envs.incident.stack.world import StackWorld
from pagergym.systems import deployment


def open_world(task: Task[Any], setup: Setup) -> StackWorld:
    """The task's world, not yet started."""
    return StackWorld(StackTask.draw(task), setup.pays)


def policies(task: Task[Any]) -> list[Policy]:
    """The task's scripted policies."""
    return policies_for(StackTask.draw(task))


def prefetch(task: Task[Any], copies: int) -> None:
    """Start getting the task's hosts ready."""
    drawn = StackTask.draw(task)
    deployment.prefetch(drawn, partial(StackDeployment, drawn), copies)
