"""The tasks and agents that a page may choose.

A page sends names, and they are looked up here. It cannot name a file, a module or an address.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from pagergym.agents.factory import AgentFactory, load_agent, policies_of
from pagergym.core.environment import Environment
from pagergym.core.errors import InputError, unknown
from pagergym.core.tasks import TaskId
from pagergym.envs import registry
from pagergym.runs.selection import expand


class OfferedTasks:
    """The built-in tasks, and those of the scenarios that were given on the command line."""

    def __init__(self, scenarios: Sequence[str] = ()) -> None:
        self._files: dict[tuple[str, str], str] = {}
        for chosen in expand(scenarios) if scenarios else ():
            if chosen.source is None:
                raise InputError(f"{chosen.prefix} is built in. Name a scenario file or a folder.")
            first = self._files.setdefault((chosen.env, chosen.family), chosen.source)
            if first != chosen.source or chosen.family in registry.listed_families(chosen.env):
                raise InputError(f"{chosen.source}: another family is called {chosen.family}.")

    def environments(self) -> list[dict[str, Any]]:
        """What a page offers. The scenarios' families come first."""
        return [self._describe(registry.environment(n)) for n in registry.environment_names()]

    def task_named(self, text: str) -> str:
        """The name of the task with this id. A file's path is no id, and so is refused."""
        task = TaskId.parse(text)
        if task.split == "heldout":
            raise InputError("Held-out tasks are kept for `pagergym eval`. Choose train or public.")
        file = self._files.get((task.env, task.family))
        return registry.resolve(
            f"{file}/{task.tier}/{task.split}/{task.index}" if file else task
        ).name

    def _describe(self, env: Environment[Any]) -> dict[str, Any]:
        own = [registry.resolve(p).family for (of, _), p in self._files.items() if of == env.name]
        return {
            "name": env.name,
            "summary": env.summary,
            "tiers": list(dict.fromkeys([*env.tiers, *(t for each in own for t in each.tiers)])),
            "families": [
                {"name": family.name, "summary": family.summary, "tiers": family.tiers}
                for family in (*own, *registry.families(env.name).values())
            ],
        }


class OfferedAgents:
    """A task's own scripted policies, and the agents that were given on the command line."""

    def __init__(self, given: Iterable[AgentFactory] = ()) -> None:
        self._given = {agent.name: agent for agent in given}

    def names(self, task: str) -> dict[str, list[str]]:
        """The agents that can play the task, by group."""
        policies = policies_of(registry.resolve(task))
        scripted = [policy for policy in policies if policy.name not in self._given]
        return {
            "yours": list(self._given),
            "baselines": [policy.name for policy in scripted if not policy.shared],
            "probes": [policy.name for policy in scripted if policy.shared],
        }

    def agent(self, name: str, task: str) -> AgentFactory:
        """The agent of this name, or `InputError` if it is not on offer."""
        offered = [each for names in self.names(task).values() for each in names]
        if name not in offered:
            raise InputError(
                f"{unknown('agent', name, offered)} To add a model or an agent of your own, "
                "give `pagergym view` --model or --agent."
            )
        return self._given.get(name) or load_agent(name)
