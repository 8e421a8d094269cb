"""Carry sessions over plain HTTP, for trainers that have no WebSocket client."""

from __future__ import annotations

import asyncio
import json
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated, Any

from fastapi import APIRouter, Header, HTTPException, Request, Response
from pydantic_core import to_json

from pagergym.adapters.server.service import Service
from pagergym.adapters.server.session import Session
from pagergym.core.threads import in_thread

_STATUSES = {"VALIDATION_ERROR": 400, "SESSION_ERROR": 409, "CAPACITY_REACHED": 503}
_FINISHED_KEPT = 1024
_GONE = "There is no such session. It was deleted, was idle too long, or the server restarted."


@dataclass
class _Held:
    session: Session
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    expiry: asyncio.TimerHandle | None = None
    last_step: tuple[str, Any] | None = None
    """Its idempotency key, and its reply."""


class HttpSessions:
    """No connection holds these episodes, so each lasts until it is deleted or has been idle."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._held: dict[str, _Held] = {}
        self._finished: dict[str, None] = {}
        self.router = APIRouter(prefix="/sessions")
        self.router.add_api_route("", self.create, methods=["POST"], status_code=201)
        self.router.add_api_route("/{key}/step", self.step, methods=["POST"])
        self.router.add_api_route("/{key}", self.state, methods=["GET"])
        self.router.add_api_route("/{key}", self.delete, methods=["DELETE"], status_code=204)

    async def create(self, request: Request) -> Response:
        """Start an episode. The body is that of a reset, and the reply names the `session`."""
        try:
            choice = json.loads(await request.body() or b"{}")
        except (ValueError, RecursionError) as error:
            raise HTTPException(400, f"That is not valid JSON: {error}") from None
        key = secrets.token_urlsafe(18)
        self._held[key] = _Held(Session(self._service))
        try:
            return _json({"session": key, **await self._ask(key, "reset", choice)}, 201)
        except BaseException:
            self._drop(key)
            raise

    async def step(
        self, key: str, request: Request, idempotency_key: Annotated[str | None, Header()] = None
    ) -> Response:
        """Take a step. A repeat of its `Idempotency-Key` gets the same reply."""
        action: object = (body := await request.body())
        with suppress(ValueError, RecursionError):  # an agent wrote it, so it costs a step
            action = json.loads(body)
        return _json(await self._ask(key, "step", action, idempotency_key))

    async def state(self, key: str) -> Response:
        """The episode's state. It names the task, so keep it from the agent."""
        return _json(await self._ask(key, "state", None))

    async def delete(self, key: str) -> None:
        """Close the episode, without a grade if it has none yet."""
        if held := self._forget(key):
            await in_thread(lambda: _end(held.session))

    async def close(self) -> None:
        """Close every episode."""
        await asyncio.gather(*(self.delete(key) for key in list(self._held)))

    async def _ask(self, key: str, kind: str, data: object, once: str | None = None) -> Any:
        if (held := self._held.get(key)) is None:
            raise HTTPException(404, _GONE)
        async with held.turn:
            if once is not None and held.last_step and held.last_step[0] == once:
                return held.last_step[1]
            if held.expiry:
                held.expiry.cancel()
            reply, payload = await in_thread(lambda: held.session.respond(kind, data))
            if key not in self._held:
                raise HTTPException(404, _GONE)
            loop = asyncio.get_running_loop()
            held.expiry = loop.call_later(self._service.idle_seconds, self._drop, key)
            if reply == "error":
                status = _STATUSES.get(payload["code"], 500)
                wait = {"Retry-After": "1"} if status == 503 else None
                raise HTTPException(status, payload["message"], wait)
            if kind == "step":
                held.last_step = None if once is None else (once, payload)
            if payload["done"]:
                self._finished[key] = None
                if len(self._finished) > _FINISHED_KEPT:
                    self._forget(next(iter(self._finished)))
            return payload

    def _drop(self, key: str) -> None:
        if held := self._forget(key):
            asyncio.get_running_loop().run_in_executor(None, _end, held.session)

    def _forget(self, key: str) -> _Held | None:
        self._finished.pop(key, None)
        held = self._held.pop(key, None)
        if held and held.expiry:
            held.expiry.cancel()
        return held


def _end(session: Session) -> None:
    session.interrupt()
    session.close()


def _json(data: object, status: int = 200) -> Response:
    return Response(to_json(data, inf_nan_mode="strings"), status, media_type="application/json")
