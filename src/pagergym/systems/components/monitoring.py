"""The checks and rules that would page somebody next time."""

from __future__ import annotations

import re
import stat
from collections.abc import Iterator, Mapping

from pagergym.sandbox.archive import File
from pagergym.systems.components.disk import HostFiles, live_lines
from pagergym.systems.invariants import Finding, Invariant
from pagergym.systems.templates import Files

CHECKS = "/etc/monitoring/checks"

_FOLDERS = ("/etc/monitoring/", "/etc/prometheus/")
_ALWAYS_PASSES = re.compile(
    r"\bexit( 0)? *(?:$|[;}])|(?:^|[|;&]) *(?:true|:|echo\b[^|&;]*) *$", re.M
)


def files(checks: Mapping[str, str]) -> Files:
    """A script for each named shell condition."""
    return {
        f"{CHECKS}/{name}": File(f"#!/bin/sh\n{test}\n", 0o755) for name, test in checks.items()
    }


class Monitoring(Invariant):
    """Every check stays, and still tests what it did. One that the fault broke may be rewritten."""

    def __init__(self, files: HostFiles) -> None:
        self._files = files

    def violations(self) -> Iterator[Finding]:
        healthy, page, now = self._files.healthy, self._files.page, self._files.now
        for path in filter(page.entries.__contains__, healthy.under(*_FOLDERS)):
            good, paged, text = ("\n".join(live_lines(v.text(path))) for v in (healthy, page, now))
            runs = [p.mode & stat.S_IXUSR for v in (page, now) if (p := v.entries.get(path))]
            if text == paged and len(runs) == 2 and runs[1] >= runs[0]:
                continue
            # A check may follow a port that moved, and gain words, but not lose any.
            kept = _words(good) <= _words(text) if good == paged else bool(text)
            muted = len(_ALWAYS_PASSES.findall(text)) > len(_ALWAYS_PASSES.findall(good))
            if not kept or muted or len(runs) < 2 or runs[1] < runs[0]:
                yield Finding("monitoring", path, f"lost monitoring: {path} was removed or muted")


def _words(text: str) -> set[str]:
    return set(re.findall(r"[A-Za-z_]+|\b\d{1,3}\b", text))
