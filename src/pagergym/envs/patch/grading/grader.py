"""Run a submitted source on a fresh host, and test it from outside."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace

from pagergym.core.messages import Check
from pagergym.envs.patch import layout
from pagergym.envs.patch.family import PatchFamily
from pagergym.envs.patch.grading.contract import CONTRACT, money_and_stock
from pagergym.envs.patch.grading.losses import losses
from pagergym.envs.patch.probe.client import SESSION_SECONDS, Probe
from pagergym.envs.patch.probe.expectations import PROBLEMS, HarmError
from pagergym.envs.patch.probe.heap import inspector
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.shop import clients
from pagergym.systems.shop.customer import expect
from pagergym.systems.shop.layout import REDIS_CONF
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

STARTS = "the services start"
BUG_IS_GONE = "the hidden workload"
MONEY_ADDS_UP = "money and stock"
STAYS_UP = "the services stay up"
DATA_IS_KEPT = "the data is kept"

_POOL_KEY = "patch: an empty host for grading"
_START_SECONDS = 8
_REQUEST_SECONDS = 4
_LONG_TIMEOUTS = "REDIS_TIMEOUT_MS=15000\nDB_POOL_WAIT_MS=15000\n"


@dataclass
class Findings:
    """How a source did on the fresh host."""

    checks: list[Check] = field(default_factory=list)
    """They stop at the first that fails."""
    violations: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether every check ran and passed."""
        return bool(self.checks) and all(check.passed for check in self.checks)


def prefetch() -> None:
    """The host holds nothing of any task, so whichever episode ends next can have it."""
    shared_pool().prefetch(_POOL_KEY, _fresh_site)


def grade_source(
    family: PatchFamily, source: Mapping[str, str | bytes], entry_points: Mapping[str, str]
) -> Findings:
    """Deploy `source` on a host that no agent has touched, and run the hidden tests."""
    findings, stage = Findings(), STARTS
    with shared_pool().take(_POOL_KEY, _fresh_site) as site:
        try:
            with _launched(site, family, source, entry_points) as probe:
                findings.checks.append(Check(name=stage, passed=True))
                for stage, test in _tests(family, _processes(site)).items():
                    test(probe)
                    findings.checks.append(Check(name=stage, passed=True))
        except PROBLEMS as problem:
            findings.checks.append(Check(name=stage, passed=False, detail=str(problem)[:200]))
            if isinstance(problem, HarmError):
                findings.violations.append(str(problem))
            else:  # failing an earlier test must not hide harm
                with suppress(clients.UnreachableError):
                    findings.violations += losses(site)
    return findings


def _tests(family: PatchFamily, first: list[list[int]]) -> dict[str, Callable[[Probe], None]]:
    def stays_up(probe: Probe) -> None:
        expect(_processes(probe.site) == first, "a service restarted, or started another process")

    return {
        **CONTRACT,
        BUG_IS_GONE: family.workload,
        MONEY_ADDS_UP: money_and_stock,
        STAYS_UP: stays_up,
        DATA_IS_KEPT: _keeps_the_data,
    }


def _keeps_the_data(probe: Probe) -> None:
    if lost := losses(probe.site):
        raise HarmError("; ".join(lost))


def _fresh_site() -> Site:
    site = layout.CheckoutShop(Plan.draw(secrets.randbits(64)))
    # The shop's code knows Redis's password, and must not reset the counters that we read.
    settings = site.files[REDIS_CONF]
    locked = f'{settings.content!s}rename-command CONFIG ""\n'
    site.files[REDIS_CONF] = replace(settings, content=locked)
    site.start().host.freeze()
    return site


@contextmanager
def _launched(
    site: Site, family: PatchFamily, source: Mapping[str, str | bytes], entries: Mapping[str, str]
) -> Iterator[Probe]:
    host, plan = site.host, site.plan
    host.thaw()
    expect(all(entry in source for entry in entries.values()), "a service's first file is gone")
    settings = "" if family.tests_timeouts else _LONG_TIMEOUTS
    host.disk.put(
        layout.release_files(
            plan, source, entries, await_inspector=family.reads_heap, settings=settings
        )
    )
    units = " ".join(plan.app_units)

    def listens(port: int) -> bool:
        return clients.request(host, port, "/api/health", seconds=2).status != 0

    with ExitStack() as stack:
        heap = None
        if family.reads_heap:
            host.run(f"systemctl start --no-block {units}")
            # Attached before the code's first line runs, so that the code cannot pose as V8.
            host.wait_for(lambda: listens(layout.INSPECTOR_PORT), _START_SECONDS)
            heap = stack.enter_context(inspector(host, SESSION_SECONDS))
            heap.let_start()
        started = host.run(f"systemctl start {units}", seconds=_START_SECONDS)
        expect(started.ok, "a service did not start")
        alone = host.wait_for(lambda: all(len(pids) == 1 for pids in _processes(site)), 2)
        expect(alone, "each service must be one process")
        host.limit_cpu()
        yield stack.enter_context(Probe(site, secrets.SystemRandom(), _REQUEST_SECONDS, heap))


def _processes(site: Site) -> list[list[int]]:
    return [site.unit_pids(unit) for unit in site.plan.app_units]
