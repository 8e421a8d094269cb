"""Our end of the channel to a host's keeper (files/keeper.py)."""

from __future__ import annotations

import marshal
import os
import socket
import threading
from typing import Any

from pagergym.core.errors import InfrastructureError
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
        channel = self._helper.channel
        with self._lock, open(os.memfd_create("request"), "r+b") as message:
            message.write(marshal.dumps((request, arguments)))
            message.seek(0)
            try:
                socket.send_fds(channel, [b"?"], [message.fileno()])
                answered, descriptors, _, _ = socket.recv_fds(channel, 1, 4)
            except OSError:
                answered = b""
            if not answered:
                raise InfrastructureError(f"A host's keeper has ended. {self.close()}".strip())
            size = os.fstat(message.fileno()).st_size
            failure, value = marshal.loads(os.pread(message.fileno(), size, 0))
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        if failure:
            raise OSError(failure, value) if failure > 0 else OSError(value)
        return value, descriptors
