"""A host's disks, seen from outside: nothing that runs in the host can change what this sees."""

from __future__ import annotations

import stat
from collections.abc import Mapping
from typing import NamedTuple

from pagergym.sandbox.archive import File
from pagergym.sandbox.keeper import Keeper

MAX_READ = 64 * 2**20


class Entry(NamedTuple):
    """What `stat` says of a path. Owners are the host's ids, and times are the real clock's."""

    st_mode: int
    uid: int
    gid: int
    size: int
    mtime: float
    ctime: float = 0
    """When it was last changed in any way. Unlike `mtime`, the host cannot set it back."""

    @property
    def mode(self) -> int:
        """The permission bits."""
        return stat.S_IMODE(self.st_mode)

    @property
    def is_file(self) -> bool:
        """Whether it is a regular file."""
        return stat.S_ISREG(self.st_mode)

    @property
    def is_folder(self) -> bool:
        """Whether it is a folder."""
        return stat.S_ISDIR(self.st_mode)


class Space(NamedTuple):
    """A disk's bytes and inodes."""

    size: int
    free: int
    inodes: int
    free_inodes: int


class Disk:
    """Links resolve inside the host's root. /run, /dev and /proc are not on its disks."""

    def __init__(self, keeper: Keeper) -> None:
        self._keeper = keeper

    def read(self, path: str, limit: int = MAX_READ, offset: int = 0) -> bytes | None:
        """Up to `limit` bytes from `offset` on, or None if there is no regular file."""
        try:
            return bytes(self._keeper.ask("read", path, limit, offset))
        except OSError:
            return None

    def text(self, path: str) -> str:
        """A file's text, empty if there is no such file."""
        return (self.read(path) or b"").decode(errors="replace")

    def differing(self, contents: Mapping[str, bytes]) -> set[str]:
        """The paths that are not regular files with just these contents."""
        return set(self._keeper.ask("differing", dict(contents)))

    def stat(self, path: str) -> Entry | None:
        """What is at a path, following links, or None."""
        try:
            return Entry(*self._keeper.ask("stat", path))
        except OSError:
            return None

    def space(self, path: str) -> Space:
        """The size and free room of the disk that holds a path."""
        return Space(*self._keeper.ask("space", path))

    def walk(self, path: str) -> dict[str, Entry]:
        """Everything beneath a folder, by full path. Links inside it are not followed."""
        try:
            return _entries(self._keeper.ask("walk", path))
        except OSError:
            return {}

    def changes(self, disk: str = "/") -> dict[str, Entry]:
        """Everything that is not as in the image, on the disk that is mounted at `disk`."""
        return _entries(self._keeper.ask("changes", disk))

    def put(self, files: Mapping[str, str | bytes | File]) -> None:
        """Create or replace files, and any folders above them."""
        entries = []
        for path, given in files.items():
            file = given if isinstance(given, File) else File(given)
            owner = (file.uid, file.gid)
            entries.append((path, file.body, file.permissions, *owner, file.mtime, file.link_to))
        self._keeper.ask("put", entries)

    def set_times(self, times: Mapping[str, float]) -> None:
        """Set modification times, by path. Paths that are missing are skipped."""
        self._keeper.ask("set_times", dict(times))


def _entries(found: dict[str, tuple[int, int, int, int, float, float]]) -> dict[str, Entry]:
    return {path: Entry(*found[path]) for path in sorted(found)}
