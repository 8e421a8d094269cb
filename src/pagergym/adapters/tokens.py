"""A conversation as the very tokens that a model read and wrote."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from pagergym.agents.chat import ChatMessage
from pagergym.core.errors import InputError

_SAID, _HEARD = "PAGERGYM-SAID", "PAGERGYM-HEARD"


class TokenTranscript:
    """Sampled ids are appended as they are, since tokenising their text can give other ids."""

    def __init__(self, tokenizer: Any, opening: list[ChatMessage]) -> None:
        self._tokenizer = tokenizer
        self.ids = self._encode(self._render(opening))
        self.logprobs: list[float | None] = [None] * len(self.ids)
        """None where the token was not sampled."""
        exchange = [("user", "."), ("assistant", _SAID), ("user", _HEARD)]
        text = self._render([{"role": role, "content": content} for role, content in exchange])
        before, found, after = text.partition(_SAID)[2].partition(_HEARD)
        if not found:
            raise InputError("The tokenizer's chat template does not show a conversation's turns.")
        self._before, self._after = self._encode(before), self._encode(after)

    def say(self, ids: Sequence[int], logprobs: Sequence[float]) -> str:
        """Append what the model sampled, and return its text."""
        self.ids += ids
        self.logprobs += logprobs
        ended = ids and ids[-1] in (self._tokenizer.eos_token_id, *self._before[:1])
        return str(self._tokenizer.decode(ids[:-1] if ended else ids))

    def hear(self, text: str) -> None:
        """Append a user's turn. Control tokens that the text spells out stay text."""
        before = self._before[1:] if self.ids[-1:] == self._before[:1] else self._before
        added = [*before, *self._encode(text, split_special_tokens=True), *self._after]
        self.ids += added
        self.logprobs += [None] * len(added)

    def trim(self) -> None:
        """Drop what follows the last sampled token."""
        while self.ids and self.logprobs[-1] is None:
            self.ids.pop()
            self.logprobs.pop()

    def _render(self, messages: list[ChatMessage]) -> str:
        template = self._tokenizer.apply_chat_template
        return str(template(messages, tokenize=False, add_generation_prompt=True))

    def _encode(self, text: str, **settings: bool) -> list[int]:
        return list(self._tokenizer.encode(text, add_special_tokens=False, **settings))
