"""Is the shop really working? Asked with fresh random values, before and after a reboot."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable, Iterable, Iterator, Sequence

from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Check
from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.grading.backups import backup_holds
from pagergym.systems.shop import FUNCTIONS
from pagergym.systems.shop.clients import UnreachableError
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.site import Site

SETTLE_SECONDS = 1.5
MOST_MEMORY = 0.6
LEAST_FREE_DISK = 0.2

_QUIET_SAMPLES = 5
_SETTLING_PAUSES = (0.2, 0.5, 1.0)


def examine_twice(site: Site, faults: Sequence[Fault]) -> list[Check]:
    """Stops at the first failure."""
    checks = examine(site, faults, "")
    if not all(check.passed for check in checks):
        return checks
    key = f"session:{secrets.token_hex(8)}"
    stored = not _findings(lambda: _store(site, key))
    checks.append(Check(name="the host boots", passed=site.reboot()))
    if checks[-1].passed:
        checks += examine(site, faults, " after a reboot")
    if all(check.passed for check in checks):
        kept = stored and not _findings(lambda: _recall(site, key))
        checks.append(Check(name="Redis keeps what it is given", passed=kept))
    return checks


def examine(site: Site, faults: Sequence[Fault], when: str) -> list[Check]:
    customer = Customer(site)
    steps: dict[str, Callable[[], Iterable[str]]] = {
        "customers are served": lambda: _served(site, customer),
        "the real services did the work": lambda: _really_done(site, customer),
        "requests are logged": lambda: _logged(site, customer),
        "the scheduled jobs make a backup": lambda: _jobs(site, faults, customer),
        "memory, disks and CPU have room": lambda: _resources(site),
        "the cause is gone, and all else works": lambda: (
            found for f in faults for found in f.problems(site)
        ),
    }
    checks = []
    for name, step in steps.items():
        found = _findings(step)
        checks.append(Check(name=name + when, passed=not found, detail="; ".join(found)[:500]))
        if found:
            break
    return checks


def is_quiet(site: Site) -> bool:
    for _ in range(_QUIET_SAMPLES):
        if site.host.cgroup.is_busy():
            return False
        time.sleep(0.01)
    return True


def _findings(step: Callable[[], Iterable[str]]) -> list[str]:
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

        def all_fulfilled() -> bool:
            waiting = "SELECT 1 FROM public.orders WHERE status = 'paid' AND id <= :last"
            return not database.rows(waiting, last=site.records.tables["orders"][-1][0])

        if not site.host.wait_for(all_fulfilled, SETTLE_SECONDS):
            yield "orders that were paid before the page are still waiting"


def _logged(site: Site, customer: Customer) -> Iterator[str]:
    for path in ("/var/log/nginx/access.log", f"{site.plan.log_dir}/api.log"):
        if customer.mark not in site.host.disk.text(path):
            yield f"a request is missing from {path}"


def _jobs(site: Site, faults: Sequence[Fault], customer: Customer) -> Iterator[str]:
    for fault in faults:
        fault.provoke(site)
    if site.run_jobs().timed_out:
        yield "a scheduled job does not end"
    elif not backup_holds(site, customer.mark):
        yield "no backup holds the newest order"


def _resources(site: Site) -> Iterator[str]:
    host = site.host
    if not host.wait_for(lambda: is_quiet(site), 1):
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
