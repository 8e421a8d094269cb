"""Seat an agent of the user's, such as a model, in a role that the caller does not play."""

from __future__ import annotations

import copy
import uuid
from collections.abc import Callable, Sequence
from typing import Any

from pagergym.core.errors import InfrastructureError, InputError, PagergymError
from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Agent
from pagergym.core.text import clip
from pagergym.core.tools import Result, Tool
from pagergym.envs.desk.simulation.views import Screen, View
from pagergym.envs.desk.tools import Call

Teammate = Agent | Callable[[], Agent]


class AgentSeat:
    """Shows the agent the observations that it would get if its role were played."""

    def __init__(
        self, role: str, teammate: Teammate, system: str, tools: Callable[[], Sequence[Tool]]
    ) -> None:
        is_agent = isinstance(teammate, Agent) and not isinstance(teammate, type)
        agent = teammate() if callable(teammate) and not is_agent else teammate
        if not isinstance(agent, Agent):
            raise InputError(f"The teammate for {role} must be an agent, or return one if called.")
        self._agent: Agent | None = agent
        self._role = role
        self._system = system
        self._tools = tools
        self._id = uuid.uuid4().hex
        self._screen = Screen()
        self._version = 0
        self._malformed: str | None = None

    def __call__(self, view: View, result: Result | None) -> Call | None:
        if self._agent is None:
            return None
        if self._malformed:
            result = Result(f"That was not a valid action: {self._malformed}", ok=False)
        observation = self._observation(view, result or Result(""))
        try:
            reply = self._agent.act(observation)
        except Exception as error:
            if _is_an_outage(error):
                raise InfrastructureError(f"the {self._role} teammate failed: {error}") from error
            reply = None
        if reply is None:
            self._agent = None
            return None
        action = Action.parse(reply)
        self._malformed = action.malformed
        return as_call(self._role, action)

    def _observation(self, view: View, result: Result) -> Observation:
        news: dict[str, Any] = {} if self._version else {"system": self._system}
        if view["schema_version"] != self._version:
            self._version = view["schema_version"]
            news["tools"] = [tool.spec for tool in self._tools()]
        return Observation(
            episode_id=self._id,
            step=view["step"] - 1,
            role=self._role,
            text=clip(self._screen.render(view, result.text)),
            ok=result.ok,
            budget_left=view["last_step"] - view["step"] + 1,
            data=copy.deepcopy(view),
            **news,
        )


def _is_an_outage(error: Exception) -> bool:
    """A full context is not one: the player's messages can cause it, to get out of a score."""
    ours = isinstance(error, InfrastructureError | InputError)
    return ours or not isinstance(error, PagergymError)


def as_call(role: str, action: Action) -> Call:
    """An action as the log knows it. One that is malformed or another role's names no tool."""
    if action.malformed is not None or action.role not in (None, role):
        return Call("", {})
    return Call(action.tool, action.args)
