"""Ask the real Alertmanager who is notified of alerts that fire together."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import resources
from itertools import count
from typing import Any

from pagergym.core.yaml_tree import Flaw
from pagergym.sandbox import jail
from pagergym.systems.monitoring import plain_yaml
from pagergym.systems.monitoring.promtool import (
    GO_SETTINGS,
    STOPPED,
    Labels,
    complaint,
    remembering,
)
from pagergym.systems.monitoring.rule import seconds

CONFIG = "alertmanager.yml"
RESERVED_PREFIX = "replay_"
"""Of the labels with which `deliver` tells alerts and moments apart."""

_LIMITS = jail.Limits(cpu_seconds=5, processes=64)
_DEFAULTS: dict[str, Any] = {"group_by": [], "group_interval": "5m", "repeat_interval": "4h"}
_DETOURS = ("proxy_url", "oauth2")
"""Settings of `http_config` that send a request to some other server first."""
_ADDRESS = re.compile(r"(?:\w*url|\w+_key|channel|to|\w+_id|\w+_arn|phone_number)(?:_file)?")
_TRUE, _FALSE = ("true", "yes", "y", "on"), ("false", "no", "n", "off")
_SENTINEL_RULE = {
    "source_matchers": ['replay_sentinel="mutes"'],
    "target_matchers": ['replay_sentinel="muted"'],
}


class Rejected(Exception):
    """Alertmanager will not run with this configuration, or will not take these alerts."""


@dataclass(frozen=True, order=True)
class Notification:
    """One message about an alert. Alerts with equal notifications share that message."""

    destination: str
    route: int
    group: tuple[tuple[str, str], ...]
    repeat_minutes: float
    """How often it is sent again while the alert fires."""


@dataclass(frozen=True)
class Delivery:
    """What becomes of one alert. If it is `muted`, its notifications are not sent."""

    receivers: tuple[str, ...]
    notifications: tuple[Notification, ...]
    muted: bool

    @property
    def destinations(self) -> tuple[str, ...]:
        """Sorted, and once for each notification."""
        return tuple(notification.destination for notification in self.notifications)


@remembering(64)
def check(text: str) -> str:
    """amtool's complaint about a configuration, or "" if it has none."""
    files = {CONFIG: text}
    outcome = jail.run(
        ["amtool", "check-config", CONFIG], files=files, env=GO_SETTINGS, limits=_LIMITS
    )
    return complaint(outcome) if outcome.exit_code else ""


def load(text: str) -> dict[str, Any]:
    """A configuration that amtool accepts, as plain data. Raises `Rejected`."""
    if problem := check(text):
        raise Rejected(problem)
    try:
        return dict(plain_yaml.load(plain_yaml.documents(text)[0]))
    except Flaw as flaw:
        raise Rejected(f"{CONFIG}, line {flaw.line or 1}: {flaw}") from None


def all_routes(
    route: dict[str, Any], parent: dict[str, Any] = _DEFAULTS
) -> Iterator[dict[str, Any]]:
    """A route and all below it, depth first, with the settings that each inherits."""
    inherited = {key: parent[key] for key in ("receiver", *_DEFAULTS) if key in parent}
    route = inherited | {key: value for key, value in route.items() if value != ""}
    yield route
    for child in route.get("routes", []):
        yield from all_routes(child, route)


def destinations(config: dict[str, Any]) -> dict[str, list[str]]:
    """For each receiver, where it delivers: a webhook's URL, or another integration's address."""
    return {
        receiver["name"]: [
            _destination(kind, entry, config.get("global", {}))
            for kind, entries in receiver.items()
            if kind != "name"
            for entry in entries
        ]
        for receiver in config.get("receivers", [])
    }


def deliver(config: dict[str, Any], moments: Sequence[Sequence[Labels]]) -> list[list[Delivery]]:
    """What becomes of each alert. Only alerts of the same moment can mute each other."""
    alerts = [
        {**labels, "replay_moment": str(number), "replay_alert": str(position)}
        for number, moment in enumerate(moments)
        for position, labels in enumerate(moment)
    ]
    places, routes = destinations(config), list(all_routes(config["route"]))
    found = {}
    for alert in json.loads(_run(_inert(config), json.dumps(alerts))):
        labels, taken = alert["labels"], [int(entry["name"]) for entry in alert["receivers"]]
        sent = sorted(
            Notification(place, at, _group(routes[at], labels), _repeat_minutes(routes[at]))
            for at in taken
            for place in places[routes[at]["receiver"]]
        )
        receivers = tuple(routes[at]["receiver"] for at in taken)
        key = labels["replay_moment"], labels.get("replay_alert")
        found[key] = Delivery(receivers, tuple(sent), bool(alert["status"]["inhibitedBy"]))
    return [
        [found[str(number), str(position)] for position in range(len(moment))]
        for number, moment in enumerate(moments)
    ]


@lru_cache(maxsize=32)
def _run(config: str, alerts: str) -> bytes:
    driver = resources.files(__package__).joinpath("files/notify.py").read_text("utf-8")
    outcome = jail.run(
        ["python3", "-I", "-S", "notify.py"],
        files={CONFIG: config, "notify.py": driver},
        stdin=alerts.encode(),
        env=GO_SETTINGS,
        limits=_LIMITS,
    )
    if outcome.exit_code:
        raise Rejected(STOPPED if outcome.stopped else complaint(outcome))
    return outcome.stdout


def _inert(config: dict[str, Any]) -> str:
    """Only routes and inhibitions, so nothing is sent. A route's receiver is its number."""
    rules, numbers = [*config.get("inhibit_rules", []), _SENTINEL_RULE], count()
    reduced = {
        "route": _bare_route(config["route"], numbers),
        "inhibit_rules": [
            {**rule, "equal": [*rule.get("equal", []), "replay_moment"]} for rule in rules
        ],
        "receivers": [{"name": str(number)} for number in range(next(numbers))],
    }
    return json.dumps(reduced, ensure_ascii=False, sort_keys=True)


def _bare_route(route: dict[str, Any], numbers: Iterator[int]) -> dict[str, Any]:
    bare: dict[str, Any] = {
        key: route[key] for key in ("matchers", "match", "match_re") if key in route
    }
    bare["receiver"] = str(next(numbers))
    bare["continue"] = route.get("continue", "").lower() in _TRUE
    bare["routes"] = [_bare_route(child, numbers) for child in route.get("routes", [])]
    return bare


def _group(route: dict[str, Any], labels: Labels) -> tuple[tuple[str, str], ...]:
    names = labels if "..." in route["group_by"] else route["group_by"]
    own = (name for name in names if name in labels and not name.startswith(RESERVED_PREFIX))
    return tuple(sorted((name, labels[name]) for name in own))


def _repeat_minutes(route: dict[str, Any]) -> float:
    """Alertmanager looks at a group once in each `group_interval`."""
    tick = seconds(route["group_interval"])
    return math.ceil(seconds(route["repeat_interval"]) / tick) * tick / 60


def _destination(kind: str, entry: dict[str, Any], defaults: dict[str, Any]) -> str:
    http = entry.get("http_config", defaults.get("http_config", {}))
    detours = [key for key in _DETOURS if http.get(key) and str(http[key]).lower() not in _FALSE]
    detours += ["timeout"] * (0 < seconds(entry.get("timeout", "")) < 1)
    detours += ["max_alerts"] * (entry.get("max_alerts") == "1")
    if kind == "webhook_configs" and "url" in entry and not detours:
        return str(entry["url"])
    address = [f"{key}={entry[key]}" for key in sorted(entry) if _ADDRESS.fullmatch(key)]
    return f"{kind}({', '.join(address + detours)})"
