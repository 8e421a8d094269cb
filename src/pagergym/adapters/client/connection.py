"""The client's end of one WebSocket: a request, then its reply."""

from __future__ import annotations

import json
import random
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import ConnectionClosed, InvalidStatus, WebSocketException
from websockets.sync.client import connect

from pagergym.adapters.wire import ERROR_CODES, PING_SECONDS, AtCapacity, ServerLost, is_loopback
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.text import clip

_SCHEMES = {"http": "ws", "https": "wss", "ws": "ws", "wss": "wss"}
_SILENCE_SECONDS = 300.0
_MAX_REPLY_BYTES = 256 * 2**20


def socket_url(url: str) -> str:
    """The WebSocket address of the server at `url`."""
    try:
        parts = urlsplit(url.strip())
        usable = parts.scheme in _SCHEMES and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable or parts.username or parts.query:
        raise InputError("The server's URL must read like http://127.0.0.1:8000.")
    return (
        f"{_SCHEMES[parts.scheme]}://{parts.netloc}{parts.path.rstrip('/').removesuffix('/ws')}/ws"
    )


class Connection:
    """A thread of its own answers pings, so the caller may be away for as long as it likes."""

    def __init__(self, url: str, token: str | None, patience: float) -> None:
        address = urlsplit(url)
        self._server = f"the server at {address.netloc}"
        self._patience = patience
        self._lock = threading.Lock()
        self._open = ExitStack()
        try:
            self._socket = self._open.enter_context(
                connect(
                    url,
                    additional_headers={"Authorization": f"Bearer {token}"} if token else None,
                    proxy=None if is_loopback(address.hostname) else True,
                    compression=None,
                    open_timeout=60,
                    ping_interval=PING_SECONDS,
                    ping_timeout=_SILENCE_SECONDS,
                    max_size=_MAX_REPLY_BYTES,
                )
            )
        except InvalidStatus as error:
            status, body = error.response.status_code, bytes(error.response.body or b"")
            reason = (
                f"{self._server} refused us ({status}): {clip(body.decode(errors='replace'), 400)}"
            )
            raise (InputError if status < 500 else ServerLost)(reason) from None
        except (OSError, WebSocketException) as error:
            raise ServerLost(f"{self._server} cannot be reached: {error}") from None

    def ask(self, kind: str, data: object = None) -> dict[str, Any]:
        """The data of the reply. While the server is full, it waits and asks again."""
        try:
            message = json.dumps({"type": kind, "data": data}, allow_nan=False)
        except (TypeError, ValueError) as error:
            raise InputError(f"Only JSON data can be sent to a server: {error}.") from None
        deadline, pause = time.monotonic() + self._patience, 0.05
        while True:
            try:
                return self._exchange(message)
            except AtCapacity:
                if time.monotonic() >= deadline:
                    raise
                time.sleep(pause * random.uniform(0.5, 1.5))
                pause = min(1.0, 2 * pause)

    def on_close(self, callback: Callable[[], object]) -> None:
        """Have `callback` called once, when the connection is closed."""
        self._open.callback(callback)

    def close(self) -> None:
        """Hang up. It may be called twice, and from any thread."""
        self._open.close()

    def _exchange(self, message: str) -> dict[str, Any]:
        try:
            with self._lock:
                with suppress(ConnectionClosed):  # its last words may say why
                    self._socket.send(message)
                reply = json.loads(self._socket.recv())
            kind, data = reply["type"], dict(reply["data"])
        except ConnectionClosed as error:
            raise ServerLost(f"the connection to {self._server} is lost ({error})") from None
        except (ValueError, LookupError, TypeError):
            raise InfrastructureError(f"{self._server} does not speak our protocol") from None
        if kind == "error":
            raise ERROR_CODES.get(data.get("code", ""), InfrastructureError)(data.get("message"))
        return data
