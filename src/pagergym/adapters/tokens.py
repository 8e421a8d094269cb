"""A conversation as the very tokens that a model read and wrote."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pagergym.adapters.chat_format import ChatFormat
from pagergym.agents.chat import ChatMessage


class TokenTranscript:
    """Sampled ids are appended as they are, since tokenising their text can give other ids."""

    def __init__(self, tokenizer: Any, opening: list[ChatMessage]) -> None:
        self._format = ChatFormat(tokenizer, "bare")
        self.ids = self._format.prompt(opening, ())
        self.logprobs: list[float | None] = [None] * len(self.ids)
        """None where the token was not sampled."""

    def say(self, ids: Sequence[int], logprobs: Sequence[float]) -> str:
        """Append what the model sampled, and return its text."""
        self.ids += ids
        self.logprobs += logprobs
        return self._format.decode(ids)

    def hear(self, text: str) -> None:
        """Append a user's turn."""
        added = self._format.bridge([{"role": "user", "content": text}], self.ids[-1])
        self.ids += added
        self.logprobs += [None] * len(added)

    def trim(self) -> None:
        """Drop what follows the last sampled token."""
        while self.ids and self.logprobs[-1] is None:
            self.ids.pop()
            self.logprobs.pop()
