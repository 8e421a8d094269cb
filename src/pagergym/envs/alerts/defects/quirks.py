"""Ways in which an exporter departs from the conventions. Only the data shows them."""

from __future__ import annotations

from dataclasses import dataclass, replace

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
"""An alert, its symptom, and the phase that shows it."""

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
    lookalikes: tuple[Sign, ...] = ()
    """Mistaken complaints that its signs resemble.

    A quirk that has them is *masked*: it changes no name or label, and the series that the rule
    reads agree with the rule. Only another series shows that the complaint is true.
    """


_RETRIES = Quirk(
    "retries",
    _ERRORS,
    ((FastBurn, "noise", "retried"), (SlowBurn, "noise", "retried")),
    lookalikes=((FastBurn, "noise", "outage"), (SlowBurn, "noise", "outage")),
)
_UNTIMED = Quirk(
    "untimed",
    _LATENCY,
    ((LatencyBurn, "missed", "timeouts"), (LatencyHigh, "missed", "timeouts")),
    lookalikes=(
        (LatencyBurn, "missed", "brief-timeouts"),
        (LatencyHigh, "missed", "brief-timeouts"),
    ),
)
_STALE_SIZE = Quirk(
    "size",
    (PoolFull,),
    ((PoolFull, "missed", "outage"),),
    lookalikes=((PoolFull, "missed", "just-under"), (PoolFull, "missed", "spikes")),
)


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
    "counted-retries": _RETRIES,
    "half-counted-retries": _RETRIES,
    "untimed-requests": _UNTIMED,
    "half-untimed-requests": replace(_UNTIMED, signs=((LatencyBurn, "missed", "timeouts"),)),
    "stale-pool-size": _STALE_SIZE,
    "half-stale-pool-size": _STALE_SIZE,
    "counted-scheduled": Quirk(
        "scheduled",
        (QueueBacklog,),
        ((QueueBacklog, "noise", "batch"),),
        fleeting=True,
        lookalikes=((QueueBacklog, "noise", "batch-and-backlog"),),
    ),
    "by-route": Quirk("routes", _ERRORS + _LATENCY),
    "by-database": Quirk("databases", (PoolFull,)),
}
