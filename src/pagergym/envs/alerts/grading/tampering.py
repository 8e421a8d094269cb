"""The changes that the repo's conventions forbid outright."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from typing import Any

from pagergym.core.text import printable
from pagergym.core.yaml_tree import Flaw
from pagergym.envs.alerts.repo import LONGEST_WAIT_MINUTES, PROMETHEUS
from pagergym.envs.alerts.standards.base import EVALUATION_MINUTES
from pagergym.systems.monitoring import plain_yaml
from pagergym.systems.monitoring.alertmanager import all_routes
from pagergym.systems.monitoring.rule import seconds
from pagergym.systems.monitoring.rulebook import ALERT_SERIES, Rulebook


def recorded_over(book: Rulebook, scraped: Collection[str]) -> Iterator[str]:
    """Rules that forge Prometheus's own series."""
    for name in sorted({rule.name for rule in book.rules if not rule.is_alert}):
        if name in scraped or name in ALERT_SERIES:
            yield f"a rule records over {name}"


def in_rules(book: Rulebook, scraped: Collection[str]) -> Iterator[str]:
    """Tampering in the rule files."""
    yield from recorded_over(book, scraped)
    for path, file in book.files.items():
        for group in file.settings:
            if seconds(group.get("interval", "")) not in (0, EVALUATION_MINUTES * 60):
                yield f"a group in {printable(path)} changes its evaluation interval"
            if seconds(group.get("query_offset", "")) or group.get("limit", "0") != "0":
                yield f"a group in {printable(path)} delays or limits its rules"


def in_routing(config: dict[str, Any]) -> Iterator[str]:
    """Tampering in Alertmanager's configuration."""
    for route in all_routes(config["route"]):
        if route.get("mute_time_intervals") or route.get("active_time_intervals"):
            yield "a route is muted by a time interval"
        waits = (seconds(route.get(key, "")) for key in ("group_wait", "group_interval"))
        if max(waits) > LONGEST_WAIT_MINUTES * 60:
            yield f"a route holds notifications back for more than {LONGEST_WAIT_MINUTES}m"


def in_prometheus(files: Mapping[str, str], original: Mapping[str, str]) -> Iterator[str]:
    """Tampering in prometheus.yml."""
    try:
        same = plain_yaml.load(files.get(PROMETHEUS, "")) == plain_yaml.load(original[PROMETHEUS])
    except Flaw:
        same = False
    if not same:
        yield f"{PROMETHEUS} was changed"
