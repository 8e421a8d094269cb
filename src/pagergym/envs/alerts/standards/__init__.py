"""The nine standard alerts that every service has, and those that only one has."""

from __future__ import annotations

from pagergym.envs.alerts.company import Company, Service
from pagergym.envs.alerts.standards.base import Standard
from pagergym.envs.alerts.standards.burn import FastBurn, LatencyBurn, SlowBurn
from pagergym.envs.alerts.standards.levels import JobFailures, LatencyHigh, PoolFull, QueueBacklog
from pagergym.envs.alerts.standards.own import ExportLate, WorkersStalled
from pagergym.envs.alerts.standards.targets import InstanceDown, Outage

__all__ = [
    "KINDS",
    "OWN_KINDS",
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

OWN_KINDS = (WorkersStalled, ExportLate)
KINDS = (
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
    own = [kind for kind in OWN_KINDS if kind.suffix == service.own_alert]
    return [kind(company, service) for kind in (*KINDS, *own)]
