"""What to do about each thing that a machine may lack. Errors and `doctor` both say it."""

from __future__ import annotations

from pathlib import Path

_ELSEWHERE = "run `pagergym serve` on a Linux machine that can, and pass --server URL"

NOT_LINUX = f"Sandboxes need Linux: {_ELSEWHERE}. The desk environment runs anywhere."
CGROUP_2 = "Boot with the kernel option systemd.unified_cgroup_hierarchy=1."

_PACKAGES = {
    "bwrap": "bubblewrap",
    "newgidmap": "uidmap",
    "newuidmap": "uidmap",
    "setpriv": "util-linux",
    "unshare": "util-linux",
    "mmdebstrap": "mmdebstrap debian-archive-keyring",
}
# A kernel setting, the value with which it blocks us, and one with which it does not.
_SWITCHES = (
    ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
    ("kernel.unprivileged_userns_clone", "0", "1"),
    ("user.max_user_namespaces", "0", "15000"),
)


def install(program: str) -> str:
    return f"Run: sudo apt-get install {_PACKAGES.get(program, program)}"


def subordinate_ids(count: int) -> str:
    taken = [
        int(row[1]) + int(row[2])
        for kind in ("uid", "gid")
        for row in (line.split(":") for line in _read(Path(f"/etc/sub{kind}")).splitlines())
        if len(row) == 3 and row[1].isdigit() and row[2].isdigit()
    ]
    first = max([100_000, *taken])
    ids = f"{first}-{first + count - 1}"
    return f'Run: sudo usermod --add-subuids {ids} --add-subgids {ids} "$USER"'


def user_namespaces(settings: Path = Path("/proc/sys")) -> str:
    for name, blocking, allowing in _SWITCHES:
        if _read(settings / name.replace(".", "/")).strip() == blocking:
            return f"{name} blocks them. Run: sudo sysctl {name}={allowing}"
    return f"If this is a container, start it with --privileged; or {_ELSEWHERE}."


def delegation(*, hybrid: bool) -> str:
    if hybrid:
        return (
            "This machine mixes cgroup versions, so in this shell run: "
            "for kind in unified memory pids cpu; do folder=/sys/fs/cgroup/$kind/pagergym-$USER; "
            'sudo mkdir -p $folder; sudo chown -R "$USER" $folder; '
            "echo $$ | sudo tee $folder/cgroup.procs; done"
        )
    return (
        "Start pagergym with: systemd-run --user --scope -p Delegate=yes pagergym ... "
        '(outside a login, first: sudo loginctl enable-linger "$USER"). '
        "In a container, make pagergym the only process, and /sys/fs/cgroup writable."
    )


def _read(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""
