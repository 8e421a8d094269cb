"""The server's routes."""

from __future__ import annotations

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from fastapi import APIRouter, FastAPI, HTTPException, Request, WebSocket
from fastapi.responses import JSONResponse
from pydantic import BaseModel

import pagergym
from pagergym.adapters.server.catalog import Catalog, Listing
from pagergym.adapters.server.http_sessions import HttpSessions
from pagergym.adapters.server.service import Service
from pagergym.adapters.server.session import refusal
from pagergym.adapters.server.ws_sessions import WebSocketSession
from pagergym.core.errors import InputError
from pagergym.core.messages import Action, Observation
from pagergym.core.tasks import HELDOUT_VARIABLE

EVERY_ENVIRONMENT = "pagergym"

_PROTOCOL_VERSION = "1.0.0"
_SPARE_CONNECTIONS = 1024
_SPLIT_TYPES = {"train": "train", "public": "validation", "heldout": "test"}


class State(BaseModel):
    """OpenEnv's description of an episode."""

    episode_id: str | None = None
    step_count: int = 0


class InSplit(BaseModel):
    """A request about one split."""

    split: str


class AtIndex(InSplit):
    """A request for one of a split's tasks."""

    index: int


class InRange(InSplit):
    """A request for a slice of a split's tasks."""

    start: int | None = None
    stop: int | None = None


def create_app(service: Service) -> FastAPI:
    """It checks no token and no origin: put it behind a `Gate`."""
    sessions = HttpSessions(service)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        yield
        await sessions.close()

    app = FastAPI(
        title="pagergym",
        version=_PROTOCOL_VERSION,
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
    )
    connections: set[object] = set()

    @app.exception_handler(InputError)
    def bad_input(request: Request, error: InputError) -> JSONResponse:
        return JSONResponse({"detail": str(error)}, 400)

    @app.websocket("/ws")
    async def episodes(socket: WebSocket) -> None:
        await socket.accept()
        if len(connections) >= service.max_episodes + _SPARE_CONNECTIONS:
            await socket.send_text(refusal("CAPACITY_REACHED", "Too many connections are open."))
            await socket.close()
            return
        connections.add(key := object())
        try:
            await WebSocketSession(socket, service).run()
        finally:
            connections.discard(key)

    @app.get("/health")
    async def health() -> dict[str, Any]:
        return {"status": "healthy", "episodes": service.playing, "limit": service.max_episodes}

    app.include_router(sessions.router)
    app.include_router(_description())
    app.include_router(_task_routes(service.catalog))
    return app


def _description() -> APIRouter:
    router = APIRouter()

    @router.get("/metadata")
    def metadata() -> dict[str, Any]:
        return {
            "name": "pagergym",
            "description": pagergym.__doc__,
            "version": pagergym.__version__,
        }

    @router.get("/schema")
    def schema() -> dict[str, Any]:
        # Clients take the title `Action` to mean that tools can be listed before a reset.
        return {
            "action": {**Action.model_json_schema(), "title": "PagergymAction"},
            "observation": Observation.model_json_schema(),
            "state": State.model_json_schema(),
        }

    @router.get("/state")
    def state() -> State:
        """A plain request has no episode."""
        return State()

    @router.post("/reset")
    @router.post("/step")
    def stateless() -> None:
        """Always refused."""
        raise HTTPException(400, "This route has no episode. Play over /ws, or POST /sessions.")

    @router.post("/mcp")
    def mcp() -> dict[str, Any]:
        """Always refused."""
        message = "Send tool calls as steps over /ws. For standard MCP, run `pagergym mcp`."
        return {"jsonrpc": "2.0", "id": None, "error": {"code": -32601, "message": message}}

    return router


def _task_routes(catalog: Catalog) -> APIRouter:
    router = APIRouter()

    def listing(env: str, split: str) -> Listing:
        if env not in environments():
            raise HTTPException(404, f"Choose an environment from: {', '.join(environments())}.")
        return catalog.listing(split.lower(), None if env == EVERY_ENVIRONMENT else env)

    def entry(name: str) -> dict[str, Any]:
        task = catalog.resolve(name)
        parts = {key: getattr(task.id, key) for key in ("env", "family", "tier", "split")}
        return {"id": task.name, **parts, "reserved": task.family.reserved}

    @router.get("/list_environments")
    def environments() -> list[str]:
        return [EVERY_ENVIRONMENT, *catalog.environments()]

    @router.get("/{env}/splits")
    def splits(env: str) -> list[dict[str, str]]:
        has_secret = bool(os.environ.get(HELDOUT_VARIABLE, "").strip())
        offered = []
        for name, kind in _SPLIT_TYPES.items():
            try:
                listing(env, name)
            except InputError:
                continue
            if has_secret or name != "heldout":
                offered.append({"name": name, "type": kind})
        return offered

    @router.post("/{env}/num_tasks")
    def num_tasks(env: str, body: InSplit) -> dict[str, int]:
        return {"num_tasks": len(listing(env, body.split))}

    @router.post("/{env}/task")
    def task(env: str, body: AtIndex) -> dict[str, Any]:
        return {"task": entry(listing(env, body.split).at(body.index))}

    @router.post("/{env}/task_range")
    def task_range(env: str, body: InRange) -> dict[str, Any]:
        found = listing(env, body.split)
        return {"tasks": [entry(found.at(n)) for n in range(len(found))[body.start : body.stop]]}

    @router.post("/{env}/tasks")
    def tasks(env: str, body: InSplit) -> dict[str, Any]:
        return {**task_range(env, InRange(split=body.split)), "env_name": env}

    return router
