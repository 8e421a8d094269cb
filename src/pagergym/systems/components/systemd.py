"""systemd and its services."""

from __future__ import annotations

from collections.abc import Sequence

from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host
from pagergym.systems.components import render, settings
from pagergym.systems.templates import Files

UNITS = "/etc/systemd/system"
PACKAGED_UNITS = "/usr/lib/systemd/system"


def files(hostname: str, machine_id: int) -> Files:
    """What every host needs to boot under its own name."""
    return {
        "/etc/hostname": File(f"{hostname}\n"),
        "/etc/machine-id": File(f"{machine_id:032x}\n"),
        # It would hold half the machine's memory, and hide from the disk's limit.
        f"{UNITS}/tmp.mount": File(link_to="/dev/null"),
        # A watchdog would bark at a host that was frozen while the agent thought.
        f"{UNITS}/systemd-journald.service.d/watchdog.conf": settings("no-watchdog.conf"),
    }


def service(
    unit: str, description: str, command: str, *, user: str, folder: str, env_files: Sequence[str]
) -> Files:
    """An enabled service of an application. It must tell systemd when it is ready."""
    text = render(
        "app.service",
        description=description,
        command=command,
        user=user,
        folder=folder,
        environment_files="\n".join(f"EnvironmentFile={path}" for path in env_files),
    )
    return {f"{UNITS}/{unit}.service": File(text), **enabled(unit)}


def enabled(unit: str, folder: str = UNITS) -> Files:
    """The link that `systemctl enable` would make for a service."""
    link = File(link_to=f"{folder}/{unit}.service")
    return {f"{UNITS}/multi-user.target.wants/{unit}.service": link}


def unit_pids(host: Host, unit: str) -> list[int]:
    """Our ids for a service's processes, from the kernel and not from systemd."""
    return host.cgroup.pids(f"host/system.slice/{unit}.service")
