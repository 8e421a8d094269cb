"""Put a web application on a port, behind the checks that every server of ours makes."""

from __future__ import annotations

import hmac
import socket
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocket

from pagergym.adapters.wire import MAX_MESSAGE_BYTES, PING_SECONDS, TOKEN_VARIABLE, is_loopback
from pagergym.core.errors import InfrastructureError, InputError

MIN_TOKEN_LENGTH = 16

# The kernel finds a peer that has gone silent. A deadline for pongs would also drop a client
# whose event loop is blocked while its model thinks.
_KEEPALIVE = {
    "TCP_KEEPIDLE": 60,
    "TCP_KEEPINTVL": 15,
    "TCP_KEEPCNT": 4,
    "TCP_USER_TIMEOUT": 120_000,
}


@dataclass
class Gate:
    """Lets in the holders of the token, or without one, programs on this machine."""

    app: ASGIApp
    token: str | None = None
    origins: Collection[str] = ()
    """The web pages that may call, such as `https://example.org`."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            await self.app(scope, receive, send)
            return
        response = JSONResponse({"detail": refusal[1]}, refusal[0])
        if scope["type"] == "websocket":
            await WebSocket(scope, receive, send).send_denial_response(response)
        else:
            await response(scope, receive, send)

    def _refusal(self, scope: Scope) -> tuple[int, str] | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", ""), headers.get("origin")
        if origin not in (None, f"http://{host}", f"https://{host}", *self.origins):
            return 403, "Pages of that origin may not call this server. See --allow-origin."
        if self.token is None:
            peer = (scope.get("client") or ("",))[0]
            if not (is_loopback(peer) and _names_loopback(host)):
                return 403, f"Without {TOKEN_VARIABLE}, this server answers on loopback only."
        elif scope["path"] != "/health":
            scheme, _, given = headers.get("authorization", "").partition(" ")
            matches = hmac.compare_digest(given.strip().encode(), self.token.encode())
            if scheme.lower() != "bearer" or not matches:
                return 401, f"Send the server's {TOKEN_VARIABLE} as `Authorization: Bearer TOKEN`."
        if "transfer-encoding" in headers:
            return 411, "A request needs a Content-Length."
        if int(headers.get("content-length", 0)) > MAX_MESSAGE_BYTES:
            return 413, f"A request may have {MAX_MESSAGE_BYTES:,} bytes at most."
        return None


def listen(host: str, port: int, token: str | None) -> socket.socket:
    """A listening socket. Port 0 takes a free one."""
    if token is None and not is_loopback(host):
        raise InputError(
            f"To listen on {host or 'every address'}, set {TOKEN_VARIABLE} to a long random "
            "string, here and for each client."
        )
    if token is not None and len(token) < MIN_TOKEN_LENGTH:
        raise InputError(f"{TOKEN_VARIABLE} must have {MIN_TOKEN_LENGTH} characters or more.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}.") from None
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for name, value in _KEEPALIVE.items():
        if hasattr(socket, name):
            listener.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)
    return listener


def url_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until a signal says to stop."""
    _uvicorn(app).run([listener])


@contextmanager
def in_background(app: ASGIApp) -> Iterator[str]:
    """Serve on a free loopback port from a thread, and yield the URL."""
    server = _uvicorn(app)
    with listen("127.0.0.1", 0, None) as listener:
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        while not server.started:
            if not thread.is_alive():
                raise InfrastructureError("The server did not start.")
            time.sleep(0.01)
        try:
            yield url_of(listener)
        finally:
            server.should_exit = True
            thread.join()


def _uvicorn(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        proxy_headers=False,
        timeout_graceful_shutdown=5,
        # Past this the connection is cut, and the client may never read why.
        ws_max_size=2 * MAX_MESSAGE_BYTES,
        ws_ping_interval=PING_SECONDS,
        ws_ping_timeout=None,
        ws_per_message_deflate=False,
    )
    return uvicorn.Server(config)


def _names_loopback(host_header: str) -> bool:
    """A page whose own name resolves to 127.0.0.1 would pass the check of its origin."""
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname)
    except ValueError:
        return False
