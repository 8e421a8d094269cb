"""A model behind an HTTP API, and whose fault it is when no reply comes."""

from __future__ import annotations

import json
import math
import os
import random
import re
import time
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any
from urllib.parse import urlsplit

from pagergym.agents.apis import APIS
from pagergym.agents.apis.base import Json
from pagergym.agents.chat import ChatMessage
from pagergym.agents.meter import Spend
from pagergym.agents.model import Call, ContextOverflow, NoNativeTools, Refusal, Reply
from pagergym.agents.prices import Price, priced
from pagergym.agents.transport import Failure, exchange
from pagergym.core.errors import InfrastructureError, InputError, require_known
from pagergym.core.text import clip, valid_unicode

MAX_BACKOFF_SECONDS = 30
MAX_RETRY_AFTER_SECONDS = 600

# Anything shorter is a placeholder for a local server, and would match ordinary words.
_SHORTEST_KEY = 6
# What the model wrote can cause these. Gateways answer 403 when their moderation flags it.
_REFUSALS = (200, 400, 403, 422, 500)
_OUR_FIELDS = ("model", "messages", "input", "system", "tools", "stream")
_TOO_LONG = re.compile(
    r"context[ _-]?(length|size|window|limit)|maximum context|too many tokens|max.model.len"
    r"|(prompt|input|request) (is )?too (long|large)|longer than the (model|maximum)"
    r"|prompt has \d+ tokens|exceeds the maximum number of tokens"
    r"|max_(new_|completion_)?tokens.{0,40}(too large|must be <=)",
    re.IGNORECASE,
)
_NO_TOOLS = re.compile(
    r"(not support|unsupported|unknown|unrecognized|unexpected).{0,60}(tool|function)"
    r"|(tool|function).{0,60}(not supported|unsupported|not enabled|requires --)"
    r"|no endpoints.{0,40}support tool",
    re.IGNORECASE,
)
_BROKEN_CALL = re.compile(
    r"tool_use_failed|malformed_function_call|error parsing tool call", re.IGNORECASE
)


@dataclass
class Endpoint:
    """The key is read from the variable `api_key_env` when it is needed, and never written down."""

    model: str
    base_url: str = field(repr=False)
    api_key_env: str = ""
    """By default OPENAI_API_KEY, or ANTHROPIC_API_KEY for that API."""
    temperature: float | None = None
    timeout: float = 600.0
    retries: int = 5
    backoff: float = 0.5
    """Seconds before the first retry. Each later one waits twice as long."""
    _: KW_ONLY
    api: str = "chat"
    reasoning_effort: str | None = None
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    """Fields for every request. Each replaces ours of the same name, and None removes it."""
    price: Price | None = None
    _limit_name: str = field(default="max_tokens", init=False, repr=False)

    def __post_init__(self) -> None:
        self.api = require_known("API", self.api.strip().lower(), APIS)
        self.api_key_env = self.api_key_env or APIS[self.api].key_variable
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
        if taken := [name for name in _OUR_FIELDS if name in self.extra_body]:
            raise InputError(f"The extra body cannot set {taken[0]}, which pagergym fills in.")

    def settings(self) -> dict[str, Any]:
        """Choices at their defaults are left out, so that a run without them resumes."""
        chosen = {
            "api": self.api != "chat" and self.api,
            "reasoning_effort": self.reasoning_effort,
            "extra_body": dict(self.extra_body),
        }
        always = {"model": self.model, "temperature": self.temperature}
        return always | {name: value for name, value in chosen.items() if value}

    def complete(
        self, messages: list[ChatMessage], tools: list[dict[str, Any]], max_tokens: int
    ) -> Reply:
        """Ask the model, and try again while the trouble may pass."""
        attempt = 0
        while True:
            limit_name = self._limit_name
            try:
                return self._request(self._body(messages, tools, max_tokens))
            except Failure as failure:
                if failure.status in _REFUSALS and _BROKEN_CALL.search(str(failure)):
                    # The server could not read what the model wrote, which is the model's slip.
                    return Reply(calls=[Call("", None, None)])
                if limit_name == "max_tokens" and _wants_new_limit_name(failure):
                    self._limit_name = "max_completion_tokens"
                    continue
                too_long_a_wait = failure.retry_after > MAX_RETRY_AFTER_SECONDS
                final = not failure.passing or _overflowed(failure) or too_long_a_wait
                if final or attempt >= self.retries:
                    raise self._blame(failure, bool(tools)) from None
                backoff = min(MAX_BACKOFF_SECONDS, self.backoff * 2 ** min(attempt, 30))
                time.sleep(max(failure.retry_after, backoff * random.uniform(0.75, 1.25)))
                attempt += 1

    def priced(self, spend: Spend) -> Spend:
        """One reply's spend, with its cost if that can be known."""
        return priced(spend, self.model, self.base_url, self.price)

    def explain(self, failure: Failure) -> str:
        """The failure in the server's own words, without secrets, and what to check."""
        api = APIS[self.api]
        address = urlsplit(api.root(self.base_url))
        hint = ""
        if failure.status in (401, 403):
            state = "" if self._key() else ", which is not set"
            hint = f" The key comes from {self.api_key_env}{state} (see --api-key-env)."
        elif failure.status in (404, 405):
            hint = f" The path was {address.path}{api.path}: check --base-url, --api"
            hint += " and --model."
        elif self.api == "chat" and "/responses" in str(failure):
            hint = " Try --api responses."
        words = clip(self.redact(str(failure)).strip(), 600)
        return f"the model server at {address.netloc.rpartition('@')[2]} failed: {words}{hint}"

    def redact(self, text: str) -> str:
        """Servers quote a key that they refuse."""
        for secret in (self._key(), urlsplit(self.base_url).password):
            if secret and len(secret) >= _SHORTEST_KEY:
                text = text.replace(secret, "[key]")
        return valid_unicode(text)

    def _blame(self, failure: Failure, with_tools: bool) -> Exception:
        reason = self.explain(failure)
        if _overflowed(failure):
            return ContextOverflow(reason)
        # Where the server names a better API, falling back to text would hide the model's skill.
        no_tools = with_tools and _NO_TOOLS.search(str(failure)) and "/responses" not in reason
        if no_tools and failure.status in (*_REFUSALS, 404):
            return NoNativeTools(reason)
        return Refusal(reason) if failure.status in _REFUSALS else InfrastructureError(reason)

    def _body(self, messages: list[ChatMessage], tools: list[Json], max_tokens: int) -> Json:
        body = APIS[self.api].request(messages, tools, max_tokens, self.reasoning_effort)
        if self.api == "chat":
            body[self._limit_name] = body.pop("max_tokens")
        body |= {"model": self.model, "temperature": self.temperature, **self.extra_body}
        return {name: value for name, value in body.items() if value is not None}

    def _request(self, body: Json) -> Reply:
        api = APIS[self.api]
        text = exchange(api, self.base_url, self._key() or "unused", body, self.timeout)
        try:
            answer = _sendable(text)
            if error := api.error(answer):
                code = error.get("code") if isinstance(error, dict) else None
                busy = isinstance(code, int) and code not in _REFUSALS
                raise Failure(f"an error inside HTTP 200: {error}", None if busy else 200)
            reply = api.reply(answer)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Failure(f"its answer was no {self.api} reply: {text}") from None
        spend = self.priced(api.spend(answer.get("usage")))
        counts = {kind: getattr(spend, kind) for kind in ("prompt_tokens", "completion_tokens")}
        return replace(reply, spend=spend, **counts)

    def _key(self) -> str:
        return os.environ.get(self.api_key_env, "").strip()


def _sendable(text: str) -> Json:
    """The answer, less what no request can carry back: lone surrogates, NaN and infinity."""
    lenient = json.dumps(json.loads(text), ensure_ascii=False)
    answer: Json = json.loads(valid_unicode(lenient), parse_constant=lambda name: None)
    return answer


def _overflowed(failure: Failure) -> bool:
    said_so = failure.status in _REFUSALS and _TOO_LONG.search(str(failure))
    return failure.status == 413 or bool(said_so)


def _wants_new_limit_name(failure: Failure) -> bool:
    text = str(failure)
    return failure.status == 400 and "max_completion_tokens" in text and not _overflowed(failure)
