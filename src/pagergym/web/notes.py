"""What each part of a grade means, in a line."""

from __future__ import annotations

from contextlib import suppress

from pagergym.core.errors import PagergymError
from pagergym.core.messages import VIOLATION_REWARD
from pagergym.envs import registry
from pagergym.runs.records import TaskInfo

_SHARED = {
    "loop_penalty": "Charged for repeating a call that gave the same result again.",
    "violation": f"A violation makes the reward {VIOLATION_REWARD}, whatever else was earned.",
    "bounds": "Brings the sum of the parts back within the reward's limits.",
}


def part_notes(task: TaskInfo) -> dict[str, str]:
    """An environment that is not installed, or has changed its version since, adds no lines."""
    with suppress(PagergymError):
        environment = registry.environment(task.env)
        if environment.version == task.version:
            return {**_SHARED, **environment.part_notes}
    return dict(_SHARED)
