"""Our end of the channel to a host's keeper (files/keeper.py)."""

from __future__ import annotations

import errno
import marshal
import os
import socket
import threading
from typing import Any

from pagergym.core.errors import InfrastructureError, our_failure
from pagergym.sandbox import namespace


class Keeper:
    def __init__(self) -> None:
        self._helper = namespace.spawn(namespace.python("keeper.py"))
        self._lock = threading.Lock()

    def ask(self, request: str, *arguments: object) -> Any:
        """The request's value. `OSError` is the request's own failure, as on a missing file."""
        return self._exchange(request, arguments)[0]

    def borrow(self, request: str, *arguments: object) -> list[int]:
        """The descriptors that the request returns, ours to close."""
        return self._exchange(request, arguments)[1]

    def close(self) -> str:
        """End the keeper and its host, and return anything that it printed."""
        self._helper.channel.close()
        process = self._helper.process
        if process.returncode is not None:
            return ""
        return process.communicate()[0].decode(errors="replace").strip()

    def _exchange(self, request: str, arguments: tuple[Any, ...]) -> tuple[Any, list[int]]:
        with self._lock, our_failure("A host's keeper cannot be asked"):
            answer, descriptors = self._round_trip(marshal.dumps((request, arguments)))
        failure, value = marshal.loads(answer)
        if failure:
            raise OSError(failure, value) if failure > 0 else OSError(value)
        return value, descriptors

    def _round_trip(self, request: bytes) -> tuple[bytes, list[int]]:
        channel = self._helper.channel
        with open(os.memfd_create("request"), "r+b") as message:
            message.write(request)
            message.seek(0)
            try:
                socket.send_fds(channel, [b"?"], [message.fileno()])
                answered, descriptors, flags, _ = socket.recv_fds(channel, 1, 4)
            except OSError:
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
