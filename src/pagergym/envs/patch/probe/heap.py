"""The API's live heap, read through V8's inspector after a full collection."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

from websockets.exceptions import WebSocketException
from websockets.sync.client import ClientConnection, connect

from pagergym.envs.patch.layout import INSPECTOR_PORT
from pagergym.envs.patch.probe.expectations import counted
from pagergym.sandbox.host import Host
from pagergym.systems import clients
from pagergym.systems.shop.customer import FailedError

_TROUBLE = (OSError, WebSocketException, ValueError, LookupError, TypeError, RecursionError)
_UNREADABLE = "the API's heap could not be read"


class Inspector:
    """A debugging session with the API's Node.js process."""

    def __init__(self, channel: ClientConnection) -> None:
        self._channel = channel
        self._asked = 0

    def let_start(self) -> None:
        """Release a process that was started with `--inspect-wait`."""
        self._ask("Runtime.runIfWaitingForDebugger")

    def live_bytes(self) -> int:
        """Objects that are still reachable, and buffers that they hold outside the heap."""
        try:
            self._ask("HeapProfiler.collectGarbage")
            heap = self._ask("Runtime.getHeapUsage")["usedSize"]
            outside = self._ask("Runtime.evaluate", expression="process.memoryUsage().external")
            return counted(heap) + counted(outside["result"]["value"])
        except _TROUBLE as error:
            raise FailedError(_UNREADABLE) from error

    def _ask(self, method: str, **params: object) -> Any:
        self._asked += 1
        try:
            self._channel.send(json.dumps({"id": self._asked, "method": method, "params": params}))
            while True:
                message = json.loads(self._channel.recv())
                if "id" in message and message["id"] == self._asked:
                    return message["result"]
        except _TROUBLE as error:
            raise FailedError(_UNREADABLE) from error


@contextmanager
def inspector(host: Host, seconds: float) -> Iterator[Inspector]:
    """A session that is cut after `seconds` of the host's time."""
    try:
        listing = clients.request(host, INSPECTOR_PORT, "/json/list", seconds=min(seconds, 5))
        path = urlsplit(str(json.loads(listing.text)[0]["webSocketDebuggerUrl"])).path
        with (
            host.connect(INSPECTOR_PORT, seconds=seconds) as line,
            connect(
                f"ws://localhost{path}",
                sock=line,
                open_timeout=None,
                ping_interval=None,
                close_timeout=0.1,
            ) as channel,
        ):
            yield Inspector(channel)
    except _TROUBLE as error:
        raise FailedError(_UNREADABLE) from error
