"""HTTP services that stand outside a fleet. They run in our process, out of the agent's reach."""

from __future__ import annotations

import json
import socket
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from pagergym.sandbox.fleet import Fleet

MAX_BODY = 2**16
CALLS_A_MINUTE = 2000

_SECONDS = 15


@dataclass(frozen=True)
class Request:
    """One call to an outside service."""

    method: str
    path: str
    query: Mapping[str, str]
    headers: Mapping[str, str]
    """By lower-case name."""
    body: bytes

    def fields(self, **types: type) -> list[Any]:
        """The named fields of the JSON body, in order."""
        try:
            given = json.loads(self.body)
        except (ValueError, RecursionError):
            raise RefusedError(400, "the body must be JSON") from None
        for name, kind in types.items():
            if not isinstance(given, dict) or type(given.get(name)) is not kind:
                raise RefusedError(400, f"{name} must be given, as {kind.__name__}")
            if len(str(given[name])) > 300:
                raise RefusedError(400, f"{name} is too long")
        return [given[name] for name in types]


class RefusedError(Exception):
    """Raised by a service to answer with an error."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


Service = Callable[[Request], object]
"""Returns text, or data to send as JSON."""


class Outside:
    """Answers one call at a time, with the service at the address that was called."""

    def __init__(self, fleet: Fleet, services: Mapping[str, Service]) -> None:
        self.lock = threading.RLock()
        """Held during each call. Hold it to read a service's records."""
        self.calls = 0
        """In this minute. The limit bounds what an agent can make us store."""
        self._services = services
        self._listeners = [fleet.listen(80, address) for address in services]
        for listener in self._listeners:
            threading.Thread(target=self._serve, args=(listener,), daemon=True).start()

    def answer(self, address: str, request: Request) -> tuple[int, object]:
        """The status and the body of the reply."""
        with self.lock:
            self.calls += 1
            try:
                if self.calls > CALLS_A_MINUTE:
                    raise RefusedError(429, f"at most {CALLS_A_MINUTE} calls a minute")
                return 200, self._services[address](request)
            except RefusedError as refusal:
                return refusal.status, {"error": str(refusal)}

    def close(self) -> None:
        for listener in self._listeners:
            with listener, suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)

    def _serve(self, listener: socket.socket) -> None:
        with suppress(OSError):
            while True:
                connection, peer = listener.accept()
                with connection, suppress(OSError, ValueError):
                    _Call(connection, peer, self)  # type: ignore[arg-type]


class _Call(BaseHTTPRequestHandler):
    server: Any
    timeout = _SECONDS
    wbufsize = -1

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        size = int(self.headers.get("Content-Length", 0))
        request = Request(
            self.command,
            url.path.rstrip("/"),
            dict(parse_qsl(url.query)),
            {name.lower(): value for name, value in self.headers.items()},
            self.rfile.read(max(0, min(size, MAX_BODY))),
        )
        status, reply = self.server.answer(self.connection.getsockname()[0], request)
        text = reply if isinstance(reply, str) else json.dumps(reply)
        body = f"{text}\n".encode(errors="replace")
        self.send_response_only(status)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    do_POST = do_DELETE = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        return
