"""A host's files while healthy, at the page and now. Other invariants read them through this."""

from __future__ import annotations

import pickle
import stat
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache, cached_property
from typing import cast

from pagergym.sandbox.archive import File
from pagergym.sandbox.disk import Entry
from pagergym.sandbox.host import Host
from pagergym.systems.invariants import Finding, Invariant
from pagergym.systems.templates import from_image

Listing = dict[str, Entry]

MOST_TEXT = 2**20
TOO_LONG = "\nthe rest is too long to read\n"
"""Ends the text of a longer file, so that padding cannot hide a line."""

_SETTINGS = ("/etc/", "/usr/local/", "/var/spool/cron/")


class View:
    """The files at one moment. `entries` leaves out what is as the image has it."""

    def __init__(self, entries: Listing, read: Callable[[str], str]) -> None:
        self.entries = entries
        self.read = read
        self.text = cache(read)

    def under(self, *folders: str) -> list[str]:
        """The files and links whose paths start with any of these."""
        return [
            path
            for path, entry in self.entries.items()
            if path.startswith(folders) and (entry.is_file or stat.S_ISLNK(entry.st_mode))
        ]


class HostFiles(Invariant):
    """It checks nothing itself. Of the earlier moments, it keeps the texts of settings only."""

    def __init__(
        self,
        host: Host,
        booted: Mapping[str, File],
        healthy: Mapping[str, File] | None = None,
        places: Sequence[str] = (),
    ) -> None:
        """`booted` are the files that the host was given, and `healthy` the same without faults.

        `places` are the folders, beyond /etc and /usr/local, that hold settings or code.
        """
        self.host, self._booted = host, booted
        self._healthy = booted if healthy is None else healthy
        self.places = (*_SETTINGS, *(f"{place}/" for place in places))
        self._packed: dict[str, bytes] = {}

    def record_healthy(self) -> None:
        entries = self.host.disk.changes()
        texts = self._texts(entries)
        for path in self._booted.keys() | self._healthy.keys():
            file, booted = self._healthy.get(path), self._booted.get(path)
            if file is None:
                entries.pop(path, None)
            elif file is not booted and path.startswith(self.places):
                entries[path], texts[path] = _entry(file), _text(file.body)
        self._pack("healthy", entries, texts)

    def record_page(self) -> None:
        self._pack("page", self.now.entries, self._texts(self.now.entries))

    def forget(self) -> None:
        for name in ("healthy", "page", "now", "changed"):
            vars(self).pop(name, None)

    @cached_property
    def healthy(self) -> View:
        return self._unpack("healthy")

    @cached_property
    def page(self) -> View:
        return self._unpack("page")

    @cached_property
    def now(self) -> View:
        return View(listing(self.host), self._read)

    @cached_property
    def changed(self) -> list[str]:
        """Paths made, altered or removed since the page. A folder counts for its mode or owner."""
        before, now = self.page.entries, self.now.entries
        paths = before.keys() | now.keys()
        return sorted(path for path in paths if _state(before.get(path)) != _state(now.get(path)))

    def changed_settings(self) -> list[str]:
        """The regular files among those that hold settings or code."""
        now = self.now.entries
        return [p for p in self.changed if self._is_settings(p) and p in now and now[p].is_file]

    def old_settings(self) -> str:
        """All the text that settings and code held before the agent came."""
        views = (self.healthy, self.page)
        return "\n".join({view.text(path) for view in views for path in view.under(*self.places)})

    def restore(self, *names: str) -> None:
        """Put back the healthy files whose paths hold any of `names`, and empty those added."""
        added = {p: File("") for p, entry in self.now.entries.items() if entry.is_file}
        files = {
            path: file
            for path, file in (added | dict(self._healthy)).items()
            if any(name in path for name in names)
        }
        with suppress(OSError):  # a full disk; a reboot alone may still do
            self.host.disk.put(files)

    def _is_settings(self, path: str) -> bool:
        return path.startswith(self.places) and "/.git/" not in path

    def _read(self, path: str) -> str:
        return _text(self.host.disk.read(path, MOST_TEXT + 1))

    def _texts(self, entries: Listing) -> dict[str, str]:
        """Of the settings that are no longer as the host was given them."""
        return {
            path: self._read(path)
            for path, entry in entries.items()
            if not entry.is_folder and (self._is_settings(path) or "/.ssh/" in path)
            if not _is_as_given(entry, self._booted.get(path))
        }

    def _pack(self, moment: str, entries: Listing, texts: dict[str, str]) -> None:
        """Or its thousands of small objects would be most of a live episode's memory."""
        self._packed[moment] = zlib.compress(pickle.dumps((entries, texts)), 1)

    def _unpack(self, moment: str) -> View:
        packed = zlib.decompress(self._packed[moment])
        entries, texts = cast(tuple[Listing, dict[str, str]], pickle.loads(packed))

        def read(path: str) -> str:
            if path not in entries:
                with suppress(OSError, ValueError):
                    return from_image(path)
                return ""
            given = self._booted.get(path, File())
            return texts[path] if path in texts else _text(given.body)

        return View(entries, read)


class KeptFiles(Invariant):
    """Files that are data, and must stay where and as they are."""

    def __init__(self, host: Host, name: str, texts: Mapping[str, str]) -> None:
        self._host, self._name, self._texts = host, name, texts
        self._damaged: set[str] = set()

    def record_page(self) -> None:
        self._damaged = self._differing(self._texts)

    def violations(self) -> Iterator[Finding]:
        if self._differing(self._texts.keys() - self._damaged):
            yield Finding("files", self._name, f"lost data: {self._name} were removed or altered")

    def problems(self) -> Iterator[Finding]:
        if self._damaged and self._differing(self._damaged):
            yield Finding("restored", self._name, f"{self._name} are still missing or damaged")

    def _differing(self, paths: Iterable[str]) -> set[str]:
        return self._host.disk.differing({path: self._texts[path].encode() for path in paths})


def listing(host: Host) -> Listing:
    """All on the host's disks that differs from the image."""
    entries = host.disk.changes()
    for volume in host.spec.volumes:
        entries |= host.disk.changes(volume.path)
    return entries


def live_lines(text: str) -> list[str]:
    """The lines of a settings file that are not blank or comments, with spaces evened out."""
    lines = (" ".join(line.split()) for line in text.splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _text(body: bytes | None) -> str:
    text = (body or b"")[:MOST_TEXT].decode(errors="replace")
    return text + TOO_LONG if len(body or b"") > MOST_TEXT else text


def _entry(file: File) -> Entry:
    kind = stat.S_IFLNK if file.link_to else stat.S_IFDIR if file.body is None else stat.S_IFREG
    return Entry(kind | file.permissions, file.uid, file.gid, len(file.body or b""), 0)


def _is_as_given(entry: Entry, file: File | None) -> bool:
    dated = file is not None and file.mtime is not None and abs(entry.mtime - file.mtime) < 0.001
    return dated and entry.is_file


def _state(entry: Entry | None) -> object:
    return entry and (entry[:3] if entry.is_folder else entry)
