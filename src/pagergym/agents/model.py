"""What an agent needs of a chat model, however it is reached."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from pagergym.agents.chat import ChatMessage
from pagergym.agents.meter import Spend
from pagergym.core.errors import InfrastructureError, PagergymError


class ContextOverflow(PagergymError):
    """The model cannot take this conversation, and might take a shorter one."""


class NoNativeTools(InfrastructureError):
    """The server refuses requests that carry tools."""


class Refusal(InfrastructureError):
    """The server refuses this request, for a cause that may lie in the conversation."""


@dataclass(frozen=True)
class Call:
    """A native tool call, unchecked. Its arguments are JSON text or a mapping."""

    id: str
    name: object
    arguments: object


@dataclass(frozen=True)
class Reply:
    """One answer of a model."""

    text: str = ""
    calls: Sequence[Call] = ()
    prompt_tokens: int = 0
    completion_tokens: int = 0
    thinking: str = ""
    """Reasoning that came apart from the text. It is recorded, and never searched for calls."""
    cut: bool = False
    """Whether it ended because it reached `max_tokens`."""
    message: ChatMessage | None = None
    """The turn as the server sent it. Without it, the turn is rebuilt from the text and calls."""
    spend: Spend = field(default_factory=Spend)
    """The whole account, where more is known than the two counts above."""


class ChatModel(Protocol):
    """Threads share one."""

    def complete(
        self, messages: list[ChatMessage], tools: list[dict[str, Any]], max_tokens: int
    ) -> Reply:
        """Raise `ContextOverflow` if it is too long, and `InfrastructureError` if it is down."""

    def settings(self) -> dict[str, Any]:
        """What shapes its replies, with no secret."""
