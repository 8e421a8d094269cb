"""The nine standard alerts that every service has."""

from __future__ import annotations

from pagergym.envs.alerts.company import Company, Service
from pagergym.envs.alerts.standards.base import Standard
from pagergym.envs.alerts.standards.burn import FastBurn, LatencyBurn, SlowBurn
from pagergym.envs.alerts.standards.levels import JobFailures, LatencyHigh, PoolFull, QueueBacklog
from pagergym.envs.alerts.standards.targets import InstanceDown, Outage

__all__ = [
    "FastBurn",
    "InstanceDown",
    "JobFailures",
    "LatencyBurn",
    "LatencyHigh",
    "Outage",
    "PoolFull",
    "QueueBacklog",
    "SlowBurn",
    "Standard",
    "standards_of",
]

_KINDS = (
    Outage,
    InstanceDown,
    FastBurn,
    SlowBurn,
    LatencyBurn,
    LatencyHigh,
    QueueBacklog,
    PoolFull,
    JobFailures,
)


def standards_of(company: Company, service: Service) -> list[Standard]:
    """The alerts that a service must have."""
    return [kind(company, service) for kind in _KINDS]
