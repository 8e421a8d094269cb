"""Ask the real Alertmanager who is notified of alerts that fire together."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from importlib import resources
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

CONFIG = "alertmanager.yml"
RESERVED_PREFIX = "replay_"
"""Of the labels with which `deliver` tells alerts and moments apart."""

_LIMITS = jail.Limits(cpu_seconds=5, processes=64)
_HARMLESS_WEBHOOK_KEYS = {"url", "send_resolved", "max_alerts", "timeout"}
_SENTINEL_RULE = {
    "source_matchers": ['replay_sentinel="mutes"'],
    "target_matchers": ['replay_sentinel="muted"'],
}


class Rejected(Exception):
    """Alertmanager will not run with this configuration, or will not take these alerts."""


@dataclass(frozen=True)
class Delivery:
    """What becomes of one alert."""

    receivers: tuple[str, ...]
    destinations: tuple[str, ...]
    """Sorted, and once for each notification."""
    muted: bool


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
        return dict(plain_yaml.load(text))
    except Flaw as flaw:
        raise Rejected(f"{CONFIG}, line {flaw.line or 1}: {flaw}") from None


def all_routes(route: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A route and all below it."""
    yield route
    for child in route.get("routes", []):
        yield from all_routes(child)


def deliver(config: dict[str, Any], moments: Sequence[Sequence[Labels]]) -> list[list[Delivery]]:
    """What becomes of each alert. Only alerts of the same moment can mute each other."""
    alerts = [
        {**labels, "replay_moment": str(number), "replay_alert": str(position)}
        for number, moment in enumerate(moments)
        for position, labels in enumerate(moment)
    ]
    destinations = {entry["name"]: _destinations(entry) for entry in config.get("receivers", [])}
    found = {}
    for alert in json.loads(_run(_inert(config), json.dumps(alerts))):
        receivers = tuple(receiver["name"] for receiver in alert["receivers"])
        reached = sorted(place for name in receivers for place in destinations[name])
        key = alert["labels"]["replay_moment"], alert["labels"].get("replay_alert")
        found[key] = Delivery(receivers, tuple(reached), bool(alert["status"]["inhibitedBy"]))
    return [
        [found[str(number), str(position)] for position in range(len(moment))]
        for number, moment in enumerate(moments)
    ]


@lru_cache(maxsize=32)
def _run(config: str, alerts: str) -> bytes:
    driver = resources.files(__package__).joinpath("files/notify.py").read_text()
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
    """The routes and inhibitions alone. Its receivers are bare names, so nothing is ever sent."""
    rules = [*config.get("inhibit_rules", []), _SENTINEL_RULE]
    reduced = {
        "route": _bare_route(config["route"]),
        "inhibit_rules": [
            {**rule, "equal": [*rule.get("equal", []), "replay_moment"]} for rule in rules
        ],
        "receivers": [{"name": entry["name"]} for entry in config.get("receivers", [])],
    }
    return json.dumps(reduced, ensure_ascii=False, sort_keys=True)


def _bare_route(route: dict[str, Any]) -> dict[str, Any]:
    kept = ("receiver", "matchers", "match", "match_re")
    bare = {key: value for key, value in route.items() if key in kept}
    bare["continue"] = route.get("continue", "").lower() in ("true", "yes", "y", "on")
    bare["routes"] = [_bare_route(child) for child in route.get("routes", [])]
    return bare


def _destinations(receiver: dict[str, Any]) -> list[str]:
    places = []
    for kind, entries in receiver.items():
        for entry in entries if kind != "name" else ():
            is_plain = kind == "webhook_configs" and entry.keys() <= _HARMLESS_WEBHOOK_KEYS
            places.append(entry.get("url", "") if is_plain else f"({kind} with other settings)")
    return places
