"""Find out whether a log would be rotated, by size or by date, without waiting for either."""

from __future__ import annotations

import secrets
import shlex
from collections.abc import Iterator

from pagergym.systems.shop.site import Site

_GROWTH = 5 * 2**20
_STATUS = "/var/lib/logrotate/status"


def grow_for_rotation(site: Site, log: str) -> None:
    """Make it look as if months of logging have passed. Call it before the jobs run."""
    path, long_ago = shlex.quote(log), "$(date -d '-100 days' +%Y-%-m-%-d-0:0:0)"
    site.host.run(
        "PATH=/usr/bin\n"
        f"rm -f {path}[.-]*\n"  # or today's archive would block another of the same name
        f"yes 'INFO a busy day' | head -c {_GROWTH} >> {path}\n"
        f"printf 'logrotate state -- version 2\\n\"%s\" %s\\n' {path} {long_ago} > {_STATUS}\n"
        f"chmod 640 {_STATUS}",
        seconds=5,
    )


def was_rotated(site: Site, log: str) -> bool:
    """Whether the growth was moved aside. A log that is only emptied is not rotated."""
    disk = site.host.disk
    entry, beside = disk.stat(log), disk.walk(log.rpartition("/")[0])
    if log in beside and not beside[log].is_file:
        return False
    name = log.rpartition("/")[2]
    is_kept = any(path != log and f"/{name}" in path for path in beside)
    return is_kept and (entry is None or entry.size < _GROWTH)


def rotation_problems(site: Site, log: str) -> Iterator[str]:
    """For the API's log, after `grow_for_rotation` and the jobs."""
    if not was_rotated(site, log):
        yield "the log is no longer rotated"
    elif not _is_logging(site):
        yield "the API does not log after a rotation"


def _is_logging(site: Site) -> bool:
    """Whether a request made now reaches the API's log. It may take a moment to reopen it."""

    def logs_a_request() -> bool:
        mark = secrets.token_hex(8)
        site.https(f"/api/health?from={mark}")
        site.https("/api/health")  # the line is written after the answer
        return mark in site.host.disk.text(f"{site.plan.log_dir}/api.log")

    return site.host.wait_for(logs_a_request, 1.5)
