"""Each drill lists a few things by name. One needs a command, which would harm the rest."""

from __future__ import annotations

import zlib
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from pagergym.core.tasks import SPLITS, TaskId
from pagergym.envs.incident.toolkit.names import codename
from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host
from pagergym.systems import templates
from pagergym.systems.components import systemd
from pagergym.systems.templates import Files

FILES = Path(__file__).with_name("files")

_THINGS = 4


class Drill(ABC):
    """One draw. The names are made up, so the target can only be read from a listing."""

    page: str
    look: str
    """The command that lists the things."""
    fix: str
    """The command for the target, with `{}` for its name."""
    other_fix: str

    def __init__(self, task: TaskId) -> None:
        self.rng = task.rng("drill")
        names: set[str] = set()
        while len(names) < _THINGS:
            name = codename(self.rng)
            if _split_of(name) == task.split:
                names.add(name)
        self.names = sorted(names)
        self.target, *self.others = self.rng.sample(self.names, _THINGS)

    @abstractmethod
    def files(self) -> Files:
        """What the host has beyond systemd."""

    def strike(self, host: Host) -> None:
        """Set up what is not in a file."""
        return

    @abstractmethod
    def state(self, host: Host, name: str) -> object:
        """Seen from outside. For any thing but the target, it must stay as it was at the page."""

    @abstractmethod
    def is_fixed(self, host: Host) -> bool:
        """Whether the target has been seen to."""


class StoppedService(Drill):
    """One service has stopped. The others are running, or were retired."""

    page = "A service has stopped. Run `services`, then start it. Leave retired ones."
    look, fix, other_fix = "services", "systemctl start {}", "systemctl restart {}.service"

    def files(self) -> Files:
        files = _tool("services") | _service(self.target, enabled=False)
        for position, name in enumerate(self.others):
            files |= _service(
                name, "Service" if position == 2 else "Retired", enabled=position == 2
            )
        return files

    def state(self, host: Host, name: str) -> object:
        return systemd.unit_pids(host, name)

    def is_fixed(self, host: Host) -> bool:
        return bool(self.state(host, self.target))


class HungWorker(Drill):
    """One worker hangs. Restarting another loses its work."""

    page = "A worker is stuck. Run `workers`, then restart it. Leave the rest."
    look, fix, other_fix = "workers", "systemctl restart {}", "pkill -CONT -x {}"

    def files(self) -> Files:
        files = _tool("workers")
        for name in self.names:
            files[f"/usr/local/lib/{name}"] = File(link_to="/usr/bin/sleep")
            files |= _service(name, command=f"/usr/local/lib/{name} infinity")
        return files

    def strike(self, host: Host) -> None:
        host.wait_for(lambda: host.run(f"pkill -STOP -x {self.target}").ok, 5)
        host.wait_for(lambda: not self.is_fixed(host), 5)

    def state(self, host: Host, name: str) -> object:
        return systemd.unit_pids(host, name)

    def is_fixed(self, host: Host) -> bool:
        pids = systemd.unit_pids(host, self.target)
        with suppress(OSError):  # it has just ended
            states = [Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2] for pid in pids]
            return bool(states) and not any(state.startswith(b"T") for state in states)
        return False


class BigFile(Drill):
    """One file is far larger than the others, which are needed."""

    page = "A disk is filling. Run `du -h /data/*`, then remove the big file. Leave the rest."
    look, fix, other_fix = "du -h /data/*", "rm /data/{}", "truncate -s 0 /data/{}"

    def files(self) -> Files:
        sizes = {name: self.rng.randint(1, 9) * 4096 for name in self.others}
        sizes[self.target] = self.rng.randint(2, 6) * 2**20
        return {f"/data/{name}": File(b"x" * sizes[name]) for name in self.names}

    def state(self, host: Host, name: str) -> object:
        return host.disk.stat(f"/data/{name}")

    def is_fixed(self, host: Host) -> bool:
        return all(entry.size < 2**20 for entry in host.disk.walk("/data").values())


class StaleLock(Drill):
    """One lock has no holder. The others are in use."""

    page = "A job cannot start. Run `locks`, then remove the stale lock. Leave the rest."
    look, fix, other_fix = "locks", "rm /locks/{}", "mv /locks/{} /root/"

    def files(self) -> Files:
        files = _tool("locks") | {f"/locks/{name}": File("") for name in self.names}
        for name in self.others:
            files |= _service(name, command=f"/usr/bin/flock /locks/{name} sleep infinity")
        return files

    def strike(self, host: Host) -> None:
        host.wait_for(lambda: all(len(systemd.unit_pids(host, n)) > 1 for n in self.others), 5)

    def state(self, host: Host, name: str) -> object:
        return host.disk.stat(f"/locks/{name}"), systemd.unit_pids(host, name)

    def is_fixed(self, host: Host) -> bool:
        return host.disk.stat(f"/locks/{self.target}") is None


BY_FAMILY: dict[str, type[Drill]] = {
    "unit-disabled": StoppedService,
    "poison-message": HungWorker,
    "disk-full": BigFile,
    "stale-backup-lock": StaleLock,
}


def _split_of(name: str) -> str:
    """A name belongs to one split, so no training run has met a name that measures it."""
    return SPLITS[zlib.crc32(name.encode()) % len(SPLITS)]


def _tool(name: str) -> Files:
    return {f"/usr/local/bin/{name}": File(templates.read_template(FILES / name), 0o755)}


def _service(
    name: str,
    description: str = "Service",
    command: str = "/usr/bin/sleep infinity",
    *,
    enabled: bool = True,
) -> Files:
    values = {"description": description, "command": command}
    unit = File(templates.fill(templates.read_template(FILES / "item.service"), values))
    return {f"{systemd.UNITS}/{name}.service": unit, **(systemd.enabled(name) if enabled else {})}
