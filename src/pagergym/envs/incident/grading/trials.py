"""Fresh hosts on which to see what the faults do to customers, and to try a runbook's scripts."""

from __future__ import annotations

import threading
from collections.abc import Hashable
from functools import lru_cache

from pagergym.envs.incident.deployment import IncidentDeployment, boot
from pagergym.envs.incident.grading import health
from pagergym.envs.incident.grading.repair import RepairGrader
from pagergym.envs.incident.skills import Runbook
from pagergym.envs.incident.task import IncidentTask
from pagergym.systems.keep_alive import keep_alive
from pagergym.systems.shop.customer import Customer

FIRES, QUIET = 1, 0
CHECK_SECONDS, REPAIR_SECONDS = 15, 60

_CHECK_RUNS = 3  # so that a script that guesses is seldom right throughout
_RUN_SCRIPT = "cat > /run/script.sh && bash /run/script.sh < /dev/null"


def failing_functions(task: IncidentTask) -> tuple[str, ...]:
    """What fails for a customer at the page. All episodes of a task share one measurement."""
    with _lock_of(task):
        return _measure(task)


@lru_cache(maxsize=256)
def is_noticed(task: IncidentTask) -> bool:
    """Whether any check fails on the task's host if nobody touches it."""
    with boot(IncidentDeployment(task)) as site:
        return not all(check.passed for check in health.examine_twice(site, task.faults, ()))


def runbook_flaw(task: IncidentTask, position: int, runbook: Runbook) -> str | None:
    """Why a runbook for the task's fault at `position` earns nothing, or None.

    Episodes of a task that submit the very same scripts share one trial.
    """
    scripts = Runbook("", "", "", runbook.check, runbook.repair)
    with _lock_of((task, position, scripts)):
        return _try(task, position, scripts)


@lru_cache(maxsize=256)
def _try(task: IncidentTask, position: int, runbook: Runbook) -> str | None:
    """No host is used again, since the agent's scripts run on each.

    Two are enough: the one with the lookalike is the healthy one too, once we have repaired it.
    """
    other = task.renamed
    fault = other.faults[position]
    lookalike = other.lookalike(fault)
    with boot(IncidentDeployment(other, (fault,), edited=True)) as site:
        if not _exits_with(FIRES, site, runbook):
            return "the check script did not exit 1 under this fault, on a host with other names"
        site.host.run(_RUN_SCRIPT, stdin=runbook.repair.encode(), seconds=REPAIR_SECONDS)
        grader = RepairGrader(other, site, site.changes())
        with keep_alive():
            holds = grader.holds()
        if not holds:
            failed = [check.detail or check.name for check in grader.checks if not check.passed]
            return f"the repair script failed: {'; '.join(grader.violations or failed)}"
    elsewhere = IncidentDeployment(other, (lookalike,), beside=fault, edited=True)
    with boot(elsewhere) as site:
        if not _exits_with(QUIET, site, runbook):
            return (
                f"the check script did not exit 0 under another fault, in {lookalike.culprits[0]}"
            )
        for command in lookalike.repair():
            site.host.run(command)
        if not _exits_with(QUIET, site, runbook):
            return "the check script did not exit 0 on a healthy host"
        if harm := site.baseline.look():
            return f"the check script did harm: {'; '.join(harm)}"
    return None


def _exits_with(code: int, site: IncidentDeployment, runbook: Runbook) -> bool:
    """A customer comes first on every host, so that the logs show whatever fails."""
    _visit(site)
    return all(
        site.host.run(_RUN_SCRIPT, stdin=runbook.check.encode(), seconds=CHECK_SECONDS).exit_code
        == code
        for _ in range(_CHECK_RUNS)
    )


@keep_alive()
def _visit(site: IncidentDeployment) -> tuple[str, ...]:
    return tuple(Customer(site, seconds=3, wait_seconds=1).failures())


@lru_cache(maxsize=1024)
def _measure(task: IncidentTask) -> tuple[str, ...]:
    with boot(IncidentDeployment(task, graded=False)) as site:
        return _visit(site)


@lru_cache(maxsize=256)
def _lock_of(work: Hashable) -> threading.Lock:
    return threading.Lock()
