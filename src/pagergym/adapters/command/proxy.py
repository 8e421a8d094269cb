"""A proxy for an outside program's model calls. It counts them, and holds the key and the cap."""

from __future__ import annotations

import asyncio
import json
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import httpx2
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from pagergym.agents.apis import APIS
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.meter import Meter
from pagergym.agents.transport import MAX_REPLY_BYTES, Failure
from pagergym.core.errors import InfrastructureError

# A stream spends a few hundred bytes on each token.
_MAX_STREAM_BYTES = 8 * MAX_REPLY_BYTES
_PASSED_ON = ("accept", "anthropic-", "openai-beta")
# What the model wrote can cause these, so after a first reply they leave the episode scored.
_CAUSED_BY_A_REQUEST = (400, 413, 422, 500)


class Proxy:
    """A streamed reply is passed on once it is whole, so that none goes uncounted."""

    def __init__(
        self, endpoint: Endpoint, meter: Meter, on_cap: Callable[[Exception], object]
    ) -> None:
        self.failure: str | None = None
        """Why the latest call failed, if that was the provider's fault."""
        self._endpoint = endpoint
        self._meter = meter
        self._on_cap = on_cap

    def routes(self) -> list[Route]:
        """One for each API. Other paths are not served, since their cost is not known."""
        paths = {name: "/v1" + api.path.removeprefix("/v1") for name, api in APIS.items()}
        return [
            Route(path, partial(self._forward, name), methods=["POST"])
            for name, path in paths.items()
        ]

    async def _forward(self, api: str, request: Request) -> Response:
        try:
            self._meter.check()
            body = await request.json()
            endpoint = replace(self._endpoint, api=api, model=str(body["model"]))
            if api == "chat" and body.get("stream"):
                body["stream_options"] = (body.get("stream_options") or {}) | {
                    "include_usage": True
                }
        except InfrastructureError as error:
            self._on_cap(error)
            return _error(402, str(error))
        except (ValueError, LookupError, TypeError, RecursionError):
            return _error(400, "Send a JSON object that names a model, without compression.")
        try:
            async with asyncio.timeout(endpoint.timeout):
                status, headers, text = await self._ask(endpoint, request, body)
        except (TimeoutError, httpx2.HTTPError, Failure) as error:
            words = str(error) or f"no reply within {endpoint.timeout:g} s (see --timeout)"
            self._note(endpoint, Failure(words))
            return _error(502, endpoint.redact(words))
        if status >= 300:
            self._note(endpoint, Failure(f"HTTP {status}: {text}", status))
        else:
            await asyncio.to_thread(self._count, endpoint, text)
        return Response(endpoint.redact(text), status, headers)

    async def _ask(
        self, endpoint: Endpoint, request: Request, body: dict[str, Any]
    ) -> tuple[int, dict[str, str], str]:
        api = APIS[endpoint.api]
        key = os.environ.get(endpoint.api_key_env, "").strip() or "unused"
        headers = {k: v for k, v in request.headers.items() if k.startswith(_PASSED_ON)}
        headers.pop("accept-encoding", None)
        headers["content-type"] = "application/json"
        if endpoint.api == "anthropic":
            headers["x-api-key"] = key
        else:
            headers["authorization"] = f"Bearer {key}"
        url, content = api.root(endpoint.base_url) + api.path, bytearray()
        async with (
            httpx2.AsyncClient(timeout=None, params=request.url.query) as client,
            client.stream("POST", url, headers=headers, content=json.dumps(body)) as answer,
        ):
            async for chunk in answer.aiter_bytes():
                content += chunk
                if len(content) > _MAX_STREAM_BYTES:
                    raise Failure(f"its answer is larger than {_MAX_STREAM_BYTES:,} bytes")
        kept = {k: v for k, v in answer.headers.items() if k in ("content-type", "retry-after")}
        return answer.status_code, kept, content.decode(errors="replace")

    def _count(self, endpoint: Endpoint, text: str) -> None:
        """A stream gives its usage in pieces, the later of which hold."""
        api = APIS[endpoint.api]
        events = [line[5:] for line in text.split("\n") if line.startswith("data:")]
        usage: dict[str, Any] = {}
        error = None
        for piece in events or [text]:
            with suppress(ValueError, LookupError, TypeError, AttributeError, RecursionError):
                event = json.loads(piece)
                answer = event.get("response") or event.get("message") or event
                usage |= {k: v for k, v in (answer.get("usage") or {}).items() if v is not None}
                error = api.error(answer) or error
        if usage:
            self._meter.add(endpoint.priced(api.spend(usage)))
        if error:
            self._note(endpoint, Failure(f"an error inside HTTP 200: {error}"))
        else:
            self.failure = None
            self._meter.events["replies"] += 1

    def _note(self, endpoint: Endpoint, failure: Failure) -> None:
        asked_wrongly = failure.status in _CAUSED_BY_A_REQUEST
        asked_wrongly |= endpoint.model != self._endpoint.model
        own_doing = asked_wrongly and self._meter.events["replies"]
        self.failure = None if own_doing else endpoint.explain(failure)


def _error(status: int, message: str) -> Response:
    return JSONResponse({"error": {"message": f"pagergym's proxy: {message}"}}, status)
