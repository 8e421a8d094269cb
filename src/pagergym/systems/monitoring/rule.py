"""One Prometheus rule."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any

Pairs = tuple[tuple[str, str], ...]

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}


@dataclass(frozen=True, order=True)
class Rule:
    """A recording rule or an alert. `hold` is its `for`."""

    is_alert: bool
    name: str
    expr: str
    labels: Pairs = ()
    annotations: Pairs = ()
    hold: str = ""
    keep_firing: str = ""

    def labelled(self, **labels: str) -> Rule:
        return replace(self, labels=tuple((dict(self.labels) | labels).items()))

    def written(self) -> dict[str, Any]:
        """The rule as it stands in a rule file."""
        fields = {
            "alert" if self.is_alert else "record": self.name,
            "expr": self.expr,
            "for": self.hold,
            "keep_firing_for": self.keep_firing,
            "labels": dict(self.labels),
            "annotations": dict(self.annotations),
        }
        return {key: value for key, value in fields.items() if value}


def duration(minutes: int) -> str:
    """Minutes as Prometheus writes them."""
    return f"{minutes // 60}h" if minutes % 60 == 0 else f"{minutes}m"


def seconds(duration: str) -> float:
    """A duration that Prometheus or Alertmanager has accepted, such as `1h30m`."""
    parts = re.findall(r"(\d{1,20})(ms|[smhdwy])", duration)
    return sum(int(number) * _SECONDS[unit] for number, unit in parts)
