"""A company's hosts, and the files that every one of them has."""

from __future__ import annotations

import random
import socket
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pagergym.sandbox.archive import File
from pagergym.sandbox.fleet import Fleet
from pagergym.sandbox.host import Volume
from pagergym.systems.company import helpdesk, repository
from pagergym.systems.components import systemd
from pagergym.systems.templates import Files, read_template

FILES = Path(__file__).with_name("files")
JOBS = "/etc/jobs.d"
CONVERGE_JOB, CONVERGE_MINUTES = f"{JOBS}/converge", 10


@dataclass(frozen=True)
class Member:
    """One host of a company. `ops` and `dns` are roles that every company has."""

    name: str
    address: str
    roles: tuple[str, ...]
    volumes: tuple[Volume, ...] = ()


@dataclass(frozen=True)
class Remote:
    """A host as customers reach it, from outside the fleet."""

    fleet: Fleet
    name: str

    def connect(
        self, port: int, *, seconds: float = 5, source: str = ""
    ) -> AbstractContextManager[socket.socket]:
        return self.fleet.connect(self.name, port, seconds=seconds, source=source)


def system_files(
    member: Member,
    members: Sequence[Member],
    head: Mapping[str, str],
    rng: Callable[[str], random.Random],
) -> Files:
    """The deploy system and its tools, and what `converge` would take from the `head` commit."""
    tools = templates_in(FILES / "bin")
    own = {f"/usr/local/bin/{name}": File(text, 0o755) for name, text in tools.items()}
    for path, text in repository.managed_files(head, member.roles):
        own[path] = File(text, repository.mode_of(text))
    names = [f"{m.address} {m.name}{' git' * ('ops' in m.roles)}\n" for m in members]
    resolver = next(m.address for m in members if "dns" in m.roles)
    turn = rng(f"converge {member.name}").randrange(CONVERGE_MINUTES)
    own |= systemd.files(member.name, rng(member.name).getrandbits(128)) | {
        "/etc/hosts": File(f"127.0.0.1 localhost\n{helpdesk.ADDRESS} helpdesk\n{''.join(names)}"),
        # Over TCP a stopped server refuses at once, and a slow one is waited for.
        "/etc/resolv.conf": File(f"nameserver {resolver}\noptions use-vc\n"),
        CONVERGE_JOB: File(f"{turn}/{CONVERGE_MINUTES} converge\n"),
        "/etc/gitconfig": _setting("gitconfig"),
        "/etc/systemd/journald.conf": _setting("journald.conf"),
    }
    for role, unit in (("ops", "git-daemon"), ("dns", "dnsmasq")):
        if role in member.roles:
            own[f"{systemd.UNITS}/{unit}.service"] = _setting(f"{unit}.service")
            own |= systemd.enabled(unit)
    if "ops" in member.roles:
        own[repository.BARE.rpartition("/")[0]] = File()
    return own


@cache
def templates_in(folder: Path) -> dict[str, str]:
    """The text of every file beneath a folder of ours, by its path within it."""
    paths = sorted(p for p in folder.rglob("*") if p.is_file() and "__pycache__" not in p.parts)
    return {path.relative_to(folder).as_posix(): read_template(path) for path in paths}


def _setting(name: str) -> File:
    return File(read_template(FILES / "etc" / name))
