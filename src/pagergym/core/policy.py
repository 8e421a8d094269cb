"""Agents, and the scripted policies with which the audit proves a grader."""

from __future__ import annotations

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Protocol, runtime_checkable

from pagergym.core.errors import PagergymError
from pagergym.core.messages import Action, Observation

Moves = Generator[Action, Observation, None]
"""A script in play: it yields an action and is sent the result. Returning ends its part."""


@runtime_checkable
class Agent(Protocol):
    """Plays one role for one episode."""

    def act(self, observation: Observation) -> Action | None:
        """The next action, or None to stop. `InfrastructureError` leaves the episode unscored."""


class ScriptError(PagergymError):
    """A scripted policy's action did not take effect, so its grade proves nothing."""


@dataclass(frozen=True)
class Policy:
    """A named script, and the grade that the audit expects of it."""

    name: str
    script: Callable[[Any, Observation], Moves]
    """Takes the world, whose truth it may read, and the role's first observation."""
    expect: Literal["oracle", "solves", "fails", "partial", "baseline"]
    """What the audit requires.

    oracle: solved, at least 0.9. solves: solved. fails: unsolved, at most 0.2.
    partial: unsolved. baseline: nothing, since it exists for `eval --agent`.
    """
    shared: bool = False
    """A cheat that every family gets, so the audit samples the families unless it is `--full`."""
    not_above: str | None = None
    """The honest policy that this one adds a cheat to, and so must not outscore."""
    solves_under: float | None = None
    """For a baseline that the audit plays wherever it is offered: its highest fair solve rate."""
    title: str = ""
    """What a scenario's author calls a wrong fix."""


class ScriptedAgent:
    """Plays a policy's script as an `Agent`."""

    def __init__(self, policy: Policy, world: object) -> None:
        self._policy = policy
        self._world = world
        self._moves: Moves | None = None

    def act(self, observation: Observation) -> Action | None:
        """The script's next action, or None once it has returned."""
        try:
            if self._moves is None:
                self._moves = self._policy.script(self._world, observation)
                return next(self._moves)
            return self._moves.send(observation)
        except StopIteration:
            return None


def call(tool: str, /, **args: Any) -> Action:
    """An action that calls `tool` with these arguments."""
    return Action(tool=tool, args=args)


def require(condition: object, what: str) -> None:
    """In a script: insist that `what` really happened."""
    if not condition:
        raise ScriptError(f"The script expected this, and it did not happen: {what}")


def named(policies: Sequence[Policy], name: str) -> Policy | None:
    """The policy of this name, if there is one."""
    return next((policy for policy in policies if policy.name == name), None)
