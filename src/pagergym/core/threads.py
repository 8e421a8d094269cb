"""Await blocking work, count the cores that threads can use, and have them share their memory."""

from __future__ import annotations

import ctypes
import os
import platform
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")

_M_ARENA_MAX = -8


def usable_cores() -> int:
    """How many cores this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def share_one_heap() -> None:
    """glibc gives threads up to eight heaps a core, and each holds on to what it has freed."""
    if "MALLOC_ARENA_MAX" not in os.environ and platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)


def start_thread(work: Callable[[], T]) -> Future[T]:
    """Run `work` in a daemon thread of its own. In a shared pool, slow work would block others."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return outcome


async def in_thread(work: Callable[[], T], on_cancel: Callable[[], object] | None = None) -> T:
    """Await `work`, which runs in a thread of its own.

    If the wait is cancelled, `on_cancel` runs in another thread and should make `work` return.
    """
    import asyncio  # slow to import, and most callers never await

    try:
        return await asyncio.wrap_future(start_thread(work))
    except asyncio.CancelledError:
        if on_cancel:
            threading.Thread(target=on_cancel, daemon=True).start()
        raise
