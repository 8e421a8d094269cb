"""Our end of the resident channel that runs commands in a host (files/console.py)."""

from __future__ import annotations

import socket
import struct
import threading
from collections.abc import Callable
from dataclasses import dataclass

from pagergym.sandbox.deadline import Deadline

ARGV = ("/bin/bash", "-c", "exec -a console /usr/bin/python3 -I -S /run/host/console")
MAX_COMMAND_BYTES = 120_000  # the kernel takes 128 KiB in one variable

_REQUEST = struct.Struct("!cIII")
_REPLY = struct.Struct("!iQI")
_POLL_SECONDS = 0.05
_GRACE_SECONDS = 3.0


@dataclass(frozen=True)
class Completed:
    """How a command ended."""

    exit_code: int
    output: str
    """Standard output and error as they came, with the middle cut if there was too much."""
    timed_out: bool = False
    lost: bool = False
    """The session ended under the command, as after `kill -9 -1` or `reboot`."""

    @property
    def ok(self) -> bool:
        """Whether its exit code is 0."""
        return self.exit_code == 0


class ConsoleLostError(Exception):
    """The far end has died, hangs or talks nonsense."""


class Console:
    """Runs one command at a time, and trusts nothing that comes back."""

    def __init__(self, descriptor: int, deadline: Callable[[float], Deadline]) -> None:
        self._socket = socket.socket(fileno=descriptor)
        self._socket.settimeout(_POLL_SECONDS)
        self._deadline = deadline
        self._greeted = False

    def run(
        self, command: bytes, stdin: bytes, keep: int, seconds: float, stop: threading.Event
    ) -> Completed:
        """Run a command, and cancel it after `seconds` or once `stop` is set."""
        limit, grace = self._deadline(seconds), None

        def keep_waiting(sent: bool) -> None:
            nonlocal grace
            if grace is None and (stop.is_set() or limit.spent):
                if not sent:
                    raise ConsoleLostError
                self._socket.send(b"C")
                grace = self._deadline(_GRACE_SECONDS)
            elif grace is not None and grace.spent:
                raise ConsoleLostError

        try:
            if not self._greeted:
                self._receive(1, lambda: keep_waiting(sent=False))
                self._greeted = True
            header = _REQUEST.pack(b"R", len(command), len(stdin), keep)
            self._send(header + command + stdin, lambda: keep_waiting(sent=False))
            reply = self._receive(_REPLY.size, lambda: keep_waiting(sent=True))
            code, cut, size = _REPLY.unpack(reply)
            if size > keep + 1024:
                raise ConsoleLostError
            output = self._receive(size, lambda: keep_waiting(sent=True))
        except OSError as error:
            raise ConsoleLostError from error
        if cut:
            gap = f"\n[... {cut} bytes cut ...]\n".encode()
            output = output[: size // 2] + gap + output[size // 2 :]
        return Completed(code, output.decode(errors="replace"), timed_out=grace is not None)

    @property
    def alive(self) -> bool:
        """Between commands it has nothing to say, so anything to read means that it is gone."""
        if not self._greeted:
            return True
        self._socket.setblocking(False)
        try:
            self._socket.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        finally:
            self._socket.settimeout(_POLL_SECONDS)
        return False

    def close(self) -> None:
        """Hang up, which ends the far end."""
        self._socket.close()

    def _send(self, data: bytes, between_tries: Callable[[], None]) -> None:
        unsent = memoryview(data)
        while unsent:
            between_tries()
            try:
                unsent = unsent[self._socket.send(unsent) :]
            except TimeoutError:
                continue

    def _receive(self, size: int, between_tries: Callable[[], None]) -> bytes:
        data = bytearray()
        while len(data) < size:
            between_tries()
            try:
                chunk = self._socket.recv(size - len(data))
            except TimeoutError:
                continue
            if not chunk:
                raise ConsoleLostError
            data += chunk
        return bytes(data)
