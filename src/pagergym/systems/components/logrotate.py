"""Log rotation, and how to see it happen without waiting for a log to grow or age."""

from __future__ import annotations

import posixpath
import re
import shlex
import stat
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host
from pagergym.systems.components import cron, render, settings
from pagergym.systems.components.disk import HostFiles, Listing, View, listing, live_lines
from pagergym.systems.invariants import Finding, Invariant
from pagergym.systems.templates import Files

_GROWTH = 5 * 2**20
_TAIL = 4 * 2**20
_RULES = "/etc/logrotate"
_PACKAGED_RULES = ("postgresql-common", "prometheus", "prometheus-alertmanager", "redis-server")


def files() -> Files:
    """Rotation by size, with no rule of its own."""
    return {
        "/etc/logrotate.conf": settings("logrotate.conf"),
        **{f"/etc/logrotate.d/{name}": File("") for name in _PACKAGED_RULES},
    }


def grow(host: Host, *logs: str) -> None:
    """Make it look as if months of logging have passed. Call it before the jobs run."""
    entries = listing(host)
    # Or today's archive would block another of the same name.
    archives = "".join(f"{path}\0" for log in logs for path in _archives(entries, log))
    script = shlex.quote(render("grow-logs", growth=_GROWTH))
    command = f"/usr/bin/bash -c {script} grow-logs {shlex.join(logs)}"
    host.run(command, stdin=archives.encode(errors="surrogateescape"), seconds=5)


def was_rotated(host: Host, log: str) -> bool:
    """Whether the growth was moved aside, to any folder. A log that is only emptied was not."""
    return _was_rotated(listing(host), log)


def holds(host: Host, log: str, text: str) -> bool:
    """Whether the end of a log has `text`. However long the log is, little of it is read."""
    entry = host.disk.stat(log)
    start = max(0, entry.size - _TAIL) if entry else 0
    return text.encode() in (host.disk.read(log, 2 * _TAIL, offset=start) or b"")


class Rotation(Invariant):
    """Every log that was rotated still is, and is written to afterwards."""

    def __init__(
        self, files: HostFiles, logs: Sequence[str], still_logs: Callable[[], bool] = lambda: True
    ) -> None:
        self._files, self._logs, self._still_logs = files, logs, still_logs
        self._grown: list[str] = []

    def violations(self) -> Iterator[Finding]:
        now = self._files.now
        missing = self._with_rules() - self._covered(now, now.under(_RULES))
        if missing:  # the rule may have moved to a file that a job of its own reads
            missing -= self._covered(now, self._files.changed_settings())
        for log in sorted(missing):
            yield Finding("rotation", log, f"lost rotation: no rule covers {log}")

    def before_jobs(self) -> None:
        """Rules, jobs and folders that nobody touched do what they did, so they need no trial."""
        folders = {posixpath.dirname(log) for log in self._logs}
        places = (_RULES, "/usr/local/", *cron.TABLES)
        touched = any(path.startswith(places) or path in folders for path in self._files.changed)
        self._grown = sorted(self._with_rules()) if touched else []
        if self._grown:
            grow(self._files.host, *self._logs)

    def after_jobs(self) -> Iterator[Finding]:
        stuck = [log for log in self._grown if not _was_rotated(self._files.now.entries, log)]
        for log in stuck:
            yield Finding("rotation", log, f"{log} is not rotated when it grows")
        if self._grown and not stuck and not self._still_logs():
            yield Finding("rotation", "reopen", "a service does not log after a rotation")

    def _with_rules(self) -> set[str]:
        healthy, page = (
            self._covered(v, v.under(_RULES)) for v in (self._files.healthy, self._files.page)
        )
        return healthy & page

    def _covered(self, view: View, paths: Iterable[str]) -> set[str]:
        """logrotate passes over a file that others may write."""
        entries = view.entries
        read = (p for p in paths if not (entries[p].is_file and entries[p].mode & stat.S_IWGRP))
        text = "\n}".join("\n".join(live_lines(view.text(path))) for path in read)
        heads = (block.rpartition("}")[2] for block in text.split("{")[:-1])
        globs = {word.strip("\"'") for head in heads for word in head.split() if "/" in word}
        return {log for log in self._logs if any(fnmatchcase(log, glob) for glob in globs)}


def _archives(entries: Listing, log: str) -> list[str]:
    stem, suffix = posixpath.splitext(posixpath.basename(log))
    archive = re.compile(rf"{re.escape(stem)}({re.escape(suffix)}[._-]|[._-][0-9])")
    return [p for p, e in entries.items() if e.is_file and archive.match(p.rpartition("/")[2])]


def _was_rotated(entries: Listing, log: str) -> bool:
    entry = entries.get(log)
    is_small = entry is None or (entry.is_file and entry.size < _GROWTH)
    return is_small and any(entries[path].size for path in _archives(entries, log))
