"""One burst of traffic, and everything that is measured during it."""

from __future__ import annotations

import os
import random
import statistics
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pagergym.envs.patch import layout
from pagergym.envs.patch.family import Alert, PatchFamily
from pagergym.envs.patch.probe.client import Probe, Timing
from pagergym.envs.patch.probe.expectations import PROBLEMS, counted
from pagergym.systems.shop.site import Site

SERVICES = ("api", "payments", "worker", "postgresql", "redis", "nginx")
STANDING_ALERTS = (
    Alert("nginx", "failed_customers", 0, "ordinary customers' requests fail ({} this step)"),
    Alert("monitoring", "failed_checks", 0, "a synthetic check could not finish"),
)


@dataclass(frozen=True)
class Reading:
    """What one burst of traffic showed."""

    cpu_ms: dict[str, float]
    memory_mb: dict[str, float]
    timings: list[Timing]
    gauges: dict[str, float]

    @property
    def overview(self) -> dict[str, float]:
        """The dashboard's figures."""
        waits = [1000 * timing.seconds for timing in self.timings] or [0]
        failed = sum(not 0 < timing.status < 500 for timing in self.timings)
        return {
            "requests": len(self.timings),
            "error_percent": round(100 * failed / len(waits)),
            "latency_median_ms": round(statistics.median(waits)),
            "latency_max_ms": round(max(waits)),
            "cpu_ms": round(sum(self.cpu_ms.values())),
            "memory_mb": round(sum(self.memory_mb.values())),
            "db_connections": self.gauges.get("db_connections", 0),
            "queued_orders": self.gauges.get("queued_orders", 0),
        }

    def healthy(self, family: PatchFamily) -> bool:
        """Whether no alert fires, shown or not."""
        return not any(rule.firing(self.gauges) for rule in (*STANDING_ALERTS, *family.alerts))


def all_units(site: Site) -> dict[str, str]:
    """Each service's systemd unit."""
    others = {"postgresql": "postgresql", "redis": "redis-server", "nginx": "nginx"}
    return layout.units(site.plan) | others


def send_burst(site: Site, family: PatchFamily, rng: random.Random, seconds: float) -> Reading:
    """The traffic that brings out the bug, and then some ordinary customers."""
    units, meter = all_units(site), site.host.cgroup.cpu_seconds
    before = {service: meter(f"{unit}.service") for service, unit in units.items()}
    gauges: dict[str, float] = {}
    with Probe(site, rng, seconds) as probe:
        try:
            gauges |= family.burst(probe)
        except PROBLEMS:
            gauges["failed_checks"] = 1
        gauges["failed_customers"] = _ordinary_customers(probe)
        with suppress(*PROBLEMS):
            gauges["db_connections"] = probe.connections()
        with suppress(*PROBLEMS):
            gauges["queued_orders"] = counted(site.redis("LLEN", site.plan.queue))
    # Let the services write their last log lines before the host is frozen.
    site.host.wait_for(lambda: not site.host.cgroup.is_busy(), 0.05)
    return Reading(
        # A restart sets a service's meter back to zero.
        cpu_ms={s: max(0, 1000 * (meter(f"{u}.service") - before[s])) for s, u in units.items()},
        memory_mb={s: sum(map(_private_mb, site.unit_pids(u))) for s, u in units.items()},
        timings=probe.timings,
        gauges=gauges,
    )


def _ordinary_customers(probe: Probe) -> int:
    """Return how many were not served."""
    records, rng = probe.site.records, probe.rng
    visitor, sender, buyer = rng.sample(list(records.passwords)[3:], 3)
    sku = rng.choice(records.tables["products"][1:])[0]
    login = {"email": records.email(visitor), "password": records.passwords[visitor]}
    basket = {"items": [{"sku": sku, "quantity": 1}]}
    requests = [
        partial(probe.ask, "/api/products"),
        partial(probe.ask, f"/api/products/{sku}"),
        partial(probe.ask, "/api/login", login),
        partial(probe.transfer, sender, visitor, rng.randint(1, 500)),
        partial(probe.ask, "/api/orders", basket, account=buyer),
    ]
    # In turn, so that a task's logs read the same each time. After a failure, all wait together.
    while requests:
        if not requests.pop(0)().ok:
            pending = [probe.later(request) for request in requests]
            return 1 + sum(not request.result().ok for request in pending)
    return 0


def _private_mb(pid: int) -> float:
    try:
        _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
    except (OSError, ValueError):  # it has just ended
        return 0
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE") / 2**20
