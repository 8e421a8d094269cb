"""The warm pool: it builds what is coming while the model thinks."""

from __future__ import annotations

import atexit
import os
import threading
from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cache
from typing import Any, Protocol, TypeVar, cast

from pagergym.core.errors import InputError
from pagergym.core.threads import usable_cores

SIZE_VARIABLE = "PAGERGYM_POOL_SIZE"
DEFAULT_SIZE = 8
MAX_QUEUED = 100_000


class Closable(Protocol):
    """What the pool can hold."""

    def close(self) -> None:
        """Release it."""


T = TypeVar("T", bound=Closable)


@dataclass(eq=False)
class _Order:
    key: Hashable
    build: Callable[[], Closable]
    result: Future[Closable] = field(default_factory=Future)
    passed_over: int = 0


class WarmPool:
    """Holds at most `size` things, built or building. Further orders queue."""

    def __init__(self, size: int, builders: int) -> None:
        self._size = size
        self._builders = builders
        self._building = 0
        self._queued: list[_Order] = []
        self._started: list[_Order] = []
        self._lock = threading.Lock()

    def prefetch(self, key: Hashable, build: Callable[[], Closable], copies: int = 1) -> None:
        """See that `copies` are on their way. Those ordered earlier and not yet taken count."""
        with self._lock:
            ordered = sum(order.key == key for order in (*self._started, *self._queued))
            if len(self._queued) + copies - ordered > MAX_QUEUED:
                raise InputError(f"At most {MAX_QUEUED} tasks can be prefetched at a time.")
            self._queued += [_Order(key, build) for _ in range(copies - ordered)]
            self._start_orders()

    def take(self, key: Hashable, build: Callable[[], T]) -> T:
        """One that was prefetched, or else one built now. The caller closes it."""
        with self._lock:
            order = _pop(self._started, key)
            stale = [] if order else self._give_up_on_the_unwanted()
            if order is None:
                _pop(self._queued, key)
            self._start_orders()
        for unwanted in stale:
            unwanted.result.add_done_callback(_close_result)
        if order is None:
            return build()
        try:
            failed = order.result.exception()
        except BaseException:  # Ctrl-C
            order.result.add_done_callback(_close_result)
            raise
        return build() if failed else cast(T, order.result.result())

    def wait(self) -> None:
        """Return once nothing is being built."""
        while building := [order for order in list(self._started) if not order.result.done()]:
            building[0].result.exception()

    def clear(self) -> None:
        """Drop every order, and close what was built."""
        with self._lock:
            orders, self._started, self._queued = self._started, [], []
        for order in orders:
            order.result.exception()
            _close_result(order.result)

    def _give_up_on_the_unwanted(self) -> list[_Order]:
        """Things that nobody comes for would otherwise block the pool for good."""
        for order in self._started:
            order.passed_over += order.result.done()
        stale = [order for order in self._started if order.passed_over > 2 * self._size]
        self._started = [order for order in self._started if order not in stale]
        return stale

    def _start_orders(self) -> None:
        while self._queued and len(self._started) < self._size and self._building < self._builders:
            order = self._queued.pop(0)
            self._started.append(order)
            self._building += 1
            threading.Thread(target=self._fill, args=(order,), daemon=True).start()

    def _fill(self, order: _Order) -> None:
        try:
            built = order.build()
        except BaseException as error:
            self._free_builder()
            order.result.set_exception(error)
        else:
            self._free_builder()
            order.result.set_result(built)

    def _free_builder(self) -> None:
        with self._lock:
            self._building -= 1
            self._start_orders()


def shared_pool() -> WarmPool:
    """The one pool of this process, which every environment draws on."""
    with _shared_lock:
        return _pool_of(os.getpid())


_shared_lock = threading.Lock()


@cache
def _pool_of(_pid: int) -> WarmPool:
    size = os.environ.get(SIZE_VARIABLE, str(DEFAULT_SIZE)).strip()
    if not size.isdecimal():
        raise InputError(f"{SIZE_VARIABLE} must be a whole number, not {size!r}.")
    pool = WarmPool(int(size), builders=max(1, usable_cores() // 2))
    atexit.register(pool.clear)
    return pool


def _pop(orders: list[_Order], key: Hashable) -> _Order | None:
    order = next((order for order in orders if order.key == key), None)
    if order:
        orders.remove(order)
    return order


def _close_result(result: Future[Any]) -> None:
    if not result.exception():
        result.result().close()
