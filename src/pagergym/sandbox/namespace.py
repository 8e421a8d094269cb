"""Run our own helpers as root of a user namespace that owns the image and the hosts.

In it, id 0 is the user and the subordinate ids follow from 1. A host maps its own 0 to that 1, so
nothing in a host is ever the user. Root and ordinary users take the same path.
"""

from __future__ import annotations

import os
import shutil
import socket
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox import remedies

FILES = Path(__file__).with_name("files")
ID_COUNT = 65_536
ROOT_FIRST_ID = 0x6000_0000  # far above the ranges that useradd hands out
SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# The shell waits for its id maps, since only an exec after them gains the namespace's privileges.
_AWAIT_MAPS = 'echo >&0 && read -r _ && exec "$@"'


@dataclass(frozen=True)
class Helper:
    """A process that `spawn` started."""

    process: subprocess.Popen[bytes]
    channel: socket.socket
    """A packet socket on the helper's standard input. It closes when we die."""


def find_program(name: str) -> str | None:
    """A program's path, in the system's folders too, or None."""
    return shutil.which(name, path=f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}")


def program(name: str) -> str:
    """A program's path. If it is missing, the error says how to install it."""
    if found := find_program(name):
        return found
    raise InfrastructureError(f"{name} is not installed. {remedies.install(name)}")


@cache
def first_subordinate_id(kind: str) -> int:
    """Where this user's range of `uid`s or `gid`s starts."""
    import pwd

    if os.geteuid() == 0:
        return ROOT_FIRST_ID
    names = {str(os.geteuid())} | {e.pw_name for e in pwd.getpwall() if e.pw_uid == os.geteuid()}
    table = Path(f"/etc/sub{kind}")
    for line in table.read_text().splitlines() if table.exists() else ():
        match line.strip().split(":"):
            case [owner, first, count] if owner in names and first.isdigit() and count.isdigit():
                if int(count) >= ID_COUNT:
                    return int(first)
    raise InfrastructureError(
        f"{table} gives this user no range of {ID_COUNT} subordinate ids. "
        + remedies.subordinate_ids(ID_COUNT)
    )


def python(script: str) -> list[str]:
    """The command line of one of our helper scripts, which use the standard library only."""
    return [sys.executable, "-I", "-S", str(FILES / script)]


def spawn(argv: Sequence[str]) -> Helper:
    """Start `argv` as PID 1 of new user, mount and pid namespaces. All in them dies with it."""
    unshare = program("unshare")
    inner = [unshare, "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", *argv]
    ours, theirs = socket.socketpair(socket.AF_UNIX, socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [unshare, "--user", "/bin/sh", "-c", _AWAIT_MAPS, "sh", *inner],
            stdin=theirs.fileno(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            cwd="/",
            start_new_session=True,  # Ctrl-C is for us; helpers end when their channel closes
        )
    try:
        if not ours.recv(1):
            said = process.stdout.read() if process.stdout else b""
            raise blocked(said.decode(errors="replace"))
        _map_ids(process.pid, "uid", os.geteuid())
        _map_ids(process.pid, "gid", os.getegid())
        ours.send(b"\n")
    except BaseException:
        ours.close()
        process.communicate()
        raise
    return Helper(process, ours)


def run(argv: Sequence[str]) -> str:
    """Run a short command in the namespace, such as one that removes files owned by host ids."""
    helper = spawn(argv)
    with helper.channel:
        output = helper.process.communicate()[0].decode(errors="replace").strip()
    if helper.process.returncode:
        raise InfrastructureError(f"{Path(argv[0]).name} failed in a user namespace: {output}")
    return output


@cache
def check() -> None:
    """Some policies let a namespace be made and then refuse all that it is for, so use one."""
    helper = spawn(["true"])
    with helper.channel:
        said = helper.process.communicate()[0].decode(errors="replace")
    if helper.process.returncode:
        raise blocked(said)


def blocked(said: str) -> InfrastructureError:
    """The error for a machine that refused a user namespace, saying `said`."""
    cause = " ".join(said.split())
    return InfrastructureError(
        f"User namespaces are not available here ({cause}). {remedies.user_namespaces()}"
    )


def _map_ids(pid: int, kind: str, own: int) -> None:
    ranges = f"0 {own} 1\n1 {first_subordinate_id(kind)} {ID_COUNT}\n"
    if os.geteuid() == 0:
        try:
            Path(f"/proc/{pid}/{kind}_map").write_text(ranges)
        except OSError as error:
            raise blocked(f"cannot map ids: {error}") from error
        return
    mapper = [program(f"new{kind}map"), str(pid), *ranges.split()]
    done = subprocess.run(mapper, capture_output=True, text=True, check=False)
    if done.returncode:
        raise blocked(done.stderr)
