"""Play many episodes at a time, and stop them all at once."""

from __future__ import annotations

import logging
import queue
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

from pagergym.core.errors import InfrastructureError, PagergymError

T = TypeVar("T")
R = TypeVar("R")

_POLL_SECONDS = 0.25

_log = logging.getLogger(__name__)


class Stopped(PagergymError):
    """The run was stopped in the middle of this episode, so its result means nothing."""


class Stop:
    """Ends a run from any thread, by closing the episodes that are being played."""

    def __init__(self) -> None:
        self.requested = False
        self._open: dict[object, Callable[[], object]] = {}
        self._lock = threading.Lock()

    def request(self) -> None:
        """Returns once every open episode is closed."""
        with self._lock:
            self.requested = True
            # Daemons, so that a second Ctrl-C does not wait for them.
            closers = [
                threading.Thread(target=_free, args=[close], daemon=True)
                for close in self._open.values()
            ]
        for closer in closers:
            closer.start()
        for closer in closers:
            closer.join()

    @contextmanager
    def closing(self, close: Callable[[], object]) -> Iterator[None]:
        """Call `close` after the block, or sooner on a request; then the block raises `Stopped`."""
        key = object()
        try:
            with self._lock:
                self._open[key] = close
            self.check()
            try:
                yield
            finally:
                self.check()
        finally:
            _free(close)
            with self._lock:
                del self._open[key]

    def check(self) -> None:
        """Raise `Stopped` if a stop has been requested."""
        if self.requested:
            raise Stopped("The run was stopped.")


def _free(close: Callable[[], object]) -> None:
    """An episode that fails to tidy up has its grade already, and must not end the run."""
    try:
        close()
    except Exception:
        _log.exception("An episode could not be closed")


def in_parallel(
    items: Sequence[T],
    work: Callable[[T], R],
    *,
    jobs: int,
    stop: Stop,
    prefetch: Callable[[Sequence[T]], object],
    idle: Callable[[], object] = lambda: None,
) -> Generator[R, None, None]:
    """Yield `work(item)` for each item as it ends. An error, or closing the iterator, stops all.

    `prefetch` hears once of each item that must wait, shortly before its turn, as the last of those
    that are waiting. `idle` runs in the caller's thread a few times a second.
    """
    results: queue.SimpleQueue[tuple[R] | BaseException] = queue.SimpleQueue()
    positions = iter(range(len(items)))
    lock = threading.Lock()

    def worker() -> None:
        try:
            while not stop.requested:
                with lock:
                    position = next(positions, None)
                if position is None:
                    return
                if position + jobs < len(items):
                    with suppress(InfrastructureError):  # the episode itself will report it
                        prefetch(items[max(position, jobs) : position + jobs + 1])
                results.put((work(items[position]),))
        except BaseException as error:
            results.put(error)

    left = len(items)
    try:
        # Daemons, because one may be waiting on a model server, which nothing can cut short.
        for _ in range(min(jobs, left)):
            threading.Thread(target=worker, name="episode", daemon=True).start()
        while left and not stop.requested:
            idle()
            try:
                result = results.get(timeout=_POLL_SECONDS)
            except queue.Empty:
                continue
            if isinstance(result, Stopped):
                return
            if isinstance(result, BaseException):
                raise result
            left -= 1
            yield result[0]
    finally:
        if left:
            stop.request()
