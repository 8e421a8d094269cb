"""Reuse connections to a host. A TLS handshake or a database login costs more than a request."""

from __future__ import annotations

import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pagergym.sandbox.connection import Connection

T = TypeVar("T")


@dataclass
class Line(Generic[T]):
    """An open connection, and the client that speaks on it."""

    connection: socket.socket
    client: T
    closing: ExitStack
    is_reused: bool = False

    @property
    def may_be_stale(self) -> bool:
        """Whether a failure may only mean that the server had closed it while it was idle."""
        own = self.connection
        return self.is_reused and isinstance(own, Connection) and not own.deadline.spent


_idle: ContextVar[list[tuple[object, Line[Any]]] | None] = ContextVar("idle", default=None)
_MOST_IDLE = 6


@contextmanager
def keep_alive() -> Iterator[None]:
    """Within the block, this thread's requests reuse their connections. Blocks may be nested."""
    if _idle.get() is not None:
        yield
        return
    token = _idle.set([])
    try:
        yield
    finally:
        hang_up()
        _idle.reset(token)


def hang_up() -> None:
    """Have the next requests connect anew, and so meet the host's certificate and logins again."""
    while idle := _idle.get():
        idle.pop()[1].closing.close()


@contextmanager
def lend(
    key: object,
    seconds: float,
    connect: Callable[[], AbstractContextManager[tuple[socket.socket, T]]],
    is_usable: Callable[[T], bool],
) -> Iterator[Line[T]]:
    """A line that was kept under `key`, with `seconds` more to run, or else a new one.

    `is_usable` is asked before a line is kept, and again before it is reused.
    """
    line = _kept(key, seconds, is_usable)
    if line is None:
        closing = ExitStack()
        line = Line(*closing.enter_context(connect()), closing)
    with ExitStack() as unless_kept:
        unless_kept.push(line.closing)
        yield line
        if (idle := _idle.get()) is not None and is_usable(line.client):
            unless_kept.pop_all()
            idle.append((key, line))
            if len(idle) > _MOST_IDLE:
                idle.pop(0)[1].closing.close()


def _kept(key: object, seconds: float, is_usable: Callable[[T], bool]) -> Line[T] | None:
    idle = _idle.get() or []
    for position in reversed(range(len(idle))):
        if idle[position][0] == key:
            line = idle.pop(position)[1]
            own = line.connection
            if isinstance(own, Connection) and own.renew(seconds) and is_usable(line.client):
                line.is_reused = True
                return line
            line.closing.close()
    return None
