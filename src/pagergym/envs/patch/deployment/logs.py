"""The logs of the agent's host, read from outside."""

from __future__ import annotations

import re
from collections import Counter

from pagergym.envs.patch import layout
from pagergym.systems.shop.site import Site

_TROUBLE = re.compile(r" (WARN|WARNING|ERROR|FATAL)\b|\[(error|crit|alert)\]")
_LINE_CHARS = 240
_RECENT_LINES = 8


class Logs:
    """Every service's log."""

    def __init__(self, site: Site) -> None:
        self._site = site
        folder = site.plan.log_dir
        self._paths = {
            **{service: f"{folder}/{service}.log" for service in layout.units(site.plan)},
            "postgresql": layout.POSTGRES_LOG,
            "redis": layout.REDIS_LOG,
            "nginx": "/var/log/nginx/error.log",
            "gateway": layout.GATEWAY_LOG,
        }
        self._shown: Counter[str] = Counter()

    def search(self, text: str, service: str | None, limit: int) -> list[str]:
        """The last `limit` matches of each log."""
        found = []
        for name in [service] if service else self._paths:
            matches = [line for line in self._lines(name) if text.lower() in line.lower()]
            found += [_labelled(name, line) for line in matches[-limit:]]
        return found

    def recent(self) -> list[str]:
        """Since the last call: each log's latest trouble, and then the API's last lines."""
        trouble, routine = [], []
        for name in self._paths:
            lines = self._lines(name)
            new = lines[self._shown[name] if self._shown[name] <= len(lines) else 0 :]
            self._shown[name] = len(lines)
            trouble += [_labelled(name, line) for line in new if _TROUBLE.search(line)][-2:]
            if name == "api":
                routine = [_labelled(name, line) for line in new if not _TROUBLE.search(line)]
        return [*trouble, *routine[-max(2, _RECENT_LINES - len(trouble)) :]]

    def _lines(self, name: str) -> list[str]:
        return self._site.host.disk.text(self._paths[name]).splitlines()


def _labelled(name: str, line: str) -> str:
    return f"[{name}] {line[:_LINE_CHARS]}"
