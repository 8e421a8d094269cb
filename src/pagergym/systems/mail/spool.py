"""The queues and the mailboxes, as the disks have them. Nothing in a host can lie about these."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress
from pathlib import Path

from pagergym.sandbox import layers
from pagergym.sandbox.archive import File
from pagergym.systems.company.company import Company
from pagergym.systems.components import systemd
from pagergym.systems.mail.records import Copy, Letter, reference_in
from pagergym.systems.mail.wire import MAX_MESSAGE
from pagergym.systems.templates import Files, packaged_user

QUEUES = "/var/spool/postfix"
MAILBOXES = "/var/vmail"
ARCHIVE = f"{MAILBOXES}/archive.internal/all"
UNITS = {"relay": ("postfix", "opendkim"), "store": ("dovecot",)}
"""By role."""

_PRIVATE = ("active", "bounce", "corrupt", "defer", "deferred", "flush", "hold", "incoming")
_MOVING = ("maildrop", "incoming", "active")
_MOST_NEW_FILES = 1000


def queue_folders(packages: tuple[str, ...]) -> Files:
    """What `postfix check` would make, which takes longer than the rest of a boot."""

    def number(table: str, name: str) -> int:
        rows = (line.split(":") for line in layers.path(table, packages).read_text().splitlines())
        return next(int(row[2]) for row in rows if row[0] == name)

    owner, droppers = number("/etc/passwd", "postfix"), number("/etc/group", "postdrop")
    folders = dict.fromkeys((*_PRIVATE, "private", "saved", "trace"), File(None, 0o700, owner))
    folders |= {
        "pid": File(),
        "public": File(None, 0o710, owner, droppers),
        "maildrop": File(None, 0o1730, owner, droppers),
    }
    return {f"{QUEUES}/{name}": folder for name, folder in folders.items()}


def maildirs(company: Company, addresses: list[str], letters: list[Letter]) -> Files:
    """The mailboxes, with these old letters in them."""
    owner = packaged_user("mail")
    homes = [f"{MAILBOXES}/{'/'.join(address.split('@')[::-1])}" for address in addresses]
    folders = [MAILBOXES, homes[0].rpartition("/")[0]]
    folders += [f"{home}{part}" for home in homes for part in ("", "/cur", "/new", "/tmp")]
    files = dict.fromkeys(folders, File(None, 0o700, *owner))
    for letter in letters:
        sent, home = company.timeline.time(letter.minute), homes[addresses.index(letter.to)]
        name = f"{home}/cur/{int(sent.timestamp())}.{letter.ref[:6]}:2,S"
        files[name] = File(letter.text(sent), 0o600, *owner, sent.timestamp())
    return files


class Spool:
    """Watches mail move, and remembers when each copy came to a mailbox and left it."""

    def __init__(self, company: Company, domain: str) -> None:
        self.copies: list[Copy] = []
        self._company, self._domain = company, domain
        self._references: dict[tuple[str, int, float], str] = {}

    def settle(self) -> None:
        """Wait until no mail is moving, so that how fast the machine is changes nothing."""
        company = self._company
        idle = company.fleet.wait_for(
            lambda: self._is_idle() and self._is_idle(), company.time_limit("queues")
        )
        company.note_hang("queues", not idle)

    def queued(self, relay: str, queue: str) -> int:
        entries = self._company.hosts[relay].disk.walk(f"{QUEUES}/{queue}").values()
        # A message that is still being written has no execute bit.
        return sum(entry.is_file and bool(entry.mode & 0o100) for entry in entries)

    def read_mailboxes(self) -> None:
        """Bring `copies` up to date."""
        root, minute = f"{MAILBOXES}/{self._domain}", self._company.minute
        found = Counter(
            (ref, f"{path.removeprefix(root).split('/')[1]}@{self._domain}")
            for path, ref in self._letters_in(root).items()
        )
        for copy in self.copies:
            if copy.removed is None and found[copy.ref, copy.place]:
                found[copy.ref, copy.place] -= 1
            elif copy.removed is None:
                copy.removed = minute
        self.copies += [Copy(ref, place, minute) for ref, place in sorted(found.elements())]

    def archived(self) -> set[str]:
        return set(self._letters_in(ARCHIVE).values())

    def _letters_in(self, folder: str) -> dict[str, str]:
        disk = self._company.hosts[self._company.one("store")].disk
        letters, most = {}, len(self._references) + _MOST_NEW_FILES
        for path, entry in disk.walk(folder).items():
            if entry.is_file and path.split("/")[-2] in ("new", "cur"):
                key = (path, entry.size, entry.mtime)
                if key not in self._references and len(self._references) < most:
                    self._references[key] = reference_in(disk.read(path, MAX_MESSAGE) or b"")
                if ref := self._references.get(key):
                    letters[path] = ref
        return letters

    def _is_idle(self) -> bool:
        company = self._company
        for role, units in UNITS.items():
            for name in company.named(role):
                pids = [systemd.unit_pids(company.hosts[name], unit) for unit in units]
                if any(_is_busy(pid) for of_unit in pids for pid in of_unit):
                    return False
                if role == "relay" and pids[0] and any(self.queued(name, q) for q in _MOVING):
                    return False
        return True


def _is_busy(pid: int) -> bool:
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2][:1] in (b"R", b"D")
    return False
