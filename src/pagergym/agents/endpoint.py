"""A chat model behind an OpenAI-compatible endpoint."""

from __future__ import annotations

import json
import math
import os
import random
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from functools import cache
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from pagergym.agents.chat import ChatMessage
from pagergym.agents.llm import Call, ContextOverflow, NoNativeTools, Reply
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.text import clip, valid_unicode

if TYPE_CHECKING:
    from openai import OpenAI

MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 600

# Anything shorter is a placeholder for a local server, and would match ordinary words.
_SHORTEST_KEY = 6
_TOO_LONG = re.compile(
    r"context[ _-]?(length|size|window|limit)|maximum context|too many tokens|max.model.len"
    r"|(prompt|input|request) (is )?too (long|large)|longer than the (model|maximum)"
    r"|prompt has \d+ tokens|exceeds the maximum number of tokens"
    r"|max_(new_|completion_)?tokens.{0,40}(too large|must be <=)",
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(
    r"(not support|unsupported|unknown|unrecognized|unexpected).{0,60}(tool|function)"
    r"|(tool|function).{0,60}(not supported|unsupported|not enabled|requires --)",
    re.IGNORECASE,
)
_client_lock = threading.Lock()


class _Failure(Exception):
    """One request that gave no reply. `status` is None if no HTTP error came either."""

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def passing(self) -> bool:
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500


@dataclass
class Endpoint:
    """The key is read from the variable `api_key_env` when it is needed, and never written down."""

    model: str
    base_url: str = field(repr=False)
    api_key_env: str = "OPENAI_API_KEY"
    temperature: float | None = None
    timeout: float = 600.0
    retries: int = 5
    backoff: float = 0.5
    """Seconds before the first retry. Each later one waits twice as long."""
    _limit_name: str = field(default="max_tokens", init=False, repr=False)

    def __post_init__(self) -> None:
        try:
            address = urlsplit(self.base_url)
            usable = address.scheme in ("http", "https") and address.hostname and address.port != 0
        except ValueError:
            usable = False
        if not usable:
            raise InputError("The base URL must read like http://127.0.0.1:8000/v1.")
        if not (self._key().isascii() and self._key().isprintable()):
            raise InputError(f"{self.api_key_env} holds characters that no API key has.")
        if not 0 < self.timeout < math.inf or self.retries < 0:
            raise InputError("The timeout must be above 0, and retries cannot be negative.")
        if self.temperature is not None and not 0 <= self.temperature < math.inf:
            raise InputError(f"The temperature must be 0 or more, not {self.temperature}.")

    def settings(self) -> dict[str, Any]:
        return {"model": self.model, "temperature": self.temperature}

    def complete(
        self, messages: list[ChatMessage], tools: list[dict[str, Any]], max_tokens: int
    ) -> Reply:
        try:
            return self._with_retries(messages, tools, max_tokens)
        except _Failure as failure:
            raise self._blame(failure, messages, tools) from None

    def _with_retries(
        self, messages: list[ChatMessage], tools: list[dict[str, Any]], max_tokens: int
    ) -> Reply:
        attempt = 0
        while True:
            limit_name = self._limit_name
            try:
                return self._request(messages, tools, {limit_name: max_tokens})
            except _Failure as failure:
                if limit_name == "max_tokens" and _wants_new_limit_name(failure):
                    self._limit_name = "max_completion_tokens"
                    continue
                too_long_a_wait = failure.retry_after > MAX_RETRY_AFTER_SECONDS
                final = not failure.passing or _overflowed(failure) or too_long_a_wait
                if final or attempt >= self.retries:
                    raise
                backoff = min(MAX_BACKOFF_SECONDS, self.backoff * 2 ** min(attempt, 30))
                time.sleep(max(failure.retry_after, backoff * random.uniform(0.75, 1.25)))
                attempt += 1

    def _blame(
        self, failure: _Failure, messages: list[ChatMessage], tools: list[dict[str, Any]]
    ) -> Exception:
        address = urlsplit(self.base_url)
        server = address.netloc.rpartition("@")[2]
        reason = f"the model server at {server} failed: {failure}"
        if _overflowed(failure):
            return ContextOverflow(str(failure))
        if failure.status not in (400, 422, 500):
            return InfrastructureError(reason)
        roles = [message["role"] for message in messages]
        if "assistant" not in roles:
            refuses_tools = tools and _NO_TOOLS.search(str(failure))
            return NoNativeTools(reason) if refuses_tools else InfrastructureError(reason)
        # If the briefing alone still gets a reply, then it is the agent's own conversation that the
        # server chokes on, and that must not be a way to go unscored.
        try:
            self._request(messages[: roles.index("assistant")], tools, {self._limit_name: 16})
        except _Failure:
            return InfrastructureError(reason)
        return ContextOverflow(str(failure))

    def _request(
        self, messages: list[ChatMessage], tools: list[dict[str, Any]], limit: dict[str, int]
    ) -> Reply:
        import openai  # slow to import

        request: dict[str, Any] = {"model": self.model, "messages": messages, **limit}
        if tools:
            request["tools"] = tools
        if self.temperature is not None:
            request["temperature"] = self.temperature
        with _client_lock:
            client = _client(self.base_url, self._key() or "unused", self.timeout)
        try:
            body = client.chat.completions.with_raw_response.create(**request).text
        except openai.APIStatusError as error:
            text = f"HTTP {error.status_code}: {self._excerpt(error.response.text)}"
            wait = retry_after(error.response.headers.get("retry-after"))
            raise _Failure(text, error.status_code, wait) from None
        except openai.APITimeoutError:
            raise _Failure(f"no reply within {self.timeout:g} s") from None
        except openai.APIError as error:
            raise _Failure(self._excerpt(f"{error} {error.__cause__ or ''}")) from None
        try:
            return _reply(json.loads(body))
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise _Failure(f"its answer was no chat completion: {self._excerpt(body)!r}") from None

    def _key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip()

    def _excerpt(self, text: str) -> str:
        """Servers quote a key that they refuse."""
        for secret in (self._key(), urlsplit(self.base_url).password):
            if secret and len(secret) >= _SHORTEST_KEY:
                text = text.replace(secret, "[key]")
        return valid_unicode(clip(text.strip(), 600))


def retry_after(header: str | None) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date."""
    with suppress(ValueError, OverflowError):
        return max(0.0, float(header or 0))
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header or "").timestamp() - time.time())
    return 0.0


@cache
def _client(base_url: str, key: str, timeout: float) -> OpenAI:
    from openai import OpenAI

    return OpenAI(base_url=base_url, api_key=key, timeout=timeout, max_retries=0)


def _overflowed(failure: _Failure) -> bool:
    said_so = failure.status in (400, 422, 500) and _TOO_LONG.search(str(failure))
    return failure.status == 413 or bool(said_so)


def _wants_new_limit_name(failure: _Failure) -> bool:
    text = str(failure)
    return failure.status == 400 and "max_completion_tokens" in text and not _overflowed(failure)


def _reply(completion: dict[str, Any]) -> Reply:
    message = completion["choices"][0]["message"]
    text = message.get("content") or message.get("refusal") or ""
    if isinstance(text, list):
        text = "".join(part.get("text") or "" for part in text)
    calls = []
    for call in message.get("tool_calls") or ():
        function = call.get("function") or {}
        calls.append(
            Call(str(call.get("id") or ""), function.get("name"), function.get("arguments"))
        )
    usage = completion.get("usage") or {}
    tokens = [int(usage.get(kind) or 0) for kind in ("prompt_tokens", "completion_tokens")]
    return Reply(str(text), calls, *tokens)
