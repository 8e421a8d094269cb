"""Our sockets on a sandbox's network. A connection ends on time, whatever answers it."""

from __future__ import annotations

import contextlib
import os
import socket
import threading
import time
from collections.abc import Iterator
from functools import cache
from typing import Any

from pagergym.core.errors import our_failure
from pagergym.sandbox.deadline import Deadline

_MOST_BYTES = 32 * 2**20


class Connection(socket.socket):
    """Stops reading at a limit, because whatever answers in a host may never stop."""

    def __init__(self, descriptor: int, deadline: Deadline) -> None:
        super().__init__(fileno=descriptor)
        self.deadline, self._allowance = deadline, _MOST_BYTES

    def renew(self, seconds: float) -> bool:
        """Start its limits again, for another request. Return False if it is too late."""
        if self.deadline.spent:
            return False
        self.deadline.restart(seconds)
        self._allowance = _MOST_BYTES
        return True

    def dup(self) -> Any:
        """A plain socket on a second descriptor."""
        return socket.socket(fileno=os.dup(self.fileno()))

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        """As for any socket, within the limit."""
        received = super().recv_into(buffer, nbytes, flags)
        self._allowance -= received
        if self._allowance < 0:
            raise ConnectionAbortedError("the answer is too long")
        return received


class _Watcher:
    """One thread that cuts every late connection. It ends when there is none to watch."""

    def __init__(self) -> None:
        self._deadlines: dict[socket.socket, Deadline] = {}
        self._lock = threading.Lock()
        self._running = False

    @contextlib.contextmanager
    def watching(self, handle: socket.socket, deadline: Deadline) -> Iterator[None]:
        with self._lock:
            if not self._running:
                threading.Thread(target=self._watch, daemon=True).start()
                self._running = True
            self._deadlines[handle] = deadline
        try:
            yield
        finally:
            with self._lock:
                del self._deadlines[handle]

    def _watch(self) -> None:
        while True:
            time.sleep(0.1)
            with self._lock:
                if not self._deadlines:
                    self._running = False
                    return
                for handle, deadline in self._deadlines.items():
                    if deadline.spent:
                        with contextlib.suppress(OSError):
                            handle.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def opened(
    descriptor: int, peer: tuple[str, int], source: str, deadline: Deadline
) -> Iterator[Connection]:
    """Connect a keeper's new socket to `peer`, and cut it once `deadline` is spent."""
    with (
        Connection(descriptor, deadline) as connection,
        twin(connection) as handle,  # TLS takes the socket's own descriptor away
        _watcher(os.getpid()).watching(handle, deadline),
    ):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if source:
            connection.bind((source, 0))
        connection.connect(peer)
        yield connection


def listening(descriptor: int, place: tuple[str, int]) -> socket.socket:
    """Bind a keeper's new socket, and have it listen if it is for TCP."""
    with contextlib.ExitStack() as undo:
        server = undo.enter_context(socket.socket(fileno=descriptor))
        is_tcp = server.type == socket.SOCK_STREAM
        server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, is_tcp)
        server.bind(place)
        if is_tcp:
            server.listen(socket.SOMAXCONN)
        undo.pop_all()
    return server


def twin(original: socket.socket) -> socket.socket:
    """A second descriptor for the same socket."""
    with our_failure("A socket could not be copied"):
        return original.dup()


@cache
def _watcher(_pid: int) -> _Watcher:
    return _Watcher()
