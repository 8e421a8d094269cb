"""Choose among several servers, and wait for one that is restarting."""

from __future__ import annotations

import hashlib
import random
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from time import monotonic, sleep

from pagergym.adapters.client.connection import Connection, socket_url
from pagergym.adapters.wire import ServerLost

RESTART_SECONDS = 120.0
"""How long to wait when no server answers, if one has answered before."""

_AVOID_SECONDS = 5.0
_RETRY_SECONDS = 0.5


@dataclass
class _Server:
    url: str
    connections: int = 0
    avoid_until: float = 0.0


class Servers:
    """`urls` is a list of addresses, or text with commas between them. Threads may share it."""

    def __init__(self, urls: str | Sequence[str], token: str | None, patience: float) -> None:
        given = (urls if isinstance(urls, str) else ",".join(urls)).split(",")
        addresses = dict.fromkeys(map(socket_url, [url for url in given if url.strip()] or given))
        self._servers = [_Server(url) for url in addresses]
        self._token = token
        self._patience = patience
        self._has_answered = False
        self._silent_since: float | None = None
        self._lock = threading.Lock()

    def connect(self, task: str | None = None, *, wait: bool = True) -> Connection:
        """A connection to the best server that answers, or `ServerLost`."""
        while True:
            try:
                connection = self._connect_to_any(task or str(random.random()))
            except ServerLost:
                # One deadline for all callers, so that a dead server is not waited for each time.
                since = self._silent_since = self._silent_since or monotonic()
                if not (wait and self._has_answered) or monotonic() > since + RESTART_SECONDS:
                    raise
                sleep(_RETRY_SECONDS * random.uniform(0.5, 1.5))
            else:
                self._has_answered, self._silent_since = True, None
                return connection

    def _connect_to_any(self, task: str) -> Connection:
        untried = list(self._servers)
        while True:
            server = self._take(untried, task)
            untried.remove(server)
            try:
                connection = Connection(server.url, self._token, self._patience)
            except BaseException as error:
                self._release(server)
                server.avoid_until = monotonic() + _AVOID_SECONDS
                if not (untried and isinstance(error, ServerLost)):
                    raise
            else:
                connection.on_close(partial(self._release, server))
                return connection

    def _take(self, choices: Sequence[_Server], task: str) -> _Server:
        """A task keeps to one server, which has its hosts ready, unless that one is the busier."""
        now = monotonic()
        with self._lock:
            up = [server for server in choices if server.avoid_until <= now] or choices
            most = 1.25 * min(server.connections for server in up) + 1
            free = [server for server in up if server.connections <= most]
            server = min(free, key=lambda s: hashlib.sha256(ascii((s.url, task)).encode()).digest())
            server.connections += 1
        return server

    def _release(self, server: _Server) -> None:
        with self._lock:
            server.connections -= 1
