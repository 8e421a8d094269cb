"""A host: the image under runc, with systemd as PID 1."""

from __future__ import annotations

import contextlib
import os
import resource
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from pagergym.core.errors import InputError, our_failure
from pagergym.sandbox import console, image, namespace, oci
from pagergym.sandbox.cgroup import Cgroup
from pagergym.sandbox.clock import Patience
from pagergym.sandbox.console import Completed, Console, ConsoleLostError
from pagergym.sandbox.disk import Disk
from pagergym.sandbox.keeper import Keeper

T = TypeVar("T")

_DESCRIPTORS = 65_536


@dataclass(frozen=True)
class Volume:
    path: str
    megabytes: int
    inodes: int = 4096


@dataclass(frozen=True)
class HostSpec:
    hostname: str = "host"
    memory_mb: int = 512
    """What the host writes to its disks counts too."""
    cpu_cores: float = 1.0
    processes: int = 256
    root_disk: Volume = Volume("/", 128, 16_384)
    volumes: tuple[Volume, ...] = ()


class _MeteredSocket(socket.socket):
    """Stops reading at a limit, because whatever answers in a host may never stop."""

    _allowance = 32 * 2**20

    def recv_into(self, buffer: Any, nbytes: int = 0, flags: int = 0) -> int:
        received = super().recv_into(buffer, nbytes, flags)
        self._allowance -= received
        if self._allowance < 0:
            raise ConnectionAbortedError("the answer is too long")
        return received


class Host:
    """It is made switched off, so that its disks can be filled before `boot`."""

    def __init__(self, spec: HostSpec) -> None:
        self.spec = spec
        self._console: Console | None = None
        self._init: int | None = None
        self._stop = threading.Event()
        root, runc = image.ensure(), namespace.program("runc")
        _allow_many_descriptors()
        namespace.check()
        with our_failure("A host could not be made"), contextlib.ExitStack() as undo:
            self.cgroup = Cgroup(spec.memory_mb, spec.processes)
            undo.callback(self.cgroup.release)
            self._keeper = Keeper()
            undo.callback(self._keeper.close)
            (self._meminfo,) = self._keeper.borrow(
                "prepare",
                str(root),
                [(v.path, v.megabytes, v.inodes) for v in (spec.root_disk, *spec.volumes)],
                runc,
                oci.config(spec.hostname),
                [str(parent) for parent in self.cgroup.parents.all],
                self.cgroup.name,
                {"console": (namespace.FILES / "console.py").read_bytes()},
            )
            undo.callback(os.close, self._meminfo)
            self._cleanup = undo.pop_all()
        self.disk = Disk(self._keeper)

    def boot(self) -> None:
        """Switch on, after cutting the power if it is running. The disks keep their files.

        It returns once PID 1 runs. `OSError` means that what is on the disks cannot boot.
        """
        self._halt()
        self._refresh_meminfo()
        notify, self._init = self._keeper.borrow("boot")
        self._notify, self._booted = socket.socket(fileno=notify), threading.Event()
        listening = (_twin(self._notify), self._booted)
        threading.Thread(target=_listen_for_readiness, args=listening, daemon=True).start()

    def wait_until_booted(self, seconds: float = 20) -> bool:
        """Wait for systemd to finish starting its units, whether they work or not."""
        patience = self.patience(seconds)
        while not self._booted.wait(0.1):
            if patience.spent or not self.running:
                return False
        return True

    @property
    def running(self) -> bool:
        self._keeper.ask("reap")  # PID 1 cannot end until the keeper has reaped the console
        return self._init is not None and not _has_ended(self._init)

    def limit_cpu(self) -> None:
        """Apply the CPU quota. Do it before an agent gets the host: it would slow the set-up."""
        self.cgroup.limit_cpu(self.spec.cpu_cores)

    def freeze(self) -> None:
        """Stop every process, so that the host neither changes nor burns CPU."""
        self.cgroup.freeze(True)

    def thaw(self) -> None:
        self.cgroup.freeze(False)

    def open_console(self) -> bool:
        """Start the resident channel now, rather than at the first command."""
        if self._console and not self._console.alive:
            self._drop_console()
        if self._console is None:
            try:
                (descriptor,) = self._keeper.borrow("console", console.ARGV)
            except OSError:
                return False
            self._console = Console(descriptor, self.patience)
        return True

    def run(
        self, command: str, *, stdin: bytes = b"", seconds: float = 20, keep: int = 2**20
    ) -> Completed:
        """Run a bash command as the host's root. The host may have been made to lie about it."""
        encoded = command.encode(errors="replace")
        if b"\0" in encoded or len(encoded) > console.MAX_COMMAND_BYTES:
            raise InputError(
                f"A command holds no NUL and at most {console.MAX_COMMAND_BYTES} bytes."
            )
        self._stop.clear()
        self._refresh_meminfo()
        if self.open_console() and self._console:
            with contextlib.suppress(ConsoleLostError):
                return self._console.run(encoded, stdin, keep, seconds, self._stop)
        self._drop_console()
        return Completed(255, "", lost=True)

    def runc_exec(self, argv: Sequence[str]) -> None:
        """Run a program the slow way, as the benchmark's yardstick for `run`."""
        self._keeper.ask("execute", tuple(argv))

    def interrupt(self) -> None:
        """From another thread, stop the command that is running."""
        self._stop.set()

    @contextlib.contextmanager
    def connect(
        self, port: int, *, seconds: float = 5, source: str = ""
    ) -> Iterator[socket.socket]:
        """A TCP connection on the host's loopback, cut after `seconds` of the host's time."""
        (descriptor,) = self._keeper.borrow("new_socket", int(socket.AF_INET))
        finished, patience = threading.Event(), self.patience(seconds)
        with _MeteredSocket(fileno=descriptor) as connection, _twin(connection) as handle:

            def cut_when_late() -> None:
                while not finished.wait(0.1):
                    if patience.spent:
                        with contextlib.suppress(OSError):
                            handle.shutdown(socket.SHUT_RDWR)

            watcher = threading.Thread(target=cut_when_late, daemon=True)
            watcher.start()
            try:
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if source:
                    connection.bind((source, 0))
                connection.connect(("127.0.0.1", port))
                yield connection
            finally:
                finished.set()
                watcher.join()

    def listening_ports(self) -> set[int]:
        """The TCP ports that are open on the host's loopback, as the kernel has them."""
        return set(self._keeper.ask("listening_ports"))

    def user_of(self, pid: int) -> int | None:
        """The host's uid for a process that `cgroup.pids` named, or None if it has ended."""
        try:
            status = Path(f"/proc/{pid}/status").read_text(errors="replace")
        except OSError:
            return None
        effective = status.partition("\nUid:")[2].split()[1]
        return int(effective) - namespace.first_subordinate_id("uid")

    def patience(self, seconds: float) -> Patience:
        return Patience(self.cgroup, seconds)

    def wait_for(self, condition: Callable[[], T], seconds: float) -> T:
        """Poll until `condition` is true or the host has had `seconds`. Return its last value."""
        patience, pause = self.patience(seconds), 0.01
        while True:
            last_try = patience.spent
            if (value := condition()) or last_try:
                return value
            time.sleep(pause)
            pause = min(pause * 1.3, 0.2)

    def close(self) -> None:
        self._forget_boot()
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _halt(self) -> None:
        self._forget_boot()
        with our_failure("A host could not be halted"):
            self._keeper.ask("halt")
            self.thaw()

    def _forget_boot(self) -> None:
        self._drop_console()
        if self._init is not None:
            os.close(self._init)
            with self._notify, contextlib.suppress(OSError):
                self._notify.shutdown(socket.SHUT_RD)
            self._init = None

    def _drop_console(self) -> None:
        if self._console:
            self._console.close()
            self._console = None

    def _refresh_meminfo(self) -> None:
        """Make `free` and `top` show the host's own limit and use, not the machine's."""
        total = self.spec.memory_mb * 1024
        private, shared = (size // 1024 for size in self.cgroup.memory())
        free = max(0, total - private - shared)
        sizes = {"MemTotal": total, "MemFree": free, "MemAvailable": free, "Cached": shared}
        sizes |= {
            "Buffers": 0,
            "SwapTotal": 0,
            "SwapFree": 0,
            "AnonPages": private,
            "Shmem": shared,
        }
        text = "".join(f"{name + ':':<16}{size:>8} kB\n" for name, size in sizes.items())
        os.pwrite(self._meminfo, text.encode(), 0)


def _listen_for_readiness(notify: socket.socket, booted: threading.Event) -> None:
    """systemd blocks once ten of its messages are unread, so read from the start, then hang up."""
    with notify, contextlib.suppress(OSError):
        for _ in range(1000):
            message = notify.recv(4096)
            if not message or b"READY=1" in message.split():
                break
        if message:
            booted.set()
        notify.shutdown(socket.SHUT_RD)
        while notify.recv(4096, socket.MSG_DONTWAIT):
            continue


def _allow_many_descriptors() -> None:
    """A host takes about ten, and the usual soft limit of 1,024 would end a large run."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, _DESCRIPTORS)), hard))


def _twin(original: socket.socket) -> socket.socket:
    with our_failure("A socket could not be copied"):
        return original.dup()


def _has_ended(pidfd: int) -> bool:
    poller = select.poll()  # select() fails on the high descriptors of a process with many hosts
    poller.register(pidfd, select.POLLIN)
    return bool(poller.poll(0))
