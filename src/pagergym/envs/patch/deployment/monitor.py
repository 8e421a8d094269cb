"""One burst of traffic, and everything that is measured during it."""

from __future__ import annotations

import os
import random
import statistics
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pagergym.envs.patch import layout
from pagergym.envs.patch.family import Alert, PatchFamily
from pagergym.envs.patch.probe.client import Probe, Sale, Theft, Timing
from pagergym.envs.patch.probe.expectations import PROBLEMS, counted
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import Customer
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
    sales: list[Sale]
    thefts: list[Theft]

    @property
    def waits_ms(self) -> list[float]:
        """Of the requests that we did not hold up ourselves."""
        return [max(0, 1000 * t.seconds) for t in self.timings if t.seconds is not None]

    @property
    def overview(self) -> dict[str, float]:
        """The dashboard's figures."""
        waits = self.waits_ms or [0]
        failed = sum(not 0 < timing.status < 500 for timing in self.timings)
        return {
            "requests": len(self.timings),
            "error_percent": round(100 * failed / max(1, len(self.timings))),
            "latency_median_ms": round(statistics.median(waits)),
            "latency_max_ms": round(max(waits)),
            "cpu_ms": round(sum(self.cpu_ms.values())),
            "memory_mb": round(sum(self.memory_mb.values())),
            "db_connections": self.gauges.get("db_connections", 0),
            "queued_orders": self.gauges.get("queued_orders", 0),
        }

    def healthy(self, families: Sequence[PatchFamily]) -> bool:
        """Whether no alert fires, shown or not."""
        alerts = [*STANDING_ALERTS, *(alert for family in families for alert in family.alerts)]
        return not any(alert.firing(self.gauges) for alert in alerts)


def all_units(site: Site) -> dict[str, str]:
    """Each service's systemd unit."""
    others = {"postgresql": "postgresql", "redis": "redis-server", "nginx": "nginx"}
    return layout.units(site.plan) | others


def send_burst(
    site: Site, families: Sequence[PatchFamily], rng: random.Random, seconds: float
) -> Reading:
    """Each bug's traffic, up to the first that shows, and then an ordinary customer."""
    units, meter = all_units(site), site.host.cgroup.cpu_seconds
    before = {service: meter(f"{unit}.service") for service, unit in units.items()}
    gauges: dict[str, float] = {}
    with Probe(site, rng, seconds) as probe:
        visitor = _Visitor(probe)  # drawn first, since a bug's traffic draws until it shows
        try:
            for family in families:
                gauges |= family.burst(probe)
                if any(alert.firing(gauges) for alert in family.alerts):
                    break
        except PROBLEMS:
            gauges["failed_checks"] = 1
        gauges["failed_customers"] = visitor.count_failures()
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
        sales=probe.sales,
        thefts=probe.thefts,
    )


class _Visitor(Customer):
    """An ordinary customer whose requests the probe times."""

    def __init__(self, probe: Probe) -> None:
        super().__init__(probe.site, rng=probe.rng)
        self._probe = probe

    def attempt(self, path: str, body: object = None) -> Reply:
        return self._probe.ask(path, body, account=self.account)

    def count_failures(self) -> int:
        # In turn, so that a task's logs read the same each time. After a failure, all together.
        functions = ["catalog", "login", "transfers", "checkout"]
        while functions:
            if self.failures((functions.pop(0),)):
                pending = [self._probe.later(self.failures, (name,)) for name in functions]
                return 1 + sum(len(failed.result()) for failed in pending)
        return 0


def _private_mb(pid: int) -> float:
    try:
        _, resident, shared, *_ = Path(f"/proc/{pid}/statm").read_text().split()
    except (OSError, ValueError):  # it has just ended
        return 0
    return (int(resident) - int(shared)) * os.sysconf("SC_PAGE_SIZE") / 2**20
