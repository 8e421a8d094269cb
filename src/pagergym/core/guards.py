"""Guards on a step: the time limit and the penalty for going round in circles."""

from __future__ import annotations

import ctypes
import os
import threading
import time
from collections.abc import Callable

from pagergym.core.messages import Action
from pagergym.core.tools import Result

LOOP_LENGTH = 3
LOOP_PENALTY = 0.02
MAX_LOOP_PENALTY = 0.1

_WATCH_SECONDS = 0.1


class Interrupted(BaseException):
    """Raised inside a tool to stop it. Not an `Exception`, so that tools do not swallow it."""


class LoopDetector:
    """Notices one role making the same call, with the same result, several times running."""

    def __init__(self) -> None:
        self.repeats = 0
        self._last: object = None
        self._run = 0

    def record(self, action: Action, result: Result, *, exempt: bool) -> bool:
        """Return whether this call draws the penalty."""
        seen = None if exempt else (action.tool, action.args, result.ok, result.text)
        self._run = self._run + 1 if seen is not None and seen == self._last else 1
        self._last = seen
        looping = self._run >= LOOP_LENGTH
        self.repeats += looping
        return looping


def loop_penalty(repeats: int) -> float:
    """What this many repeated calls cost."""
    return min(MAX_LOOP_PENALTY, LOOP_PENALTY * repeats)


class TimeLimit:
    """Runs one tool call, and stops it when time is up or `trip` is called."""

    def __init__(self, seconds: float, interrupt: Callable[[], bool]) -> None:
        self.deadline = time.monotonic() + seconds
        self.tripped = False
        self._interrupt = interrupt
        self._thread: int | None = None
        self._lock = threading.Lock()

    def run(self, work: Callable[[], Result]) -> Result | None:
        """The call's result, or None if it was stopped before it had one."""
        try:
            try:
                with self._lock:
                    if self.tripped:
                        return None
                    self._thread = threading.get_ident()
                _watchdog.watch(self)
                return work()
            finally:
                self._disarm()
        except Interrupted:
            self._disarm()
            return None

    def trip(self) -> None:
        """Stop the call now, from any thread."""
        with self._lock:
            if self.tripped:
                return
            self.tripped = True
            if self._thread is not None and not self._interrupt():
                _raise_in(self._thread, ctypes.py_object(Interrupted))

    def _disarm(self) -> None:
        with self._lock:
            if self.tripped and self._thread is not None:
                _raise_in(self._thread, None)  # withdraws one that has not been delivered
            self._thread = None
        _watchdog.limits.discard(self)


def _raise_in(thread: int, exception: object) -> None:
    ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(thread), exception)


class _Watchdog:
    """One thread watches every limit, because a timer thread for each costs more than a step."""

    def __init__(self) -> None:
        self.limits: set[TimeLimit] = set()
        self._owner: int | None = None
        self._lock = threading.Lock()

    def watch(self, limit: TimeLimit) -> None:
        self.limits.add(limit)
        if self._owner != os.getpid():  # threads do not survive a fork
            with self._lock:
                if self._owner != os.getpid():
                    self._owner = os.getpid()
                    threading.Thread(target=self._run, name="time-limits", daemon=True).start()

    def _run(self) -> None:
        while True:
            time.sleep(_WATCH_SECONDS)
            for limit in self.limits.copy():
                if time.monotonic() >= limit.deadline:
                    self.limits.discard(limit)
                    threading.Thread(target=limit.trip, daemon=True).start()


_watchdog = _Watchdog()
