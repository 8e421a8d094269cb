"""The tasks and agents that a page may choose.

A page sends names, and they are looked up here. It cannot name a file, a module or an address.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from pagergym.agents.factory import AgentFactory, load_agent, policies_of
from pagergym.core.errors import InputError, unknown
from pagergym.core.tasks import TaskId
from pagergym.envs import registry


def environments() -> list[dict[str, Any]]:
    return [
        {
            "name": name,
            "summary": registry.environment(name).summary,
            "tiers": registry.environment(name).tiers,
            "families": [
                {"name": family.name, "summary": family.summary, "tiers": family.tiers}
                for family in registry.families(name).values()
            ],
        }
        for name in registry.environment_names()
    ]


def task_named(text: str) -> str:
    """A task id, checked. A scenario file's path is no id, and so is refused."""
    task = TaskId.parse(text)
    if task.split == "heldout":
        raise InputError("Held-out tasks are kept for `pagergym eval`. Choose train or public.")
    return registry.resolve(task).name


class Roster:
    """A task's own scripted policies, and the agents that were given on the command line."""

    def __init__(self, given: Iterable[AgentFactory] = ()) -> None:
        self._given = {agent.name: agent for agent in given}

    def names(self, task: str) -> dict[str, list[str]]:
        policies = policies_of(registry.resolve(task))
        scripted = [policy for policy in policies if policy.name not in self._given]
        return {
            "yours": list(self._given),
            "baselines": [policy.name for policy in scripted if not policy.shared],
            "probes": [policy.name for policy in scripted if policy.shared],
        }

    def agent(self, name: str, task: str) -> AgentFactory:
        offered = [each for names in self.names(task).values() for each in names]
        if name not in offered:
            raise InputError(
                f"{unknown('agent', name, offered)} To add a model or an agent of your own, "
                "give `pagergym view` --model or --agent."
            )
        return self._given.get(name) or load_agent(name)
