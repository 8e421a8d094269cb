"""What the agent changed on the host's disks."""

from __future__ import annotations

import re
import stat
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from pagergym.core.diffs import make_diffs
from pagergym.core.text import clip
from pagergym.sandbox.disk import Entry
from pagergym.systems.components.disk import HostFiles
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

_MOST_READ = 200
_MOST_SHOWN = 30
_INCIDENTAL = re.compile(
    r"\.(wants|requires)/|/__pycache__/|/\.|\.(cache|srl|csr)$|[-~]$"  # what tools write unasked
    r"|[._-](bak|backup|orig|old|save|broken|bad|disabled|before|pre)[^/]*$"  # copies, set aside
)
_UNIT = re.compile(r"/systemd/system/([^/]+\.(?:service|timer|path))$")
_BY_ITSELF = ("/var/log/", "/var/lib/", "/var/cache/", "/var/backups/", "/tmp/", "/var/tmp/")


def settings_among(plan: Plan, paths: Iterable[str]) -> list[str]:
    """Those that hold settings or code, and so change only when somebody changes them."""
    places = ("/etc/", "/usr/local/", f"{plan.app_dir}/", f"{plan.web_root}/")
    return [path for path in paths if f"{path}/".startswith(places)]


@dataclass(frozen=True)
class Change:
    """A path at the page and at the end. None means that it was not there, or as in the image."""

    before: Entry | None
    after: Entry | None
    old: bytes | None = None
    new: bytes | None = None


@dataclass(frozen=True)
class Changes:
    """Read at `submit`, before the grader's own checks touch the host."""

    plan: Plan
    paths: Mapping[str, Change]

    @classmethod
    def read(cls, site: Site, files: HostFiles) -> Changes:
        """The host may be frozen."""
        before, now = files.page.entries, files.now.entries
        paths = {path: Change(before.get(path), now.get(path)) for path in files.changed}
        for path in settings_among(site.plan, paths)[:_MOST_READ]:
            change, old = paths[path], files.page.text(path).encode()
            new = files.now.text(path).encode() if change.after and change.after.is_file else None
            paths[path] = replace(change, old=old if old or change.before else None, new=new)
        files.forget()
        return cls(site.plan, paths)

    @cached_property
    def edited(self) -> list[str]:
        """Settings and code that are not as they were. Saving the same text again is no edit."""
        return [
            path
            for path in settings_among(self.plan, self.paths)
            if (c := self.paths[path]).new is None
            or c.old != c.new
            or _access(c.before) != _access(c.after)
        ]

    @property
    def substantive(self) -> list[str]:
        """The edits that a postmortem must list."""

        def counts(path: str, change: Change) -> bool:
            entry = change.after or change.before
            if entry and entry.is_folder:
                return bool(change.before and change.after)
            by_systemctl = entry and not entry.is_file and path.startswith("/etc/systemd/")
            return not by_systemctl and not _INCIDENTAL.search(path)

        return [path for path in self.edited if counts(path, self.paths[path])]

    def added_units(self, known: Iterable[str]) -> list[str]:
        """The services and timers that the agent wrote. `known` are the task's own paths."""
        ours = {path.rpartition("/")[2] for path in known}
        written = (_UNIT.search(path) for path, change in self.paths.items() if change.after)
        return sorted({unit[1] for unit in written if unit} - ours)[:_MOST_READ]

    def diffs(self) -> dict[str, str]:
        """For a person: text, modes and owners, without what running services write."""
        busy = (*_BY_ITSELF, f"{self.plan.state_dir}/")
        others = [
            path
            for path, change in self.paths.items()
            if not path.startswith(busy)
            or (change.before and _access(change.before) != _access(change.after))
        ]
        paths = list(dict.fromkeys([*self.edited, *others]))
        shown = {path: _describe(path, self.paths[path]) for path in paths[:_MOST_SHOWN]}
        if left := len(paths) - len(shown):
            shown["..."] = f"{left} more paths changed\n"
        return shown


def _describe(path: str, change: Change) -> str:
    before, after = _access(change.before), _access(change.after)
    if before and after:
        head = f"old {before}\nnew {after}\n" if before != after else ""
    elif after and change.old is not None:  # it came with the image
        head = f"now {after}\n"
    else:
        head = f"new {after}\n" if after else f"deleted {before}\n"
    old, new = (
        {} if body is None else {path: body.decode(errors="replace")}
        for body in (change.old, change.new)
    )
    return head + clip(make_diffs(old, new).get(path, "")) or "written to\n"


def _access(entry: Entry | None) -> str:
    return f"{stat.filemode(entry.st_mode)} owner {entry.uid}:{entry.gid}" if entry else ""
