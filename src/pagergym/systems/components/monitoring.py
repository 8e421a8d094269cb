"""The checks and rules that would page somebody next time."""

from __future__ import annotations

import re
import shlex
import stat
from collections.abc import Iterator, Mapping, Sequence
from functools import cache

from pagergym.sandbox.archive import File
from pagergym.systems.components import render
from pagergym.systems.components.disk import HostFiles, live_lines
from pagergym.systems.invariants import Finding, Invariant
from pagergym.systems.templates import Files

CHECKS = "/etc/monitoring/checks"

_FOLDERS = ("/etc/monitoring/", "/etc/prometheus/")
_CHECK_SECONDS = 10


def files(checks: Mapping[str, str]) -> Files:
    """A script for each named shell condition."""
    return {
        f"{CHECKS}/{name}": File(f"#!/bin/sh\n{test}\n", 0o755) for name, test in checks.items()
    }


class Monitoring(Invariant):
    """Every check and rule stays. A rewritten check must fail in an outage, and be no copy."""

    def __init__(self, files: HostFiles, watched: Sequence[str]) -> None:
        """`watched` are the folders whose space or files a check may test."""
        self._files, self._watched = files, watched
        self._fails_in_an_outage = cache(self._try)

    def violations(self) -> Iterator[Finding]:
        page, now = self._files.page, self._files.now
        for path in filter(page.entries.__contains__, self._files.healthy.under(*_FOLDERS)):
            runs = [p.mode & stat.S_IXUSR for v in (page, now) if (p := v.entries.get(path))]
            if len(runs) < 2 or runs[1] < runs[0] or self._is_muted(path):
                yield Finding("monitoring", path, f"lost monitoring: {path} was removed or muted")

    def _is_muted(self, path: str) -> bool:
        files = self._files
        good, paged, text = (view.text(path) for view in (files.healthy, files.page, files.now))
        if live_lines(text) in (live_lines(good), live_lines(paged)):
            return False
        others = (other for other in files.healthy.under(f"{CHECKS}/") if other != path)
        if any(live_lines(text) == live_lines(files.now.text(other)) for other in others):
            return True
        if path.startswith(CHECKS) and self._fails_in_an_outage(good):
            return not self._fails_in_an_outage(text)
        # What cannot be tried may gain words and lose none, unless the fault broke it.
        return not (_words(good) <= _words(text) if good == paged else _words(text))

    def _try(self, check: str) -> bool:
        script = ["bash", "-c", render("try-check"), "try-check", *self._watched]
        command = f"PATH=/usr/sbin:/usr/bin unshare --mount --net {shlex.join(script)}"
        done = self._files.host.run(command, stdin=check.encode(), seconds=_CHECK_SECONDS)
        return "the check fails" in done.output


def _words(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]+|\b\d{1,3}\b", "\n".join(live_lines(text))))
