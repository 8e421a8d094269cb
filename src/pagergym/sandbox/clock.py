"""The one wall clock of a fleet. Its hosts' programs read it through files/layer/clock.c."""

from __future__ import annotations

import mmap
import time

from pagergym.core.errors import InputError

EARLIEST, LATEST = 1_009_843_200, 4_102_444_800  # 2002 and 2100

_FILE_SIZE = 2**20
_HEADER = 2  # numbers: how many settings follow, and a date for the image's own files
_MAX_SETTINGS = (_FILE_SIZE // 8 - _HEADER) // 2
_SECOND = 10**9
_MONTH = 30 * 86_400
_COARSE = 5  # CLOCK_REALTIME_COARSE, with which the kernel stamps files


class Clock:
    """Runs at the real pace from wherever it was last set, while the fleet is frozen too.

    Each host has a table of the settings so far, in a file that it can read but not write.
    """

    def __init__(self, start: float) -> None:
        self._start = _checked(start)
        self._maps: list[mmap.mmap] = []
        self._settings = 0
        self._offset = 0

    def attach(self, descriptor: int) -> None:
        """Take over a new host's file. Every host must be attached before the first `set`."""
        with open(descriptor, "r+b") as file:
            file.truncate(_FILE_SIZE)
            self._maps.append(mmap.mmap(file.fileno(), _FILE_SIZE))
        with memoryview(self._maps[-1]).cast("q") as table:
            table[1] = int(self._start - _MONTH) * _SECOND

    def set(self, moment: float) -> None:
        """Make it `moment`, in seconds since 1970, in every host."""
        wanted = round(_checked(moment) * _SECOND)
        if self._settings == _MAX_SETTINGS:
            raise InputError(f"A fleet's clock can be set at most {_MAX_SETTINGS} times.")
        now, place = time.time_ns(), _HEADER + 2 * self._settings
        self._settings, self._offset = self._settings + 1, wanted - now
        for shared in self._maps:
            with memoryview(shared).cast("q") as table:
                table[place], table[place + 1] = now, self._offset
                table[0] = self._settings  # last, since running programs read it
        while time.clock_gettime_ns(_COARSE) < now:  # or the next file would get the old time
            time.sleep(0.001)

    def now(self) -> float:
        """What the hosts' programs read at this moment."""
        return (time.time_ns() + self._offset) / _SECOND

    def close(self) -> None:
        """Let go of the hosts' files."""
        while self._maps:
            self._maps.pop().close()


def _checked(moment: float) -> float:
    if not (isinstance(moment, int | float) and EARLIEST <= moment <= LATEST):
        raise InputError(
            f"A fleet's time is in seconds since 1970, from 2002 to 2100, not {moment!r}."
        )
    return moment
