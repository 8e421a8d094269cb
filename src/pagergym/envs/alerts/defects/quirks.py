"""Ways in which an exporter departs from the conventions. Only the data shows them."""

from __future__ import annotations

from dataclasses import dataclass

from pagergym.envs.alerts.standards import (
    FastBurn,
    InstanceDown,
    JobFailures,
    LatencyBurn,
    LatencyHigh,
    PoolFull,
    QueueBacklog,
    SlowBurn,
    Standard,
)

Sign = tuple[type[Standard], str, str]
"""An alert, its symptom, and the scene that shows it."""

_ERRORS = (FastBurn, SlowBurn)
_LATENCY = (LatencyBurn, LatencyHigh)


@dataclass(frozen=True)
class Quirk:
    """`company.exporters` has its series, and each standard alert knows how to read them."""

    cause: str
    """Quirks with one cause are one ticket, however many services have them."""
    alerts: tuple[type[Standard], ...]
    """Those that read the series which it changes."""
    signs: tuple[Sign, ...] = ()
    """What people see if the rules ignore it. Without any, the usual rules are right."""
    undone: Sign | None = None
    """What people see if the rules allow for it, and it has been rolled back."""
    fleeting: bool = False
    """It does not show while the service is calm, so only its own ticket's data has it."""


QUIRKS = {
    "renamed-status": Quirk(
        "status",
        _ERRORS,
        ((FastBurn, "missed", "outage"), (SlowBurn, "missed", "outage")),
        undone=(FastBurn, "missed", "outage"),
    ),
    "half-renamed-status": Quirk("status", _ERRORS, ((FastBurn, "missed", "outage"),)),
    "lazy-errors": Quirk("lazy", _ERRORS, ((FastBurn, "gap", "error-free"),), fleeting=True),
    "milliseconds": Quirk(
        "units",
        _LATENCY,
        ((LatencyBurn, "missed", "outage"), (LatencyHigh, "noise", "calm")),
        undone=(LatencyHigh, "missed", "outage"),
    ),
    "half-milliseconds": Quirk("units", _LATENCY, ((LatencyBurn, "noise", "calm"),)),
    "health-checks": Quirk(
        "probes",
        _ERRORS + _LATENCY,
        ((FastBurn, "noise", "quiet-hours"), (LatencyHigh, "noise", "quiet-hours")),
    ),
    "scraped-twice": Quirk(
        "twice",
        (*_ERRORS, *_LATENCY, InstanceDown, JobFailures),
        ((JobFailures, "noise", "just-under"), (LatencyBurn, "noise", "quiet-hours")),
    ),
    "own-shard": Quirk(
        "shards",
        (QueueBacklog,),
        ((QueueBacklog, "missed", "just-over"),),
        undone=(QueueBacklog, "noise", "just-under"),
    ),
    "all-shards": Quirk("shards", (QueueBacklog,), ((QueueBacklog, "missed", "just-over"),)),
    "queue-gaps": Quirk("gaps", (QueueBacklog,), ((QueueBacklog, "missed", "outage"),)),
    "queue-overflow": Quirk(
        "overflow", (QueueBacklog,), ((QueueBacklog, "noise", "just-under"),), fleeting=True
    ),
    "idle-connections": Quirk(
        "idle",
        (PoolFull,),
        ((PoolFull, "noise", "just-under"),),
        undone=(PoolFull, "missed", "just-over"),
    ),
    "renamed-failures": Quirk(
        "failures",
        (JobFailures,),
        ((JobFailures, "missed", "just-over"),),
        undone=(JobFailures, "missed", "just-over"),
    ),
    "half-renamed-failures": Quirk(
        "failures", (JobFailures,), ((JobFailures, "missed", "just-over"),)
    ),
    "by-route": Quirk("routes", _ERRORS + _LATENCY),
    "by-database": Quirk("databases", (PoolFull,)),
}
