"""Slips of form that would cost the reward, which `run_checks` reports from the files alone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from pagergym.envs.alerts.standards import Standard
from pagergym.systems.monitoring import alertmanager
from pagergym.systems.monitoring.rulebook import Rulebook


def in_alerts(book: Rulebook, standards: Sequence[Standard]) -> Iterator[str]:
    """Alerts with a name or with annotations that the conventions do not allow."""
    listed = {standard.name: standard for standard in standards}
    for rule in (rule for rule in book.rules if rule.is_alert):
        if rule.name not in listed:
            yield f"No service should have an alert {rule.name[:80]!r}, so it must never fire."
            continue
        notes, runbook = dict(rule.annotations), listed[rule.name].company.runbook(rule.name)
        written = notes.get("runbook", "").strip()
        if not notes.get("summary") or (written != runbook and "{{" not in written):
            yield f"{rule.name} needs the annotations `summary` and `runbook: {runbook}`."


def in_receivers(config: dict[str, Any]) -> Iterator[str]:
    """Receivers that are in use, and that may not deliver to a team's webhook."""
    places = alertmanager.destinations(config)
    for name in sorted({route["receiver"] for route in alertmanager.all_routes(config["route"])}):
        for place in places[name]:
            if "://" not in place.partition("(")[0]:
                yield (
                    f"The receiver {name[:80]!r} has {place[:200]}. Only a webhook's own `url` "
                    "counts as reaching a team: with no `proxy_url` or OAuth server, a timeout of "
                    "1s or more, and room for more than one alert in a message."
                )
