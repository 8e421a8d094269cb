"""Put a web application on a port."""

from __future__ import annotations

import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp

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
    """The http:// address of a listening socket."""
    host, port = listener.getsockname()[:2]
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def serve(app: ASGIApp, listener: socket.socket) -> None:
    """Serve until a signal says to stop."""
    _uvicorn(app).run([listener])


@contextmanager
def in_background(app: ASGIApp, listener: socket.socket | None = None) -> Iterator[str]:
    """Serve from a thread, by default on a free loopback port, and yield the URL."""
    server = _uvicorn(app)
    with listener or listen("127.0.0.1", 0, None) as listener:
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
