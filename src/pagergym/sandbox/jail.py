"""One-shot jails: a program on the read-only image, under bubblewrap, with no network."""

from __future__ import annotations

import contextlib
import hashlib
import os
import re
import selectors
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any, Self, cast

from pagergym.core.errors import InfrastructureError, our_failure
from pagergym.sandbox import delegation, image, namespace, seccomp
from pagergym.sandbox.archive import File, pack

Files = Mapping[str, str | bytes | File]

_MEGABYTE = 2**20
_KILL_COUNTERS = {"memory": "memory.oom_control", "": "memory.events.local"}  # by cgroup version
_JAIL_ID = namespace.ROOT_FIRST_ID + namespace.ID_COUNT  # who root becomes; no host has this id


@dataclass(frozen=True)
class Limits:
    """What a jail may use."""

    cpu_seconds: int = 20
    """For each process. Prefer it to wall time, which depends on what else the machine does."""
    wall_seconds: float = 300.0
    memory_mb: int = 1024
    """Private memory, for each process."""
    address_space_mb: int | None = None
    """Also bounds shared mappings, so set it for an agent's code. Go and Node.js cannot bear it."""
    processes: int = 32
    """Threads count too."""
    disk_mb: int = 64
    output_bytes: int = 4 * _MEGABYTE
    """For each of the two streams that `communicate` reads. More ends the jail."""


@dataclass(frozen=True)
class Outcome:
    """How a jail's program ended."""

    exit_code: int
    stdout: bytes
    stderr: bytes
    stopped: str | None = None
    """Which limit ended it: `time`, `output`, or `killed` (by `kill`, or past the CPU limit)."""

    @property
    def text(self) -> str:
        """Both streams, one after the other."""
        return (self.stdout + self.stderr).decode(errors="replace")


class Jail:
    """A running program with pipes. It starts in /work, which holds `files`.

    `mounts` shows paths from `publish`, read-only. Leaving the `with` block kills all inside.
    """

    def __init__(
        self,
        argv: Sequence[str],
        *,
        files: Files | None = None,
        mounts: Mapping[str, Path] | None = None,
        env: Mapping[str, str] | None = None,
        limits: Limits | None = None,
    ) -> None:
        self.limits = limits or Limits()
        self._memory_kills, self._killed = _memory_kills(), False
        command = _bubblewrap(mounts or {}, env or {}, self.limits)
        with our_failure("A jail could not start"), contextlib.ExitStack() as passed:
            started, starting = os.pipe()
            with open(started, "rb", buffering=0) as start_signal:
                passed.callback(os.close, starting)
                bpf = passed.enter_context(_in_memory(seccomp.jail_program())).fileno()
                tar = passed.enter_context(_in_memory(pack(files or {}))).fileno()
                prelude = _prelude(self.limits, tar if files else None, starting)
                command += ["--seccomp", str(bpf), "bash", "-c", prelude, "jail", *argv]
                self._process = _launch(command, (bpf, starting, *([tar] if files else [])))
                passed.close()
                began = start_signal.read(1)
        self.stdin = cast(IO[bytes], self._process.stdin)
        self.stdout = cast(IO[bytes], self._process.stdout)
        self.stderr = cast(IO[bytes], self._process.stderr)
        if not began:
            with self:
                said = self.communicate().text
            if any(word in said for word in ("namespace", "uid map", "RTM_NEWADDR")):
                raise namespace.blocked(said)
            raise InfrastructureError(f"A jail could not start: {said}")

    def communicate(self, stdin: bytes = b"") -> Outcome:
        """Send `stdin`, then read both streams until the program ends or meets a limit.

        If this machine ran out of memory and killed it, that is an `InfrastructureError`.
        """
        streams = {self.stdout: bytearray(), self.stderr: bytearray()}
        stopped = self._pump(memoryview(stdin), streams)
        if stopped:
            self.kill()
        code = self._process.wait()
        if stopped is None and code == 128 + signal.SIGXCPU:
            stopped = "time"
        elif stopped is None and code in (-signal.SIGKILL, 128 + signal.SIGKILL):
            if self.starved and not self._killed:
                raise InfrastructureError("This machine ran out of memory, and killed a jail.")
            stopped = "killed"
        stdout, stderr = (bytes(data[: self.limits.output_bytes]) for data in streams.values())
        return Outcome(code, stdout, stderr, stopped)

    @property
    def starved(self) -> bool:
        """Whether the kernel has killed a program of ours for memory since this jail started.

        Jails are its first choice. Their own limit never kills: it makes an allocation fail.
        """
        return _memory_kills() > self._memory_kills

    def kill(self) -> None:
        """End everything in the jail. Any thread may call it."""
        self._killed = True
        self._process.kill()

    def close(self) -> None:
        """Kill it, and close its pipes."""
        self.kill()
        self._process.wait()
        for pipe in (self.stdin, self.stdout, self.stderr):
            pipe.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _pump(self, unsent: memoryview, streams: dict[IO[bytes], bytearray]) -> str | None:
        deadline = time.monotonic() + self.limits.wall_seconds
        with selectors.DefaultSelector() as selector:
            for pipe, data in streams.items():
                selector.register(pipe, selectors.EVENT_READ, data)
            if not self.stdin.closed:
                os.set_blocking(self.stdin.fileno(), False)
                selector.register(self.stdin, selectors.EVENT_WRITE)
            while selector.get_map():
                if time.monotonic() >= deadline:
                    return "time"
                for key, _ in selector.select(deadline - time.monotonic()):
                    if key.fileobj is self.stdin:
                        try:
                            unsent = unsent[os.write(key.fd, unsent) :]
                        except BrokenPipeError:
                            unsent = unsent[:0]
                        if not unsent:
                            selector.unregister(self.stdin)
                            self.stdin.close()
                    elif chunk := os.read(key.fd, 65_536):
                        key.data.extend(chunk)
                        if len(key.data) > self.limits.output_bytes:
                            return "output"
                    else:
                        selector.unregister(key.fileobj)
        return None


def run(argv: Sequence[str], *, stdin: bytes = b"", **settings: Any) -> Outcome:
    """Run a program to its end. `settings` are those of `Jail`."""
    with Jail(argv, **settings) as jail:
        return jail.communicate(stdin)


@cache
def publish(path: Path) -> Path:
    """Copy a file of ours to the cache, where a jail's user can read it, and return the copy."""
    status = path.stat()
    key = hashlib.sha256(f"{path.resolve()} {status.st_size} {status.st_mtime_ns}".encode())
    copy = image.ensure().parent / "published" / f"{key.hexdigest()[:16]}-{path.name}"
    if not copy.exists():
        copy.parent.mkdir(exist_ok=True)
        copy.parent.chmod(0o755)
        with (
            tempfile.NamedTemporaryFile(dir=copy.parent, delete=False) as draft,
            path.open("rb") as original,
        ):
            shutil.copyfileobj(original, draft)
        os.chmod(draft.name, 0o755)
        os.replace(draft.name, copy)
    return copy


def _memory_kills() -> int:
    """Counted in our own cgroup, where jails run and hosts don't, or else on the whole machine."""
    own = delegation.own_cgroups()
    counters = [own[kind] / name for kind, name in _KILL_COUNTERS.items() if kind in own]
    for path in (*counters, Path("/proc/vmstat")):
        with contextlib.suppress(OSError):
            if found := re.search(r"^oom_kill (\d+)$", path.read_text(), re.M):
                return int(found[1])
    return 0


def _bubblewrap(mounts: Mapping[str, Path], env: Mapping[str, str], limits: Limits) -> list[str]:
    root = image.ensure()
    command = []
    if os.geteuid() == 0:
        ids = (f"--reuid={_JAIL_ID}", f"--regid={_JAIL_ID}", "--clear-groups")
        command += [namespace.program("setpriv"), *ids]
    command += [namespace.program("bwrap"), "--unshare-all", "--unshare-user", "--die-with-parent"]
    command += ["--new-session", "--uid", "65534", "--gid", "65534", "--hostname", "jail"]
    for name in ("usr", "etc"):
        command += ["--ro-bind", str(root / name), f"/{name}"]
    for name in ("bin", "sbin", "lib", "lib64"):
        command += ["--symlink", f"usr/{name}", f"/{name}"]
    for inside, outside in mounts.items():
        command += ["--ro-bind", str(outside), inside]
    for name in ("/work", "/tmp"):
        command += ["--size", str(limits.disk_mb * _MEGABYTE), "--tmpfs", name]
    command += ["--proc", "/proc", "--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/"]
    variables = {"PATH": "/usr/bin", "HOME": "/tmp", "LANG": "C.UTF-8", "TZ": "UTC", **env}
    for name, value in variables.items():
        command += ["--setenv", name, value]
    return [*command, "--chdir", "/work"]


def _prelude(limits: Limits, tar: int | None, starting: int) -> str:
    """Limits are set inside, where the process count is this jail's own."""
    address_space = f"-v {limits.address_space_mb * 1024}" if limits.address_space_mb else ""
    steps = [
        *([f"tar -x <&{tar}", f"exec {tar}<&-"] if tar is not None else []),
        "echo 1000 > /proc/self/oom_score_adj",
        f"ulimit -c 0 -n 512 -u {limits.processes} -d {limits.memory_mb * 1024} {address_space}",
        f"ulimit -t {limits.cpu_seconds + 1}",
        f"ulimit -S -t {limits.cpu_seconds}",
        f"echo >&{starting}",
        f'exec "$@" {starting}>&-',
    ]
    return " && ".join(steps)


def _in_memory(content: bytes) -> IO[bytes]:
    file = open(os.memfd_create("jail"), "w+b")  # noqa: SIM115
    file.write(content)
    file.seek(0)
    return file


def _launch(command: list[str], descriptors: tuple[int, ...]) -> subprocess.Popen[bytes]:
    return (
        _launcher(os.getpid())
        .submit(
            lambda: subprocess.Popen(
                command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                pass_fds=descriptors,
                env={},  # the jail can read bubblewrap's own environment
                cwd="/",
                start_new_session=True,
            )
        )
        .result()
    )


@cache
def _launcher(_pid: int) -> ThreadPoolExecutor:
    """A jail dies with the thread that started it, so one lasting thread starts them all."""
    return ThreadPoolExecutor(1, thread_name_prefix="jails")
