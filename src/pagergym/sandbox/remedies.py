"""What to do about each thing that a machine may lack. Errors and `doctor` both say it."""

from __future__ import annotations

import os
from pathlib import Path

_ELSEWHERE = "run `pagergym serve` on a Linux machine that can, and pass --server URL"

NOT_LINUX = f"Sandboxes need Linux: {_ELSEWHERE}. The desk environment runs anywhere."
NETWORK_MODULES = (
    "The kernel may lack a module. On the machine itself, run: "
    "sudo modprobe -a bridge veth sch_ingress sch_tbf cls_u32 act_mirred"
)

_CONTAINER_FILES = ("/.dockerenv", "/run/.containerenv")
_CONTAINER_VARIABLES = ("container", "KUBERNETES_SERVICE_HOST", "APPTAINER_CONTAINER")
_FOR_NAMESPACES = (
    "Start it with --security-opt seccomp=unconfined --security-opt unmask=ALL (in Docker, "
    "systempaths=unconfined for the latter). docs/deploying.md has the rest"
)
_FOR_CGROUPS = (
    "Start the container with --cgroupns=host -v /sys/fs/cgroup:/sys/fs/cgroup:rw, and run "
    "pagergym as root and as its only process. docs/deploying.md has the rest."
)
_PACKAGES = {
    "bwrap": "bubblewrap",
    "newgidmap": "uidmap",
    "newuidmap": "uidmap",
    "setpriv": "util-linux",
    "unshare": "util-linux",
}
# A kernel setting, the value with which it blocks us, and one with which it does not.
_SWITCHES = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)


def in_container() -> bool:
    """Whether Docker, Podman, Kubernetes or the like has left its mark."""
    return any(map(os.path.exists, _CONTAINER_FILES)) or any(map(os.getenv, _CONTAINER_VARIABLES))


def install(program: str) -> str:
    """How to get a program or a library."""
    command = f"apt-get install {_PACKAGES.get(program, program)}"
    return f"Add to the container's image: {command}" if in_container() else f"Run: sudo {command}"


def sysctl(setting: str) -> str:
    """How to change a kernel setting, which a container cannot do for itself."""
    where = "On the machine that runs this container, run" if in_container() else "Run"
    return f"{where}: sudo sysctl {setting}"


def subordinate_ids(count: int) -> str:
    """How to give this user a free range of ids."""
    taken = [
        int(row[1]) + int(row[2])
        for kind in ("uid", "gid")
        for row in (line.split(":") for line in _read(Path(f"/etc/sub{kind}")).splitlines())
        if len(row) == 3 and row[1].isdigit() and row[2].isdigit()
    ]
    first = max([100_000, *taken])
    ids = f"{first}-{first + count - 1}"
    command = f"usermod --add-subuids {ids} --add-subgids {ids}"
    if in_container():
        return f"Run the container as root, or add to its image: {command} NAME"
    return f'Run: sudo {command} "$USER"'


def user_namespaces(settings: Path = Path("/proc/sys")) -> str:
    """How to lift what blocks user namespaces, going by the kernel's `settings`."""
    for name, blocking, allowing in _SWITCHES:
        if _read(settings / name.replace(".", "/")).strip() == blocking:
            return f"{name} blocks them. {sysctl(f'{name}={allowing}')}"
    if in_container():
        return (
            "This container's seccomp or AppArmor profile, or its masked /proc, blocks them. "
            f"{_FOR_NAMESPACES}; or {_ELSEWHERE}."
        )
    return f"Ask this machine's administrator to allow them; or {_ELSEWHERE}."


def cgroup_2() -> str:
    """How to get a version 2 hierarchy. A container may only have been kept from seeing it."""
    if in_container():
        return _FOR_CGROUPS
    return "Boot with the kernel option systemd.unified_cgroup_hierarchy=1."


def delegation(*, hybrid: bool) -> str:
    """How to get a cgroup in which to make those of hosts."""
    if in_container():
        return _FOR_CGROUPS
    if hybrid:
        return (
            "This machine mixes cgroup versions, so in this shell run: "
            "for kind in unified memory pids cpu; do folder=/sys/fs/cgroup/$kind/pagergym-$USER; "
            'sudo mkdir -p $folder; sudo chown -R "$USER" $folder; '
            "echo $$ | sudo tee $folder/cgroup.procs; done"
        )
    return (
        "Start pagergym with: systemd-run --user --scope -p Delegate=yes pagergym ... "
        '(outside a login, first: sudo loginctl enable-linger "$USER").'
    )


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
