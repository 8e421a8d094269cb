"""The episode's tools as MCP tools, over standard input or streamable HTTP."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any, Protocol

from anyio import ClosedResourceError
from mcp import types
from mcp.server.lowlevel import NotificationOptions, Server
from mcp.server.models import InitializationOptions
from mcp.server.stdio import stdio_server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.applications import Starlette
from starlette.routing import Mount, Route
from starlette.types import Receive, Scope, Send

import pagergym
from pagergym.adapters.solo import briefing_text
from pagergym.adapters.wire import MAX_MESSAGE_BYTES
from pagergym.agents.chat import observation_text
from pagergym.agents.parsing import action_from_call
from pagergym.core.messages import Action, Observation, ToolSpec
from pagergym.core.threads import in_thread

OBSERVATION_KEY = "pagergym/observation"
"""Where a result's `_meta` holds the whole observation, and at the end the grade."""

_NO_ARGUMENTS = {"type": "object", "properties": {}}
# Clients ask before a call that could harm the user's world, and unattended they cancel it.
# Whatever these tools destroy is in a sandbox that is thrown away.
_SANDBOXED = types.ToolAnnotations(readOnlyHint=False, destructiveHint=False, openWorldHint=False)
_READ_PAGE = types.Tool(
    name="read_page",
    description="Read what you were paged for. Call it first. It costs nothing.",
    inputSchema=_NO_ARGUMENTS,
    annotations=types.ToolAnnotations(readOnlyHint=True, openWorldHint=False),
)
_END_EPISODE = types.Tool(
    name="end_episode",
    description="Stop here, and have your work graded as it stands.",
    inputSchema=_NO_ARGUMENTS,
    annotations=_SANDBOXED,
)
_INSTRUCTIONS = "You are on call. Call read_page, then work with this server's tools alone."

# The SDK logs a traceback when a client ends its session with a stream still open, as Codex does.
logging.getLogger("mcp.server.streamable_http").addFilter(
    lambda record: not (record.exc_info and record.exc_info[0] is ClosedResourceError)
)


class ServedEpisode(Protocol):
    """One episode, as its caller sees it. The methods block."""

    tools: list[ToolSpec]

    def first(self) -> Observation:
        """The briefing, for us: it does not yet mean that the agent has seen the task."""

    def begin(self) -> None:
        """The agent is about to see the task."""

    def step(self, action: Action | None) -> Observation:
        """None ends the episode."""

    def leave(self) -> None:
        """The session has ended."""


class TaskQueue(Protocol):
    """Gives each session its episode."""

    def take(self) -> ServedEpisode:
        """The episode for a new session."""

    def close(self) -> None:
        """No further call will come."""


def answer(episode: ServedEpisode, tool: str, arguments: object) -> tuple[str, Observation]:
    """Make a call, to the task's tools or to our two. Return its text and its observation."""
    first = episode.first()
    episode.begin()
    if tool == _READ_PAGE.name:
        return briefing_text(first, with_tools=False), first
    seen = episode.step(None if tool == _END_EPISODE.name else action_from_call(tool, arguments))
    return observation_text(seen), seen


class _Session:
    def __init__(self, task_queue: TaskQueue) -> None:
        self.in_turn = asyncio.Lock()
        self._task_queue = task_queue
        self._episode: ServedEpisode | None = None

    @property
    def episode(self) -> ServedEpisode:
        self._episode = self._episode or self._task_queue.take()
        return self._episode

    def leave(self) -> None:
        if self._episode:
            self._episode.leave()


class _Server(Server[_Session, Any]):
    def create_initialization_options(self, *given: Any, **named: Any) -> InitializationOptions:
        return super().create_initialization_options(NotificationOptions(tools_changed=True))


def create_server(task_queue: TaskQueue) -> Server[_Session, Any]:
    """A server for any transport."""

    @asynccontextmanager
    async def lifespan(server: object) -> AsyncIterator[_Session]:
        session = _Session(task_queue)
        try:
            yield session
        finally:
            session.leave()

    server = _Server("pagergym", pagergym.__version__, _INSTRUCTIONS, lifespan=lifespan)

    async def list_tools(request: types.ListToolsRequest) -> types.ServerResult:
        episode = server.request_context.lifespan_context.episode
        await in_thread(episode.first)
        own = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                inputSchema=tool.parameters,
                annotations=_SANDBOXED,
            )
            for tool in episode.tools
        ]
        return types.ServerResult(types.ListToolsResult(tools=[_READ_PAGE, *own, _END_EPISODE]))

    async def call_tool(request: types.CallToolRequest) -> types.ServerResult:
        context = server.request_context
        name, arguments = request.params.name, request.params.arguments or {}
        async with context.lifespan_context.in_turn:
            episode = context.lifespan_context.episode
            text, seen = await in_thread(lambda: answer(episode, name, arguments))
        if seen.tools is not None and seen.step:
            await context.session.send_tool_list_changed()
        return _result(text, seen)

    # Not the SDK's decorators: they refuse bad calls themselves, and those must cost a step.
    server.request_handlers[types.ListToolsRequest] = list_tools
    server.request_handlers[types.CallToolRequest] = call_tool
    return server


async def serve_stdio(task_queue: TaskQueue) -> None:
    """Serve one session on standard input and output."""
    server = create_server(task_queue)
    async with stdio_server() as (reading, writing):
        await server.run(reading, writing, server.create_initialization_options())


def create_app(
    task_queue: TaskQueue,
    *,
    max_episodes: int,
    idle_seconds: float,
    prefix: str = "",
    routes: Sequence[Route] = (),
) -> Starlette:
    """Serves /mcp and `routes` below `prefix`. It checks no token or origin: use a `Gate`."""
    manager = StreamableHTTPSessionManager(
        create_server(task_queue),
        max_sessions=max_episodes,
        session_idle_timeout=idle_seconds,
        max_request_body_size=MAX_MESSAGE_BYTES,
    )

    class Endpoint:  # Starlette hands the raw request to an object, and not to a function
        async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
            await manager.handle_request(scope, receive, send)

    @asynccontextmanager
    async def lifespan(app: Starlette) -> AsyncIterator[None]:
        async with manager.run():
            yield
        await in_thread(task_queue.close)

    return Starlette(
        routes=[Mount(prefix, routes=[Route("/mcp", Endpoint()), *routes])], lifespan=lifespan
    )


def _result(text: str, seen: Observation) -> types.ServerResult:
    result = types.CallToolResult(
        content=[types.TextContent(type="text", text=text)],
        isError=not seen.ok,
        _meta={OBSERVATION_KEY: seen.model_dump(mode="json")},
    )
    return types.ServerResult(result)
