"""For faults in the rotation of the API's log."""

from __future__ import annotations

from collections.abc import Iterator

from pagergym.systems.components.logrotate import was_rotated
from pagergym.systems.shop.invariants import is_logging
from pagergym.systems.shop.site import Site


def rotation_problems(site: Site, log: str) -> Iterator[str]:
    """Call it after `logrotate.grow` and the jobs."""
    if not was_rotated(site.host, log):
        yield "the log is no longer rotated"
    elif not is_logging(site):
        yield "the API does not log after a rotation"
