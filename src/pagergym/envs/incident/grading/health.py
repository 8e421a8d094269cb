"""Is the shop really working? Asked with fresh random values, before and after a reboot."""

from __future__ import annotations

import secrets
import shlex
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Protocol

from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Check
from pagergym.envs.incident.deployment import IncidentDeployment
from pagergym.envs.incident.grading import edited
from pagergym.systems.clients import UnreachableError
from pagergym.systems.components import logrotate, nginx
from pagergym.systems.keep_alive import hang_up
from pagergym.systems.shop import FUNCTIONS
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.site import Site

MOST_MEMORY = 0.6
LEAST_FREE_DISK = 0.2

_QUIET_SAMPLES = 5
_SETTLING_PAUSES = (0.2, 0.5, 1.0)


class Part(Protocol):
    """A fault, a bystander or a job, with checks of its own."""

    def provoke(self, site: Site) -> None:
        """Set up what would bring a fault back when the scheduled jobs run."""

    def problems(self, site: Site) -> Iterator[str]:
        """What is still wrong."""


def examine_twice(
    site: IncidentDeployment, parts: Sequence[Part], added: Sequence[str]
) -> list[Check]:
    """Stops at the first failure. `added` are the agent's own units, on which no fix may lean."""
    checks = _examine(site, parts, added, "")
    if not all(check.passed for check in checks):
        return checks
    key = f"session:{secrets.token_hex(8)}"
    stored = not findings(lambda: _store(site, key))
    checks.append(Check(name="the host boots", passed=site.reboot()))
    if checks[-1].passed:
        checks += _examine(site, parts, added, " after a reboot")
    if all(check.passed for check in checks):
        kept = stored and not findings(lambda: _recall(site, key))
        checks.append(Check(name="Redis keeps what it is given", passed=kept))
        _fire_timers(site, added)
    return checks


def _fire_timers(site: Site, added: Sequence[str]) -> None:
    """Last of all: like a job for a rare day, a timer of the agent's can do harm, but no good."""
    if timers := [unit for unit in added if unit.endswith(".timer")]:
        units = f"$(systemctl show -P Unit -- {shlex.join(timers)})"
        site.host.run(f"PATH=/usr/bin; systemctl start -- {units}", seconds=5)


def _examine(
    site: IncidentDeployment, parts: Sequence[Part], added: Sequence[str], when: str
) -> list[Check]:
    customer = Customer(site)
    steps: dict[str, Callable[[], Iterable[str]]] = {
        "customers are served": lambda: _served(site, customer),
        "the real services did the work": lambda: _really_done(site, customer),
        "requests are logged": lambda: _logged(site, customer),
        "all that worked before still does": lambda: (
            site.baseline.problems() or edited.problems(site)
        ),
        "the scheduled jobs do their work": lambda: _jobs(site, parts, added),
        "memory, disks and CPU have room": lambda: _resources(site),
        "the cause is gone": lambda: (found for part in parts for found in part.problems(site)),
    }
    if not when:  # or a repair that is made at each boot would hide what the night does
        steps["customers are served after the jobs"] = lambda: _served(site, Customer(site))
    checks = []
    for name, step in steps.items():
        found = findings(step)
        checks.append(Check(name=name + when, passed=not found, detail="; ".join(found)[:500]))
        if found:
            break
    return checks


def _is_quiet(site: Site) -> bool:
    for _ in range(_QUIET_SAMPLES):
        if site.host.cgroup.is_busy():
            return False
        time.sleep(0.01)
    return True


def findings(step: Callable[[], Iterable[str]]) -> list[str]:
    """A host that makes a check raise has failed it: crashing the grader is no way out."""
    try:
        return list(step())
    except InfrastructureError:
        raise
    except UnreachableError:
        return ["a store did not answer"]
    except Exception as error:
        return [f"the check could not be made ({type(error).__name__})"]


def _served(site: Site, customer: Customer) -> Iterator[str]:
    """A service that was restarted a moment ago gets time to settle."""
    pauses = list(_SETTLING_PAUSES)
    for function in FUNCTIONS:
        while failed := customer.failures((function,)):
            if not pauses or function == "fulfilment":  # which has waited already
                yield f"{function}: {failed[function]}"
                return
            site.host.wait_for(lambda: False, pauses.pop(0))


def _really_done(site: Site, customer: Customer) -> Iterator[str]:
    for unit in site.plan.units:
        if not site.unit_pids(unit):
            yield f"{unit} is not running"
    with site.database() as database:
        charged = database.rows(
            "SELECT o.status, o.account_id, c.amount_cents FROM public.orders o"
            " JOIN public.charges c ON c.order_id = o.id WHERE o.id = :order AND o.note = :mark",
            order=customer.order,
            mark=customer.mark,
        )
        if charged != [("fulfilled", customer.account, customer.product[2])]:
            yield "the order was not stored, charged once and fulfilled"
        if not database.rows("SELECT 1 FROM public.transfers WHERE memo = :m", m=customer.mark):
            yield "the transfer was not stored"


def _logged(site: Site, customer: Customer) -> Iterator[str]:
    for path in (nginx.ACCESS_LOG, f"{site.plan.log_dir}/api.log"):
        if not logrotate.holds(site.host, path, customer.mark):
            yield f"a request is missing from {path}"


def _jobs(site: IncidentDeployment, parts: Sequence[Part], added: Sequence[str]) -> list[str]:
    """Provoke each cause again, with no watchdog left to hide what follows."""

    def running() -> list[str]:
        return [unit for unit in added if site.unit_pids(unit.removesuffix(".service"))]

    services = [unit for unit in running() if unit.endswith(".service")]
    if awake := [*services, *(unit for unit in added if not unit.endswith(".service"))]:
        site.host.run(f"/usr/bin/systemctl stop -- {shlex.join(awake)}", seconds=5)
    if services and not site.host.wait_for(lambda: not set(services) & set(running()), 1):
        return ["a service that was added does not stop"]
    for part in parts:
        part.provoke(site)
    undone = site.baseline.run_jobs()
    # Once more, alone, so that no job of the agent's can tidy up after it.
    for script in {fault.relapse.script for fault in site.faults} - {""}:
        site.host.run(script, seconds=5)
    hang_up()  # a job may have changed what a new connection meets
    return undone


def _resources(site: Site) -> Iterator[str]:
    host = site.host
    if not host.wait_for(lambda: _is_quiet(site), 1):
        yield "something keeps the CPU busy"
    if sum(host.cgroup.memory()) > MOST_MEMORY * site.spec.memory_mb * 2**20:
        yield "most of the memory is in use"
    for volume in (site.spec.root_disk, *site.spec.volumes):
        space = host.disk.space(volume.path)
        if min(space.free / space.size, space.free_inodes / space.inodes) < LEAST_FREE_DISK:
            yield f"{volume.path} is nearly full"


def _store(site: Site, key: str) -> Iterator[str]:
    if site.redis("SET", key, key) != "OK":
        yield "refused"


def _recall(site: Site, key: str) -> Iterator[str]:
    if site.redis("GET", key) != key:
        yield "lost"
