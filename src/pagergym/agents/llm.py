"""An agent that asks a chat model what to do."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pagergym.agents import chat
from pagergym.agents.factory import AgentFactory
from pagergym.agents.parsing import MAX_CALLS, action_from_call, actions_from_text, with_reasoning
from pagergym.core.errors import InfrastructureError, InputError, PagergymError, unknown
from pagergym.core.messages import Action, Observation, ToolSpec
from pagergym.core.policy import Agent
from pagergym.core.rollout import Playable
from pagergym.core.text import clip

TOOL_MODES = ("auto", "native", "text")

_SHORTEST_RESULT = 200
_SHORTEST_REPLY = 64


class ContextOverflow(PagergymError):
    """The model cannot take this conversation, and might take a shorter one."""


class NoNativeTools(InfrastructureError):
    """The server refuses requests that carry tools."""


@dataclass(frozen=True)
class Call:
    id: str
    name: object
    arguments: object


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0


class ChatModel(Protocol):
    """Threads share one."""

    def complete(
        self, messages: list[chat.ChatMessage], tools: list[dict[str, Any]], max_tokens: int
    ) -> Reply:
        """Raise `ContextOverflow` if it is too long, and `InfrastructureError` if it is down."""

    def settings(self) -> dict[str, Any]:
        """What shapes its replies, with no secret."""


@dataclass
class ChatAgents(AgentFactory):
    """`auto` uses native tool calls, unless the server refuses them."""

    name: str
    model: ChatModel
    tool_calls: str = "auto"
    max_tokens: int = 4096

    def __post_init__(self) -> None:
        if self.tool_calls not in TOOL_MODES:
            raise InputError(unknown("way to call tools", self.tool_calls, TOOL_MODES))
        if self.max_tokens < 1:
            raise InputError(f"max_tokens must be 1 or more, not {self.max_tokens}.")

    def create(self, episode: Playable, role: str) -> Agent:
        return ChatAgent(self.model, self.tool_calls, self.max_tokens)

    def settings(self) -> dict[str, Any]:
        return {
            **self.model.settings(),
            "tool_calls": self.tool_calls,
            "max_tokens": self.max_tokens,
        }


class ChatAgent:
    def __init__(self, model: ChatModel, tool_calls: str = "auto", max_tokens: int = 4096) -> None:
        self.prompt_tokens = 0
        self.completion_tokens = 0
        self._model = model
        self._tool_calls = tool_calls
        self._max_tokens = max_tokens
        self._memory: _Memory | None = None

    def act(self, observation: Observation) -> Action | None:
        if self._memory is None:
            self._memory = _Memory(observation, list(observation.tools or ()))
        elif queued := self._memory.hear(observation):
            return queued
        reply = self._ask(self._memory)
        self.prompt_tokens += reply.prompt_tokens
        self.completion_tokens += reply.completion_tokens
        turn = _read(reply)
        self._memory.turns.append(turn)
        return turn.actions[0]

    def _ask(self, memory: _Memory) -> Reply:
        """An overflow that trimming cannot cure is raised, which ends the episode scored."""
        room_to_reply = self._max_tokens
        while True:
            native = self._tool_calls != "text"
            tools = chat.tool_definitions(memory.tools) if native else []
            try:
                return self._model.complete(memory.messages(native), tools, self._max_tokens)
            except NoNativeTools:
                if self._tool_calls != "auto":
                    raise
                self._tool_calls = "text"
            except ContextOverflow:
                if memory.shorten():
                    continue
                if self._max_tokens > _SHORTEST_REPLY:
                    self._max_tokens //= 2  # servers count the room for the reply too
                elif memory.turns:
                    memory.forget(1)
                    self._max_tokens = room_to_reply
                else:
                    raise


@dataclass
class _Memory:
    """The conversation. The briefing is always kept, and the latest turn is the last to go."""

    first: Observation
    tools: list[ToolSpec]
    turns: list[chat.Turn] = field(default_factory=list)
    forgotten: int = 0

    def hear(self, result: Observation) -> Action | None:
        """Note the last action's result, and return the next action of the same reply, if any."""
        turn = self.turns[-1]
        turn.results.append(result)
        if result.tools is not None:
            self.tools = result.tools
        return turn.actions[len(turn.results)] if len(turn.results) < len(turn.actions) else None

    def messages(self, native: bool) -> list[chat.ChatMessage]:
        first = self.first
        if self.forgotten:
            text = f"{first.text}\n[Your first {self.forgotten} steps are left out to save room.]"
            first = first.model_copy(update={"text": text})
        return chat.chat_messages(first, self.turns, native=native)

    def shorten(self) -> bool:
        """Shorten the conversation and keep the latest turn. Return whether that was possible."""
        if len(self.turns) > 1:
            self.forget(len(self.turns) // 2)
            return True
        return bool(self.turns) and self._halve_results(self.turns[0])

    def forget(self, oldest: int) -> None:
        for result in (result for turn in self.turns[:oldest] for result in turn.results):
            tools = self.first.tools if result.tools is None else result.tools
            update = {"tools": tools, "budget_left": result.budget_left}
            self.first = self.first.model_copy(update=update)
            self.forgotten += 1
        del self.turns[:oldest]

    @staticmethod
    def _halve_results(turn: chat.Turn) -> bool:
        limit = max(len(result.text) for result in turn.results) // 2
        if limit < _SHORTEST_RESULT:
            return False
        turn.results = [r.model_copy(update={"text": clip(r.text, limit)}) for r in turn.results]
        return True


def _read(reply: Reply) -> chat.Turn:
    calls = reply.calls[:MAX_CALLS]
    if not calls:
        return chat.Turn(actions_from_text(reply.text))
    actions = [action_from_call(call.name, call.arguments) for call in calls]
    actions[0] = with_reasoning(actions[0], reply.text)
    ids = [call.id for call in calls]
    return chat.Turn(actions, call_ids=ids if all(ids) and len(set(ids)) == len(ids) else ())
