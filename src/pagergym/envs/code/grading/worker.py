"""Talk to the grader's server in a jail. Everything that comes back is untrusted plain data."""

from __future__ import annotations

import json
import os
import select
import signal
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import IO, Any, NoReturn

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox.jail import Jail, Limits, publish

Message = dict[str, Any]
Responder = Callable[[Message], object]
"""Answers a request that the code in the jail makes of a remote module."""

CPU_SECONDS = 2
MEMORY_MB = 512
CALL_WALL_SECONDS = 60.0
"""For a job that runs a submission. Only code that blocks meets this backstop."""
TRUSTED_WALL_SECONDS = 240.0
MAX_MESSAGE_BYTES = 2**20
MAX_REQUESTS = 5000

_MAX_IDLE = 16
_JOBS_PER_SERVER = 500  # well within the server's own CPU limit
_GRADER = Path(__file__).parents[1] / "files" / "grader"
_LIMITS = Limits(cpu_seconds=10, address_space_mb=4096, processes=16, disk_mb=16)
_ENVIRONMENT = {
    "PYTHONHASHSEED": "0",
    "PYTHONPATH": "/opt",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "RAYON_NUM_THREADS": "1",
    "TY_MAX_PARALLELISM": "1",
}


class Stopped(Exception):
    """A job ended without its answer. The message completes "The run ..."."""


@dataclass
class _Server:
    jail: Jail
    unread: bytearray = field(default_factory=bytearray)
    jobs: int = 0
    token: str | None = None
    """Of the fork that waits for a job or runs it. The server repeats it at that fork's end."""
    last_words: str = ""
    """What it wrote to standard error, which it does only while starting."""

    def close(self) -> None:
        os.set_blocking(self.jail.stderr.fileno(), False)
        self.last_words = (self.jail.stderr.read(2000) or b"").decode(errors="replace")
        self.jail.close()


# Servers between grades, by process id (a fork must not share them) and whether they hold pytest.
_idle: defaultdict[tuple[int, bool], list[_Server]] = defaultdict(list)


def close_idle() -> None:
    """End the servers that are between grades. They also end with this process."""
    for with_pytest in (False, True):
        servers = _idle[os.getpid(), with_pytest]
        while servers:
            servers.pop().close()


class Worker:
    """Runs jobs one at a time, each in a new process. A job that is stopped costs the jail.

    Starting pytest costs as much as all the rest of a grade, so `release` keeps the server for the
    next. That is safe because a job can leave nothing behind: see files/grader/lockdown.py.
    """

    def __init__(self, *, with_pytest: bool = False) -> None:
        self._with_pytest = with_pytest
        self._idle = _idle[os.getpid(), with_pytest]
        self._server: _Server | None = None
        self._deadline = 0.0
        self._requests = 0

    @contextmanager
    def job(
        self, kind: str, files: Mapping[str, str], remote: Sequence[str] = (), **details: object
    ) -> Iterator[None]:
        """Start a job. Within the block, `send` and `receive` talk to it."""
        while self._server is None:
            self._connect()
        server = self._server
        server.jobs += 1
        seconds = CALL_WALL_SECONDS if kind in ("calls", "tests") else TRUSTED_WALL_SECONDS
        self._deadline = time.monotonic() + seconds
        self._requests = 0
        limits = {"cpu_seconds": CPU_SECONDS, "memory_mb": MEMORY_MB}
        try:
            self._await_child()
            self.send({"kind": kind, "files": dict(files), "remote": [*remote]} | limits | details)
            yield
            if kind == "calls":
                self.send(None)
            if self._read().get("ended") != server.token:
                raise Stopped("wrote to the grader's pipe")
            server.token = None
        except BaseException as reason:
            # A run's own memory limit raises MemoryError, so it never meets the machine's.
            starved = isinstance(reason, Stopped) and server.jail.starved
            self._discard()
            if starved:
                raise InfrastructureError("The machine ran out of memory during a grade.") from None
            raise

    def send(self, message: object) -> None:
        """Write to the running job."""
        assert self._server
        pipe = self._server.jail.stdin
        try:
            unsent = memoryview(f"{message!a}\n".encode())
            while unsent:
                try:
                    unsent = unsent[os.write(pipe.fileno(), unsent) :]
                except BlockingIOError:
                    self._wait(pipe, select.POLLOUT)
        except (BrokenPipeError, RecursionError):
            raise Stopped("broke the grader's pipe") from None

    def receive(self, respond: Responder | None = None) -> Message:
        """The job's next answer. Its requests on the way go to `respond`."""
        assert self._server
        while True:
            message = self._read()
            if message.get("ended") == self._server.token:
                out_of_time = message.get("code") in (-signal.SIGKILL, -signal.SIGXCPU)
                raise Stopped("used up its CPU time" if out_of_time else "exited early")
            if respond is None or not ("describe" in message or "invoke" in message):
                return message
            self._requests += 1
            if self._requests > MAX_REQUESTS:
                raise Stopped(f"made more than {MAX_REQUESTS} calls")
            self.send(respond(message))

    def kill(self) -> None:
        """Any thread may call it."""
        if server := self._server:
            server.jail.kill()

    def release(self) -> None:
        """Keep the server for another grade, or close it."""
        if self._server and self._server.jobs < _JOBS_PER_SERVER and len(self._idle) < _MAX_IDLE:
            server, self._server = self._server, None
            self._idle.append(server)
        self._discard()

    def _discard(self) -> None:
        server, self._server = self._server, None
        if server:
            server.close()

    def _connect(self) -> None:
        """Take an idle server or start one, and keep it only if it answers properly."""
        try:
            server = self._idle.pop()
        except IndexError:
            argv = ["python3", "-sBP", "-m", "_grader.server"]
            argv += ["--pytest"] if self._with_pytest else []
            server = _Server(Jail(argv, mounts=_mounts(), env=_ENVIRONMENT, limits=_LIMITS))
            os.set_blocking(server.jail.stdin.fileno(), False)
        self._server = server
        self._deadline = time.monotonic() + TRUSTED_WALL_SECONDS
        try:
            self._await_child()
            self.send("ping")
            if self.receive() != {"alive": True}:
                raise Stopped("wrote to the grader's pipe")
        except BaseException as reason:
            self._discard()
            if not isinstance(reason, Stopped):
                raise
            if not server.jobs:
                message = f"The grader could not start: it {reason}. {server.last_words}"
                raise InfrastructureError(message.strip()) from None

    def _await_child(self) -> None:
        assert self._server
        if self._server.token is None:
            self._server.token = str(self._read().get("ready"))

    def _read(self) -> Message:
        server = self._server
        assert server
        while b"\n" not in server.unread:
            if len(server.unread) > MAX_MESSAGE_BYTES:
                raise Stopped("sent too much data")
            self._wait(server.jail.stdout, select.POLLIN)
            chunk = os.read(server.jail.stdout.fileno(), 65_536)
            if not chunk:
                raise Stopped("ended the grader's process")
            server.unread += chunk
        line, _, server.unread = server.unread.partition(b"\n")
        return parse_message(bytes(line))

    def _wait(self, pipe: IO[bytes], event: int) -> None:
        poller = select.poll()
        poller.register(pipe, event)
        left = self._deadline - time.monotonic()
        if left <= 0 or not poller.poll(1000 * left):
            raise Stopped("did not finish in time")


def parse_message(line: bytes) -> Message:
    """One line from a jail as a JSON object, or `Stopped`."""
    try:
        message = json.loads(line, parse_constant=_refuse)
    except (ValueError, RecursionError):
        message = None
    if not isinstance(message, dict):
        raise Stopped("wrote to the grader's pipe")
    return message


def _refuse(constant: str) -> NoReturn:
    raise ValueError(constant)


@cache
def _mounts() -> dict[str, Path]:
    from ruff import find_ruff_bin  # type: ignore[import-untyped]
    from ty import find_ty_bin

    try:
        paths = {"/opt/ruff": Path(find_ruff_bin()), "/opt/ty": Path(find_ty_bin())}
    except FileNotFoundError as error:
        raise InfrastructureError(f"A checker is not installed: {error}") from error
    paths |= {f"/opt/_grader/{path.name}": path for path in _GRADER.iterdir() if path.is_file()}
    return {inside: publish(path) for inside, path in paths.items()}
