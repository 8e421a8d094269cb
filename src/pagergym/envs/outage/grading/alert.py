"""Replay a shift's alert through promtool, on healthy hours and on a fresh recurrence."""

from __future__ import annotations

from collections.abc import Mapping

import yaml

from pagergym.core.errors import ToolError
from pagergym.core.messages import Check
from pagergym.systems.company.metrics import name_and_labels
from pagergym.systems.company.timeline import HISTORY
from pagergym.systems.monitoring import Prometheus, Recording, RulesError, Series

Samples = Mapping[str, Mapping[int, float]]
"""By series, and then by minute."""

ALERT_MINUTES = 12

_WARM_UP = 15
# A healthy window of the same length is replayed too, so that no rule passes by the clock alone.
_BEFORE_A_RECURRENCE = 60


def refuse_slips(rules: str) -> None:
    """Raise `ToolError` for a file that could not be replayed, while it can still be mended."""
    if not rules.strip():
        return
    prometheus = Prometheus()
    try:
        prometheus.firing(rules, Recording([], 1))
    except RulesError as error:
        raise ToolError(f"alert must be a rule file that promtool accepts: {error}") from None
    alerts = sum(rule.is_alert for rule in prometheus.load({"rules/alerts.yml": rules}).rules)
    if alerts != 1:
        raise ToolError(f"alert must hold exactly one alerting rule, and it holds {alerts}.")


def check_alert(rules: str, own: Samples, onset: int, recurrence: Samples) -> Check:
    """`own` is healthy up to `onset`, and `recurrence` up to minute 0."""
    try:
        early = _firing(rules, own, range(HISTORY, onset))
        window = range(-_BEFORE_A_RECURRENCE, ALERT_MINUTES + 1)
        early += _firing(rules, own, range(onset - len(window), onset))
        again = _firing(rules, recurrence, window)
    except RulesError as error:
        return Check(name="the alert works", passed=False, detail=str(error))
    if early or any(minute < 0 for minute in again):
        return Check(name="the alert works", passed=False, detail="it fires when all is well")
    detail = f"it fires after {again[0]} minutes" if again else "it misses a recurrence"
    return Check(name="the alert works", passed=bool(again), detail=detail)


def rule_file(expression: str) -> str:
    """A file with one alert."""
    rule = {"alert": "CustomersAreHarmed", "expr": expression, "labels": {"severity": "page"}}
    return yaml.safe_dump({"groups": [{"name": "on-call", "rules": [rule]}]})


def _firing(rules: str, samples: Samples, minutes: range) -> list[int]:
    series = [
        Series.of(*name_and_labels(name), (values.get(minute) for minute in minutes))
        for name, values in samples.items()
    ]
    fired = Prometheus().firing(rules, Recording(series, len(minutes)))
    return [minutes[at] for _, at in fired if at >= _WARM_UP]
