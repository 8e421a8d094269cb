"""Find the cgroups beneath which this process may make its hosts' own."""

from __future__ import annotations

import os
import secrets
import subprocess
import threading
import time
from dataclasses import dataclass
from functools import cache
from itertools import chain
from pathlib import Path

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox import remedies

CONTROLLERS = ("memory", "pids", "cpu")
REQUIRED = ("memory", "pids")  # without these, a host could take the machine down

_OWN_LEAF = "pagergym.main"
_lock = threading.Lock()


@dataclass(frozen=True)
class Parents:
    """The cgroups beneath which to make new ones."""

    unified: Path
    """In the version 2 hierarchy, which systemd and freezing need."""
    controllers: dict[str, Path]
    """For each limit that is in force: `unified`, or a version 1 cgroup on a hybrid machine."""

    @property
    def all(self) -> list[Path]:
        """One for each hierarchy, version 2 first."""
        return list(dict.fromkeys([self.unified, *self.controllers.values()]))


def parents() -> Parents:
    """Where this process may make cgroups. `InfrastructureError` says how to get such a place."""
    with _lock:
        return _find_parents()


@cache
def _find_parents() -> Parents:
    own = own_cgroups()
    if "" not in own:
        raise InfrastructureError(
            "No cgroup version 2 hierarchy is mounted, and systemd needs one. "
            + remedies.cgroup_2()
        )
    if "memory" in own:
        found = Parents(own[""], {c: own[c] for c in CONTROLLERS if _writable(own.get(c))})
    else:
        unified = _make_room(own[""])
        enabled = (unified / "cgroup.subtree_control").read_text().split()
        found = Parents(unified, {name: unified for name in CONTROLLERS if name in enabled})
    missing = [name for name in REQUIRED if name not in found.controllers]
    if missing or not _writable(found.unified):
        lacking = " and ".join(missing) or "version 2"
        remedy = remedies.delegation(hybrid="memory" in own)
        raise InfrastructureError(f"This process has no delegated {lacking} cgroup. {remedy}")
    return found


def own_cgroups() -> dict[str, Path]:
    """This process's cgroup for each version 1 controller, and under "" for version 2."""
    mounts: dict[str, tuple[str, str]] = {}
    for line in Path("/proc/self/mountinfo").read_text().splitlines():
        place, _, source = line.partition(" - ")
        kind, options = source.split()[0], source.split()[-1]
        for name in {"cgroup2": [""], "cgroup": options.split(",")}.get(kind, []):
            mounts.setdefault(name, (place.split()[3], place.split()[4]))
    own = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, names, path = line.split(":", 2)
        for name in names.split(","):
            if name in mounts and Path(path).is_relative_to(mounts[name][0]):
                own[name] = mounts[name][1] / Path(path).relative_to(mounts[name][0])
    return own


def _writable(cgroup: Path | None) -> bool:
    return cgroup is not None and os.access(cgroup, os.W_OK)


def _make_room(own: Path) -> Path:
    """Version 2 hands limits down only from a cgroup with no processes, so step into a leaf."""
    if own.name == _OWN_LEAF:  # the pagergym that started us has done so
        return own.parent
    try:
        if (own / "cgroup.type").exists():  # the machine's root cgroup is exempt
            alone = (own / "cgroup.procs").read_text().split() == [str(os.getpid())]
            if not (alone and _writable(own)):
                own = _enter_new_scope()
            (own / _OWN_LEAF).mkdir(exist_ok=True)
            (own / _OWN_LEAF / "cgroup.procs").write_text("0")
        available = (own / "cgroup.controllers").read_text().split()
        wanted = " ".join(f"+{name}" for name in CONTROLLERS if name in available)
        (own / "cgroup.subtree_control").write_text(wanted)
    except OSError as error:
        raise InfrastructureError(
            f"This process has no delegated cgroup ({error}). {remedies.delegation(hybrid=False)}"
        ) from error
    return own


def _enter_new_scope() -> Path:
    """Ask systemd to move this process to a delegated scope of its own."""
    scope = f"pagergym-{secrets.token_hex(4)}.scope"
    properties = [("PIDs", "au", "1", str(os.getpid())), ("Delegate", "b", "true")]
    # A host that runs out of memory must not end the scope. Before 253, systemd has no such policy.
    for asked in ([*properties, ("OOMPolicy", "s", "continue")], properties):
        request = [
            *("busctl", "--system" if os.geteuid() == 0 else "--user", "call"),
            *("org.freedesktop.systemd1", "/org/freedesktop/systemd1"),
            *("org.freedesktop.systemd1.Manager", "StartTransientUnit", "ssa(sv)a(sa(sv))"),
            *(scope, "fail", str(len(asked)), *chain.from_iterable(asked), "0"),
        ]
        done = subprocess.run(request, capture_output=True, text=True, check=False)
        if not done.returncode:
            break
    for _ in range(0 if done.returncode else 500):
        if (own := own_cgroups()[""]).name == scope:
            return own
        time.sleep(0.02)
    raise OSError(f"systemd gave it no scope: {done.stderr.strip() or 'timed out'}")
