"""Log rotation."""

from __future__ import annotations

from pagergym.sandbox.archive import File
from pagergym.systems.components import settings
from pagergym.systems.templates import Files

_PACKAGED_RULES = ("postgresql-common", "prometheus", "prometheus-alertmanager", "redis-server")


def files() -> Files:
    """Rotation by size, with no rule of its own."""
    return {
        "/etc/logrotate.conf": settings("logrotate.conf"),
        **{f"/etc/logrotate.d/{name}": File("") for name in _PACKAGED_RULES},
    }
