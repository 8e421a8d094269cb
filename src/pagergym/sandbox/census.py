"""Count what sandboxes hold on this machine, so that a leak shows."""

from __future__ import annotations

import contextlib
import os
import tempfile
from pathlib import Path

from pagergym.sandbox import delegation, image
from pagergym.sandbox.cgroup import PREFIX


def descendants(pid: int) -> list[int]:
    """Every process beneath `pid`."""
    children: dict[int, list[int]] = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # it has ended
            parent = (folder / "stat").read_bytes().rpartition(b") ")[2].split()[1]
            children.setdefault(int(parent), []).append(int(folder.name))
    found = list(children.get(pid, ()))
    for each in found:
        found += children.get(each, ())
    return found


def host_cgroups() -> list[Path]:
    """The cgroups of all hosts and fleets beside this process, whoever owns them."""
    return [folder for parent in delegation.parents().all for folder in parent.glob(f"{PREFIX}*")]


def memory_of_hosts() -> int:
    """All that this process's hosts are charged, the kernel's share too, and their keepers."""
    parents, total, names = delegation.parents(), 0, set()
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError):
            _, found, rest = Path(f"/proc/{pid}/cgroup").read_text().partition(PREFIX)
            if found:
                names.add(PREFIX + rest.split()[0].partition("/")[0])
            else:
                rollup = Path(f"/proc/{pid}/smaps_rollup").read_text()
                total += int(rollup.partition("\nPss:")[2].split()[0]) * 1024
    memory = parents.controllers["memory"]
    meter = "memory.current" if memory == parents.unified else "memory.usage_in_bytes"
    return total + sum(int((memory / name / meter).read_text()) for name in names)


def disk_bytes() -> int:
    """In the two places where we write unasked: the cache, and the temporary folder."""
    total = 0
    for root in (image.cache_folder(), tempfile.gettempdir()):
        for folder, inner, files in os.walk(root):
            inner[:] = [name for name in inner if name != "rootfs"]
            for name in files:
                with contextlib.suppress(OSError):
                    total += os.lstat(os.path.join(folder, name)).st_size
    return total
