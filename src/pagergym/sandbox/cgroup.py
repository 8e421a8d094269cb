"""The cgroup of a host or a fleet: its limits, its meters and its freezer."""

from __future__ import annotations

import contextlib
import os
import secrets
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from pagergym.sandbox import delegation, namespace

PREFIX = "pagergym-host-"

_PERIOD_US = 100_000


class Cgroup:
    """The keeper removes it. Our lock on it tells `sweep` that it is still in use."""

    def __init__(self, within: Cgroup | None = None) -> None:
        self.name = PREFIX + secrets.token_hex(6)
        self.parents: delegation.Parents = within._hand_down() if within else delegation.parents()
        _sweep_once(os.getpid())
        self._unified = self.parents.unified / self.name
        self._locks = contextlib.ExitStack()
        try:
            with _locked(delegation.parents().unified, exclusive=False, wait=True):
                for parent in self.parents.all:
                    (parent / self.name).mkdir()
                    self._locks.enter_context(_locked(parent / self.name))
        except OSError:
            self.release()
            raise

    def limit(self, memory_mb: int, processes: int) -> None:
        """Bound the memory, and the number of processes and threads."""
        memory = memory_mb * 2**20
        (self._unified / "cgroup.max.descendants").write_text("256")
        (self._unified / "cgroup.max.depth").write_text("8")
        (self._folder("pids") / "pids.max").write_text(str(processes))
        folder = self._folder("memory")
        if folder == self._unified:
            limit, swap, swap_value = "memory.max", "memory.swap.max", 0
        else:
            limit, swap, swap_value = "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", memory
        (folder / limit).write_text(str(memory))
        if (folder / swap).exists():
            (folder / swap).write_text(str(swap_value))

    def limit_cpu(self, cores: float) -> None:
        """Bound the CPU time, if this machine lets us."""
        if "cpu" in self.parents.controllers:
            folder, quota = self._folder("cpu"), int(cores * _PERIOD_US)
            if folder == self._unified:
                (folder / "cpu.max").write_text(f"{quota} {_PERIOD_US}")
            else:
                (folder / "cpu.cfs_quota_us").write_text(str(quota))

    def freeze(self, frozen: bool) -> None:
        """Stop every process in it, or let them run again."""
        (self._unified / "cgroup.freeze").write_text(str(int(frozen)))

    def cpu_seconds(self, unit: str | None = None) -> float:
        """CPU time used by all in it, or by one of a host's systemd services."""
        folder = self._unified / "host/system.slice" / unit if unit else self._unified
        return _numbers(folder / "cpu.stat").get("usage_usec", 0) / 1e6

    def stalled_seconds(self) -> float:
        """How long the host has waited for a CPU. Zero where the kernel does not say."""
        try:
            some = (self._unified / "cpu.pressure").read_text().partition("\n")[0]
        except OSError:
            return 0.0
        return int(some.rpartition("=")[2]) / 1e6

    def memory(self) -> tuple[int, int]:
        """Bytes that processes hold, and bytes in shared memory and on the host's disks."""
        used = _numbers(self._folder("memory") / "memory.stat")
        private = used.get("anon", used.get("total_rss", 0))  # versions 2 and 1 name them apart
        return private, used.get("total_shmem", used.get("shmem", 0))

    def pids(self, inner: str = "") -> list[int]:
        """Our ids for the processes in the host, or in one cgroup inside it."""
        found: list[int] = []
        for folder, _, _ in os.walk(self._unified / inner):
            with contextlib.suppress(OSError):
                found += map(int, Path(folder, "cgroup.procs").read_text().split())
        return found

    def is_busy(self) -> bool:
        """Whether any thread wants a CPU right now. Unlike CPU time, load cannot hide this."""
        for pid in self.pids():
            with contextlib.suppress(OSError):  # it has ended
                for thread in os.listdir(f"/proc/{pid}/task"):
                    status = Path(f"/proc/{pid}/task/{thread}/stat").read_bytes()
                    if status.rpartition(b") ")[2].startswith(b"R"):
                        return True
        return False

    def release(self) -> None:
        """Call it once the keeper has ended. It removes what one that was killed has left."""
        self._locks.close()
        for parent in self.parents.all:
            _remove(parent / self.name)

    def _folder(self, controller: str) -> Path:
        return self.parents.controllers[controller] / self.name

    def _hand_down(self) -> delegation.Parents:
        folders = {name: self._folder(name) for name in self.parents.controllers}
        if unified := [f"+{name}" for name in folders if folders[name] == self._unified]:
            (self._unified / "cgroup.subtree_control").write_text(" ".join(unified))
        return delegation.Parents(self._unified, folders)


def sweep() -> int:
    """Remove the cgroups of hosts whose owner and keeper were both killed. Return how many."""
    parents, removed = delegation.parents(), 0
    with _locked(parents.unified, wait=True):  # nobody is between making a cgroup and locking it
        for parent in parents.all:
            for folder in parent.glob(f"{PREFIX}*"):
                with contextlib.suppress(OSError), _locked(folder):
                    if folder.stat().st_uid == os.geteuid():
                        _remove(folder)
                        removed += 1
    return removed


@cache
def _sweep_once(_pid: int) -> None:
    sweep()


def _remove(folder: Path) -> None:
    try:
        folder.rmdir()
    except FileNotFoundError:
        return
    except OSError:  # it holds cgroups that belong to the host's ids
        remove_all = 'find "$1" -depth -type d -delete || true'
        namespace.run(["sh", "-c", remove_all, "sh", str(folder)])


@contextlib.contextmanager
def _locked(folder: Path, *, exclusive: bool = True, wait: bool = False) -> Iterator[None]:
    import fcntl

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        kind = fcntl.LOCK_EX if exclusive else fcntl.LOCK_SH
        fcntl.flock(descriptor, kind | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


def _numbers(path: Path) -> dict[str, int]:
    try:
        return {name: int(value) for name, value in map(str.split, path.read_text().splitlines())}
    except OSError:  # a service's cgroup goes when it stops
        return {}
