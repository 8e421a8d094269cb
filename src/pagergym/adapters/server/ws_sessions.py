"""Carry a session over a WebSocket, and end it when the client goes."""

from __future__ import annotations

import asyncio
import queue
import threading
from contextlib import suppress

from starlette.websockets import WebSocket, WebSocketDisconnect

from pagergym.adapters.server.service import Service
from pagergym.adapters.server.session import Session, refusal
from pagergym.core.threads import in_thread

# Past this, a client that sends without waiting for replies is no longer read.
_BACKLOG = 4


class WebSocketSession:
    """A thread answers while the socket is still read, so that a client's leaving interrupts it."""

    def __init__(self, socket: WebSocket, service: Service) -> None:
        self._socket = socket
        self._service = service
        self._session = Session(service)
        self._loop = asyncio.get_running_loop()
        self._room = asyncio.Semaphore(_BACKLOG)
        # In both, None is the end.
        self._inbox: queue.SimpleQueue[str | bytes | None] = queue.SimpleQueue()
        self._outbox: asyncio.Queue[str | None] = asyncio.Queue()
        self._thread = threading.Thread(target=self._answer, name="connection", daemon=True)

    async def run(self) -> None:
        """Answer messages until either side ends, then close the episode."""
        self._thread.start()
        tasks = [asyncio.create_task(self._read()), asyncio.create_task(self._write())]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            await in_thread(self._end)

    async def _read(self) -> None:
        while (event := await self._socket.receive())["type"] == "websocket.receive":
            await self._room.acquire()
            self._inbox.put(event.get("text") or event.get("bytes") or "")

    async def _write(self) -> None:
        with suppress(RuntimeError, WebSocketDisconnect):
            while (reply := await self._outbox.get()) is not None:
                await self._socket.send_text(reply)
                self._room.release()
            await self._socket.close()

    def _answer(self) -> None:
        try:
            while (message := self._next()) is not None:
                if (reply := self._session.answer(message)) is None:
                    break
                self._post(reply)
        finally:
            try:
                self._session.close()
            finally:
                self._post(None)

    def _next(self) -> str | bytes | None:
        idle = self._service.idle_seconds
        try:
            return self._inbox.get(timeout=min(idle, threading.TIMEOUT_MAX))
        except queue.Empty:
            notice = f"The connection was idle for {idle:g} s, so its episode was closed."
            self._post(refusal("SESSION_ERROR", notice))
            return None

    def _post(self, reply: str | None) -> None:
        with suppress(RuntimeError):  # the server has stopped
            self._loop.call_soon_threadsafe(self._outbox.put_nowait, reply)

    def _end(self) -> None:
        self._inbox.put(None)
        self._session.interrupt()
        self._thread.join()
