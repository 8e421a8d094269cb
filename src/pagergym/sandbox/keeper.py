"""Our end of the channel to a keeper (files/keeper.py)."""

from __future__ import annotations

import contextlib
import errno
import marshal
import os
import select
import signal
import socket
import subprocess
import threading
import time
from typing import Any

from pagergym.core.errors import InfrastructureError, our_failure
from pagergym.sandbox import namespace
from pagergym.sandbox.deadline import Deadline

_LIMIT_SECONDS = 300.0  # of wall time, for any request: a keeper that takes longer is stuck
_POLL_SECONDS = 0.1


class Keeper:
    """The process that holds a host, or a fleet's bridge. No call to it can hang."""

    def __init__(
        self, channel: socket.socket, pidfd: int, process: subprocess.Popen[bytes] | None = None
    ) -> None:
        self._channel = channel
        self._pidfd = open(pidfd, "rb", buffering=0)  # noqa: SIM115
        self._process = process
        self._lock = threading.Lock()

    @classmethod
    def start(cls, kind: str) -> Keeper:
        """A keeper for a `host` or a `fleet`, in a user namespace of its own."""
        helper = namespace.spawn([*namespace.python("keeper.py"), kind])
        return cls(helper.channel, os.pidfd_open(helper.process.pid), helper.process)

    def member(self) -> Keeper:
        """A keeper for a host of the fleet that this one keeps."""
        channel, pidfd = self.borrow("new_keeper")
        return Keeper(socket.socket(fileno=channel), pidfd)

    def ask(self, request: str, *arguments: object, deadline: Deadline | None = None) -> Any:
        """The request's value. `OSError` is the request's own failure, as on a missing file.

        A request that runs runc needs a `deadline`, since what is in the host can make runc wait.
        Past it, the request fails with `TimeoutError`.
        """
        return self._exchange(request, arguments, deadline)[0]

    def borrow(
        self, request: str, *arguments: object, deadline: Deadline | None = None
    ) -> list[int]:
        """Like `ask`, for a request that returns descriptors. They are ours to close."""
        return self._exchange(request, arguments, deadline)[1]

    def close(self) -> str:
        """End the keeper and what it holds, and return anything that it printed."""
        self._channel.close()
        if self._pidfd.closed:
            return ""
        with self._pidfd:
            if not is_readable(self._pidfd.fileno(), _LIMIT_SECONDS):
                self._kill()
        return (
            self._process.communicate()[0].decode(errors="replace").strip() if self._process else ""
        )

    def _kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            signal.pidfd_send_signal(self._pidfd.fileno(), signal.SIGKILL)

    def _exchange(
        self, request: str, arguments: tuple[Any, ...], deadline: Deadline | None
    ) -> tuple[Any, list[int]]:
        with self._lock, our_failure("A host's keeper cannot be asked"):
            answer, descriptors = self._round_trip(marshal.dumps((request, arguments)), deadline)
        failure, value = marshal.loads(answer)
        if failure:
            raise OSError(failure, value) if failure > 0 else OSError(value)
        return value, descriptors

    def _round_trip(self, request: bytes, deadline: Deadline | None) -> tuple[bytes, list[int]]:
        channel = self._channel
        with open(os.memfd_create("request"), "r+b") as message:
            message.write(request)
            message.seek(0)
            try:
                socket.send_fds(channel, [b"?"], [message.fileno()])
                self._await_answer(deadline)
                answered, descriptors, flags, _ = socket.recv_fds(channel, 1, 4)
            except (OSError, ValueError):  # ValueError: another thread has closed it
                answered = b""
            if not answered:
                raise InfrastructureError(f"A host's keeper has ended. {self.close()}".strip())
            if flags & socket.MSG_CTRUNC:  # the kernel drops descriptors that we have no room for
                for descriptor in descriptors:
                    os.close(descriptor)
                raise OSError(errno.EMFILE, os.strerror(errno.EMFILE))
            for descriptor in descriptors:
                os.set_inheritable(descriptor, False)
            return os.pread(message.fileno(), os.fstat(message.fileno()).st_size, 0), descriptors

    def _await_answer(self, deadline: Deadline | None) -> None:
        stuck_at = time.monotonic() + _LIMIT_SECONDS
        while not is_readable(self._channel.fileno(), _POLL_SECONDS):
            if deadline and deadline.spent:
                self._channel.send(b"!")
                deadline = None
            elif time.monotonic() > stuck_at:
                self._kill()
                self.close()
                raise InfrastructureError("A host's keeper did not answer.")


def is_readable(descriptor: int, seconds: float = 0) -> bool:
    """Whether there is something to read within `seconds`. For a pidfd, whether it has ended."""
    poller = select.poll()  # select() fails on the high descriptors of a process with many hosts
    poller.register(descriptor, select.POLLIN)
    return bool(poller.poll(seconds * 1000))
