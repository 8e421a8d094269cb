"""Carry a session over a WebSocket, and end it when the client goes."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from pagergym.adapters.server.service import Service
from pagergym.adapters.server.session import Session, refusal
from pagergym.core.threads import in_thread

# Past this, a client that sends without waiting for replies is no longer read.
_BACKLOG = 4

Inbox = asyncio.Queue[str | bytes]


async def converse(socket: WebSocket, service: Service) -> None:
    """Reading goes on during a step, so that a client's leaving interrupts it."""
    session = Session(service)
    worker = ThreadPoolExecutor(1, thread_name_prefix="connection")
    inbox: Inbox = asyncio.Queue(_BACKLOG)
    tasks = [
        asyncio.create_task(_read(socket, inbox)),
        asyncio.create_task(_reply(socket, inbox, session, worker, service)),
    ]

    def end() -> None:
        with worker:
            session.interrupt()
            worker.submit(session.close).result()

    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await in_thread(end)
    with suppress(RuntimeError, WebSocketDisconnect):
        await socket.close()


async def _read(socket: WebSocket, inbox: Inbox) -> None:
    while (event := await socket.receive())["type"] == "websocket.receive":
        await inbox.put(event.get("text") or event.get("bytes") or "")


async def _reply(
    socket: WebSocket, inbox: Inbox, session: Session, worker: ThreadPoolExecutor, service: Service
) -> None:
    loop = asyncio.get_running_loop()
    reply: str | None = ""
    with suppress(RuntimeError, WebSocketDisconnect, TimeoutError):
        while reply is not None:
            idle = service.idle_seconds
            try:
                async with asyncio.timeout(idle):  # a client that never reads is idle too
                    if reply:
                        await socket.send_text(reply)
                    message = await inbox.get()
            except TimeoutError:
                notice = f"The connection was idle for {idle:g} s, so its episode was closed."
                await asyncio.wait_for(socket.send_text(refusal("SESSION_ERROR", notice)), 1)
                return
            reply = await loop.run_in_executor(worker, session.answer, message)
