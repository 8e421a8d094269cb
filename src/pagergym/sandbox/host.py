"""A host: the image under runc, with systemd as PID 1."""

from __future__ import annotations

import contextlib
import os
import resource
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self, TypeVar

from pagergym.core.errors import InputError, our_failure
from pagergym.sandbox import connection, console, layers, namespace, oci
from pagergym.sandbox.cgroup import Cgroup
from pagergym.sandbox.clock import Clock
from pagergym.sandbox.console import Completed, Console, ConsoleLostError
from pagergym.sandbox.deadline import Deadline
from pagergym.sandbox.disk import Disk
from pagergym.sandbox.keeper import Keeper, is_readable
from pagergym.sandbox.network import Port

T = TypeVar("T")

_DESCRIPTORS = 65_536
_SHARED = {"console": "console.py", "editor": "editor"}  # in /run/host
_RUNC_SECONDS = 10.0
_RETRY_SECONDS = 1.0  # once runc has hung in this boot


@dataclass(frozen=True)
class Volume:
    """A disk of fixed size, mounted at `path`."""

    path: str
    megabytes: int
    inodes: int = 4096


@dataclass(frozen=True)
class HostSpec:
    """What a host is made of."""

    hostname: str = "host"
    memory_mb: int = 512
    """What the host writes to its disks counts too."""
    cpu_cores: float = 1.0
    processes: int = 256
    root_disk: Volume = Volume("/", 128, 16_384)
    volumes: tuple[Volume, ...] = ()
    packages: tuple[str, ...] = ()
    """Debian packages on top of the image. They are installed once, and start nothing."""
    address: str = ""
    """In a fleet, from 10.20.0.10 to 10.20.0.254. The fleet chooses one if it is empty."""


@dataclass(frozen=True)
class Membership:
    """What a fleet gives to one of its hosts."""

    keeper: Keeper
    cgroup: Cgroup
    port: Port
    clock: Clock | None


class Host:
    """It is made switched off, so that its disks can be filled before `boot`."""

    def __init__(self, spec: HostSpec, fleet: Membership | None = None) -> None:
        self.spec = spec
        self._fleet = fleet
        self._console: Console | None = None
        self._init: int | None = None
        self._runc_seconds = _RUNC_SECONDS
        self._stop = threading.Event()
        root = layers.stack(spec.packages, clock=bool(fleet and fleet.clock))
        runc = namespace.program("runc")
        _allow_many_descriptors()
        namespace.check()
        with our_failure("A host could not be made"), contextlib.ExitStack() as undo:
            self.cgroup = Cgroup(fleet.cgroup if fleet else None)
            undo.callback(self.cgroup.release)
            self.cgroup.limit(spec.memory_mb, spec.processes)
            self._keeper = fleet.keeper.member() if fleet else Keeper.start("host")
            undo.callback(self._keeper.close)
            self._keeper.ask(
                "prepare",
                [str(folder) for folder in root],
                [(v.path, v.megabytes, v.inodes) for v in (spec.root_disk, *spec.volumes)],
                runc,
                oci.config(spec.hostname),
                [str(parent) for parent in self.cgroup.parents.all],
                self.cgroup.name,
                {name: (namespace.FILES / file).read_bytes() for name, file in _SHARED.items()},
            )
            (self._meminfo,) = self._keeper.borrow("share", "meminfo")
            undo.callback(os.close, self._meminfo)
            if fleet and fleet.clock:
                fleet.clock.attach(*self._keeper.borrow("share", "clock"))
            self._cleanup = undo.pop_all()
        self.disk = Disk(self._keeper)

    def boot(self) -> None:
        """Switch on, after cutting the power if it is running. The disks keep their files.

        It thaws the host and its fleet, and returns once PID 1 runs. `OSError` means that what is
        on the disks cannot boot.
        """
        self.halt()
        self._refresh_meminfo()
        self._runc_seconds = _RUNC_SECONDS
        if self._fleet:
            self._fleet.cgroup.freeze(False)
        plugging = (
            self._fleet.port.plugging(self._keeper) if self._fleet else contextlib.nullcontext(())
        )
        with plugging as steps:
            limit = self.deadline(3 * _RUNC_SECONDS)
            notify, self._init = self._keeper.borrow("boot", steps, deadline=limit)
        self._notify, self._booted = socket.socket(fileno=notify), threading.Event()
        listening = (connection.twin(self._notify), self._booted)
        threading.Thread(target=_listen_for_readiness, args=listening, daemon=True).start()

    def halt(self) -> None:
        """Cut the power until the next `boot`. Peers see its connections close, then silence."""
        self._forget_boot()
        with our_failure("A host could not be halted"):
            self._keeper.ask("halt")
            if self._fleet:
                self._fleet.port.unplug()
            self.thaw()

    def wait_until_booted(self, seconds: float = 20) -> bool:
        """Wait for systemd to finish starting its units, whether they work or not."""
        deadline = self.deadline(seconds)
        while self._init is not None:
            if self._booted.wait(0.1):
                return True
            if deadline.spent or not self.running:
                break
        return False

    @property
    def running(self) -> bool:
        """Whether PID 1 is there, frozen or not."""
        self._keeper.ask("reap")  # PID 1 cannot end until the keeper has reaped the console
        return self._init is not None and not is_readable(self._init)

    def limit_cpu(self) -> None:
        """Apply the CPU quota. Do it before an agent gets the host: it would slow the set-up."""
        self.cgroup.limit_cpu(self.spec.cpu_cores)

    def freeze(self) -> None:
        """Stop every process, so that the host neither changes nor burns CPU."""
        self.cgroup.freeze(True)

    def thaw(self) -> None:
        """Let the processes run again."""
        self.cgroup.freeze(False)

    def open_console(self) -> bool:
        """Start the resident channel now, rather than at the first command."""
        if self._console and not self._console.alive:
            self._drop_console()
        if self._console is None:
            if self._init is None:
                return False
            try:
                limit = self.deadline(self._runc_seconds)
                (descriptor,) = self._keeper.borrow("console", console.ARGV, deadline=limit)
            except OSError as error:
                if isinstance(error, TimeoutError):
                    self._runc_seconds = _RETRY_SECONDS
                return False
            self._console = Console(descriptor, self.deadline)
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
        self._keeper.ask("execute", tuple(argv), deadline=self.deadline(_RUNC_SECONDS))

    def interrupt(self) -> None:
        """From another thread, stop the command that is running."""
        self._stop.set()

    @contextlib.contextmanager
    def connect(
        self, port: int, *, seconds: float = 5, source: str = ""
    ) -> Iterator[socket.socket]:
        """A TCP connection on the host's loopback, cut after `seconds` of the host's time."""
        (descriptor,) = self._keeper.borrow("new_socket")
        limit = self.deadline(seconds)
        with connection.opened(descriptor, ("127.0.0.1", port), source, limit) as opened:
            yield opened

    def listen(self, port: int) -> socket.socket:
        """A listening socket on the host's loopback, for this boot. The caller closes it."""
        return connection.listening(self._keeper.borrow("new_socket")[0], ("127.0.0.1", port))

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

    def deadline(self, seconds: float) -> Deadline:
        """A time limit that a busy machine does not shorten."""
        return Deadline(self.cgroup, seconds)

    def wait_for(self, condition: Callable[[], T], seconds: float) -> T:
        """Poll until `condition` is true or the host has had `seconds`. Return its last value."""
        return self.deadline(seconds).wait_for(condition)

    def close(self) -> None:
        """End the host, and drop its disks. It may be called twice."""
        self._forget_boot()
        self._cleanup.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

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
