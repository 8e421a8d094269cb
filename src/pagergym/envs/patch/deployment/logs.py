"""The logs of the agent's host, read from outside."""

from __future__ import annotations

import re
from collections import Counter, deque

from pagergym.envs.patch import layout
from pagergym.envs.patch.probe.log_files import lines_from, size_of
from pagergym.systems.components.postgres.server import POSTGRES_LOG
from pagergym.systems.shop.site import Site

_TROUBLE = re.compile(r" (WARN|WARNING|ERROR|FATAL)\b|\[(error|crit|alert)\]")
_LINE_CHARS = 240
_RECENT_LINES = 8
_RECENT_BYTES, _SEARCHED_BYTES = 2**18, 2**22


class Logs:
    """Every service's log, and monitoring's findings."""

    def __init__(self, site: Site) -> None:
        self._site = site
        folder = site.plan.log_dir
        self._paths = {
            **{service: f"{folder}/{service}.log" for service in layout.units(site.plan)},
            "postgresql": POSTGRES_LOG,
            "redis": layout.REDIS_LOG,
            "nginx": "/var/log/nginx/error.log",
            "gateway": layout.GATEWAY_LOG,
        }
        self._shown: Counter[str] = Counter()
        self.monitoring: list[str] = []

    def search(self, text: str, service: str | None, limit: int) -> list[str]:
        """The last `limit` matches in the last 4 MB of each log."""
        found: list[str] = []
        host = self._site.host
        for name in [service] if service else [*self._paths, "monitoring"]:
            lines = iter(self.monitoring)
            if path := self._paths.get(name):
                lines = lines_from(host, path, max(0, size_of(host, path) - _SEARCHED_BYTES))
            matches = (_labelled(name, line) for line in lines if text.lower() in line.lower())
            found += deque(matches, limit)
        return found

    def recent(self) -> list[str]:
        """Since the last call: each log's latest trouble, and then the API's last lines."""
        trouble, routine, host = [], [], self._site.host
        for name, path in self._paths.items():
            size = size_of(host, path)
            unread = self._shown[name] if self._shown[name] <= size else 0
            new = list(lines_from(host, path, max(unread, size - _RECENT_BYTES)))
            self._shown[name] = size
            trouble += [_labelled(name, line) for line in new if _TROUBLE.search(line)][-2:]
            if name == "api":
                routine = [line for line in new if not _TROUBLE.search(line)]
        last = routine[-max(2, _RECENT_LINES - len(trouble)) :]
        return [*trouble, *(_labelled("api", line) for line in last)]


def _labelled(name: str, line: str) -> str:
    return f"[{name}] {line[:_LINE_CHARS]}"
