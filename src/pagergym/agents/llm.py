"""An agent that asks a chat model what to do."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from pagergym.agents import chat
from pagergym.agents.conversation import Conversation
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.factory import AgentFactory
from pagergym.agents.meter import Meter, Spend
from pagergym.agents.model import Call, ChatModel, ContextOverflow, NoNativeTools, Refusal, Reply
from pagergym.agents.parsing import read_reply
from pagergym.core.errors import InfrastructureError, InputError, require_known
from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Agent
from pagergym.core.rollout import Playable

__all__ = ["Call", "ChatAgent", "ChatAgents", "ChatModel", "ContextOverflow", "Reply"]

TOOL_MODES = ("auto", "native", "text")

_SHORTEST_REPLY = 64
_SMALLEST_CONTEXT = 256
_CONNECTION_TEST = "This is a connection test. Call any one tool. Nothing will be run."


@dataclass
class ChatAgents(AgentFactory):
    """`auto` uses native tool calls, unless the server refuses or drops them."""

    name: str
    model: ChatModel
    tool_calls: str = "auto"
    max_tokens: int = 4096
    system_prompt: str = ""
    """Added to the task's own."""

    def __post_init__(self) -> None:
        require_known("way to call tools", self.tool_calls, TOOL_MODES)
        if self.max_tokens < 1:
            raise InputError(f"max_tokens must be 1 or more, not {self.max_tokens}.")

    def create(self, episode: Playable, role: str) -> Agent:
        return ChatAgent(self.model, self.tool_calls, self.max_tokens, self.system_prompt)

    def settings(self) -> dict[str, Any]:
        return {
            **self.model.settings(),
            "tool_calls": self.tool_calls,
            "max_tokens": self.max_tokens,
            **({"system_prompt": self.system_prompt} if self.system_prompt else {}),
        }

    def cost_of(self, spend: Spend) -> float | None:
        return self.model.priced(spend).cost if isinstance(self.model, Endpoint) else None


class ChatAgent:
    """Plays one role for one episode. `meter` holds what it spent, and what went wrong."""

    def __init__(
        self,
        model: ChatModel,
        tool_calls: str = "auto",
        max_tokens: int = 4096,
        system_prompt: str = "",
    ) -> None:
        self.meter = Meter(tool_calls="text" if tool_calls == "text" else "native")
        self._model = model
        self._may_switch = tool_calls == "auto"
        self._max_tokens = max_tokens
        self._system_prompt = system_prompt
        self._conversation: Conversation | None = None
        self._last_prompt = (0, 0)

    @property
    def prompt_tokens(self) -> int:
        """All that the model has read."""
        return self.meter.spend.prompt_tokens

    @property
    def completion_tokens(self) -> int:
        """All that the model has written."""
        return self.meter.spend.completion_tokens

    def act(self, observation: Observation) -> Action | None:
        """The last reply's next call, or else the first call of a new reply."""
        if self._conversation is None:
            system = "\n\n".join(filter(None, [observation.system, self._system_prompt]))
            first = observation.model_copy(update={"system": system})
            self._conversation = Conversation(first, list(first.tools or ()))
        elif queued := self._conversation.hear(observation):
            return queued
        conversation = self._conversation
        reply = self._ask(conversation)
        if self._may_switch and self._tools_were_dropped(conversation, reply):
            self.meter.tool_calls = "text"
            reply = self._ask(conversation)
        self._may_switch = False
        turn = read_reply(reply)
        self._count(conversation, reply, turn)
        conversation.turns.append(turn)
        return turn.actions[0]

    def _ask(self, conversation: Conversation) -> Reply:
        """A model never gets out of its episode by what it wrote: that is rebuilt or dropped."""
        room_to_reply, examined = self._max_tokens, False
        while True:
            try:
                return self._send(conversation)
            except (ContextOverflow, NoNativeTools, Refusal) as error:
                trouble = error
            if isinstance(trouble, NoNativeTools) and self._may_switch:
                self.meter.tool_calls, self._may_switch = "text", False
                continue
            if not isinstance(trouble, ContextOverflow):
                if not conversation.turns:
                    raise trouble
                if not examined:
                    if reply := self._rephrased(conversation):
                        return reply
                    if not self._takes_conversations(conversation):
                        raise trouble
                    examined = True
                    continue  # the server may just have recovered
            if conversation.shorten():
                self.meter.events["trimmed"] += 1
            elif self._max_tokens > _SHORTEST_REPLY:
                self._max_tokens //= 2  # servers count the room for the reply too
            elif conversation.turns:
                conversation.forget(1)
                self.meter.events["trimmed"] += 1
                self._max_tokens = room_to_reply
            elif self.meter.events["replies"]:  # the briefing has fitted before
                raise InfrastructureError(str(trouble))
            else:
                raise trouble

    def _rephrased(self, conversation: Conversation) -> Reply | None:
        """Try again as it is, then with the broken turns rebuilt, and then with all of them."""
        tried: list[Conversation] = []
        mended = [conversation.rebuilt(only_broken=only) for only in (True, False)]
        for attempt in (conversation, *mended):
            if attempt not in tried:
                tried.append(attempt)
                with suppress(ContextOverflow, NoNativeTools, Refusal):
                    reply = self._send(attempt)
                    self.meter.events["rebuilt"] += attempt not in (conversation, mended[0])
                    conversation.turns = attempt.turns
                    return reply
        return None

    def _takes_conversations(self, conversation: Conversation) -> bool:
        """Whether the server takes a second turn when the episode has no part in the first.

        The first is ours, or else the model's answer to a neutral prompt, since some servers take
        only turns that they signed. If it takes neither, the fault is not the model's.
        """
        first = conversation.first.model_copy(update={"system": "", "text": _CONNECTION_TEST})
        test = Conversation(first, conversation.tools)
        result = first.model_copy(update={"text": "Done.", "tools": None})
        ours = chat.Turn([Action(tool=tool.name) for tool in test.tools[:1]], [result])
        with suppress(ContextOverflow, NoNativeTools, Refusal):
            self._send(replace(test, turns=[ours]))
            return True
        with suppress(ContextOverflow, NoNativeTools, Refusal):
            its = read_reply(self._send(test))
            its.results = [result] * len(its.actions)
            self._send(replace(test, turns=[its]))
            return bool(its.call_ids) or not any(turn.call_ids for turn in conversation.turns)
        return False

    def _tools_were_dropped(self, conversation: Conversation, reply: Reply) -> bool:
        """Some chat templates ignore tools. The prompt is then no shorter without them."""
        messages = conversation.messages(native=True)
        size = len(json.dumps(messages))
        believable = size / 10 < reply.prompt_tokens < size / 2
        if self.meter.tool_calls == "text" or reply.calls or not believable:
            return False
        with suppress(ContextOverflow, Refusal):
            return self._complete(messages, [], 16).prompt_tokens == reply.prompt_tokens
        return False

    def _send(self, conversation: Conversation) -> Reply:
        native = self.meter.tool_calls != "text"
        tools = chat.tool_definitions(conversation.tools) if native else []
        return self._complete(conversation.messages(native), tools, self._max_tokens)

    def _complete(
        self, messages: list[chat.ChatMessage], tools: list[dict[str, Any]], max_tokens: int
    ) -> Reply:
        self.meter.check()
        reply = self._model.complete(messages, tools, max_tokens)
        counts = {kind: getattr(reply, kind) for kind in ("prompt_tokens", "completion_tokens")}
        self.meter.add(replace(reply.spend, **counts))
        return reply

    def _count(self, conversation: Conversation, reply: Reply, turn: chat.Turn) -> None:
        events = self.meter.events
        turns, tokens = self._last_prompt
        self._last_prompt = len(conversation.turns), reply.prompt_tokens
        grew = len(conversation.turns) > turns and not events["trimmed"]
        events["stalled"] += grew and _SMALLEST_CONTEXT <= reply.prompt_tokens <= tokens
        events["replies"] += 1
        events["cut"] += reply.cut
        events["no_call"] += not reply.cut and all(action.malformed for action in turn.actions)
