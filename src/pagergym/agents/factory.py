"""A named source of agents: one is made for each role of each episode."""

from __future__ import annotations

import inspect
import os
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from importlib import import_module
from typing import Any

from pagergym.agents.meter import Spend
from pagergym.core.environment import Family, Task
from pagergym.core.episode import Episode
from pagergym.core.errors import InputError, unknown
from pagergym.core.messages import Action, Observation
from pagergym.core.panels import Panel
from pagergym.core.policy import Agent, Moves, Policy, ScriptedAgent, named
from pagergym.core.rollout import Playable
from pagergym.envs import registry


class AgentFactory(ABC):
    """Keep subclasses picklable, so that episodes can run in other processes."""

    name: str

    @abstractmethod
    def create(self, episode: Playable, role: str) -> Agent:
        """A fresh agent. What `meter.spend_of` finds on it is recorded."""

    def settings(self) -> dict[str, Any]:
        """What makes this agent what it is, as JSON data with no secret. Resume compares it."""
        return {}

    def check(self, task: str) -> None:
        """Before a run, raise `InputError` if this agent cannot play the task."""
        return

    def cost_of(self, spend: Spend) -> float | None:
        """What one reply of this size would cost, if that is known."""
        return None


class ClosingAgent(ABC):
    """An agent that holds something, such as a process. A run closes it when its episode ends."""

    @abstractmethod
    def act(self, observation: Observation) -> Action | None:
        """As `Agent.act`."""

    @abstractmethod
    def finish(self) -> list[Panel]:
        """The episode is over: wind down in good order, and return what a reader should see."""

    @abstractmethod
    def close(self) -> None:
        """Let go at once, and make `act` return. It may be called twice, and from any thread."""


def load_agent(name: str) -> AgentFactory:
    """`noop`, the name of a task's scripted policy, or `module:object`."""
    if ":" in name:
        return ImportedAgents(name)
    name = name.strip().lower()
    return NoopAgents() if name == NOOP.name else ScriptedAgents(name)


def _do_nothing(world: object, observation: Observation) -> Moves:
    yield from ()


NOOP = Policy("noop", _do_nothing, expect="fails")


def policies_of(task: Task[Family]) -> list[Policy]:
    """The task's scripted policies, `noop` included."""
    return [NOOP, *registry.environment(task.id.env).policies(task)]


class NoopAgents(AgentFactory):
    """Ends each episode at once."""

    name = NOOP.name

    def create(self, episode: Playable, role: str) -> Agent:
        return ScriptedAgent(NOOP, None)


@dataclass
class ScriptedAgents(AgentFactory):
    """Plays each task's own policy of this name."""

    name: str

    def create(self, episode: Playable, role: str) -> Agent:
        if not isinstance(episode, Episode):
            raise InputError(
                f"The {self.name} agent reads the task's answer, which a server never sends. "
                "Run it on the machine that runs the episodes."
            )
        return ScriptedAgent(self._policy(episode.task), episode.world)

    def check(self, task: str) -> None:
        self._policy(registry.resolve(task))

    def _policy(self, task: Task[Family]) -> Policy:
        policies = policies_of(task)
        if policy := named(policies, self.name):
            return policy
        problem = unknown("agent", self.name, (policy.name for policy in policies))
        raise InputError(
            f"{task.id.env}/{task.id.family} has no policy of that name. {problem} "
            "Your own agent goes by module:object, and a model by --model."
        )


@dataclass
class ImportedAgents(AgentFactory):
    """`module:object`: an agent class, a function that makes an agent, or an `act` function."""

    name: str

    def create(self, episode: Playable, role: str) -> Agent:
        target = self._target()
        if isinstance(target, AgentFactory):
            return target.create(episode, role)
        if not inspect.isclass(target):
            if isinstance(target, Agent):
                return target
            if _takes_one_argument(target):
                return _FunctionAgent(target)
        try:
            agent = target()
        except Exception as error:
            raise InputError(f"{self.name}() failed: {type(error).__name__}: {error}") from error
        if not isinstance(agent, Agent):
            raise InputError(f"{self.name}() must return an object with act(observation).")
        return agent

    def settings(self) -> dict[str, Any]:
        target = self._target()
        return target.settings() if isinstance(target, AgentFactory) else {}

    def check(self, task: str) -> None:
        if isinstance(target := self._target(), AgentFactory):
            target.check(task)

    def _target(self) -> Any:
        module, _, path = self.name.partition(":")
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        try:
            target = reduce(getattr, path.split("."), import_module(module))
        except Exception as error:
            cause = f"{type(error).__name__}: {error}"
            raise InputError(f"Cannot load the agent {self.name} ({cause}).") from error
        if not callable(target) and not isinstance(target, Agent | AgentFactory):
            raise InputError(f"{self.name} must be a class, a function or have act(observation).")
        return target


@dataclass
class _FunctionAgent:
    function: Callable[[Observation], Action | None]

    def act(self, observation: Observation) -> Action | None:
        return self.function(observation)


def _takes_one_argument(function: Callable[..., object]) -> bool:
    parameters = inspect.signature(function).parameters.values()
    positional = [p for p in parameters if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    return sum(parameter.default is parameter.empty for parameter in positional) == 1
