"""What the model APIs have in common."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from contextlib import AbstractContextManager
from typing import Any

from pagergym.agents.chat import ChatMessage
from pagergym.agents.meter import Spend, figure
from pagergym.agents.model import Reply

Json = dict[str, Any]


class Api(ABC):
    """One wire format. Reading an answer of another shape may raise any error of bad data."""

    sdk = "openai", "OpenAI"
    """The maker's package, and its client class."""
    key_variable = "OPENAI_API_KEY"
    url_variable = "OPENAI_BASE_URL"
    path: str
    """Where requests go, below `root`."""

    def root(self, base_url: str) -> str:
        """The address as the SDK wants it."""
        return base_url.rstrip("/")

    @abstractmethod
    def request(
        self, messages: list[ChatMessage], tools: list[Json], max_tokens: int, effort: str | None
    ) -> Json:
        """A request's body, less the model's name and the sampling settings."""

    @abstractmethod
    def send(self, client: Any, body: Json) -> AbstractContextManager[Any]:
        """The unread answer. `extra_body` carries the body, so that the SDK alters no field."""

    @abstractmethod
    def reply(self, answer: Json) -> Reply:
        """The model's turn, without its spend."""

    @abstractmethod
    def spend(self, usage: object) -> Spend:
        """Read an answer's `usage`. What makes no sense counts as 0."""

    def error(self, answer: Json) -> object:
        """A failure that is reported inside a 200, if there is one."""
        return answer.get("error")


def tokens(usage: object, *path: str) -> int:
    """The count at this path in `usage`."""
    for key in path:
        usage = usage.get(key) if isinstance(usage, dict) else None
    return int(figure(usage) or 0)


def openai_spend(usage: object, prompt: str, completion: str) -> Spend:
    """OpenAI's two APIs count alike, under different names."""
    read = tokens(usage, prompt)
    cached = tokens(usage, f"{prompt}_details", "cached_tokens")
    cached = min(read, cached or tokens(usage, "prompt_cache_hit_tokens"))
    written = tokens(usage, completion)
    thought = tokens(usage, f"{completion}_details", "reasoning_tokens")
    # Some providers bill for thinking that they count in the total only.
    written = max(written, tokens(usage, "total_tokens") - read) if read else written
    stored = min(read - cached, tokens(usage, f"{prompt}_details", "cache_write_tokens"))
    return Spend(read, written, cached, thought, stored, reported_cost(usage))


def reported_cost(usage: object) -> float | None:
    """The provider's own figure, as gateways give it."""
    return figure(usage.get("cost")) if isinstance(usage, dict) else None


def joined(parts: Iterable[Json] | None, *keys: str, separator: str = "\n") -> str:
    """The text under these keys in each part."""
    found = (part.get(key) for part in parts or () if isinstance(part, dict) for key in keys)
    return separator.join(text for text in found if text and isinstance(text, str))
