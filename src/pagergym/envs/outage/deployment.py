"""A task's company, with its faults in place."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from typing import Any

from pagergym.envs.outage.fault import Fault
from pagergym.envs.outage.task import OutageTask
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.clients import UnreachableError
from pagergym.systems.company.company import CommandError, Company
from pagergym.systems.company.repository import EditError
from pagergym.systems.company.timeline import BOOT, DAY
from pagergym.systems.deployment import ready

_ROUTINE = (
    ("infrastructure", "renewed the office VPN's certificate"),
    ("infrastructure", "moved last month's logs to cold storage"),
    ("security", "ran the weekly scan of open ports; nothing new"),
    ("support", "changed the wording of the contact form"),
    ("development", "rebuilt the staging environment"),
    ("infrastructure", "raised the retention of metrics to 30 days"),
    ("security", "removed a leaver's access to the helpdesk"),
)


class Outage:
    """Building one has no effects."""

    def __init__(self, task: OutageTask) -> None:
        needs = {need for cause in task.causes for need in cause.fault.needs}
        company = task.causes[0].fault.application(task.seed, task.conditions, needs)
        self.company: Company = company
        self.faults: list[Fault[Any]] = [
            cause.fault(company, company.rng(cause.fault.__name__), cause.twin, cause.onset)
            for cause in task.causes
        ]
        for fault in self.faults:
            fault.install()
            company.at(fault.onset, partial(self._strike, fault, task.tier))
        if task.tier != "easy":
            self._add_everyday_changes()

    def start(self) -> Outage:
        """Run it up to the page, and freeze it."""
        ready(lambda: self.company)
        return self

    def close(self) -> None:
        self.company.close()

    def _strike(self, fault: Fault[Any], tier: str) -> None:
        # A late cause finds the fleet as the agent has left it, and may find nothing to break.
        agents_doing = (CommandError, EditError, UnreachableError) if fault.onset > 0 else ()
        with suppress(*agents_doing):
            fault.strike()
        if tier != "easy":
            team, hunch = fault.advice
            self.company.colleagues[team].knows.append(hunch)

    def _add_everyday_changes(self) -> None:
        company = self.company
        rng = company.rng("everyday changes")
        onset = rng.choice([fault.onset for fault in self.faults if fault.onset <= 0])
        commits = rng.sample(list(company.harmless_commits), len(company.harmless_commits))
        for message, edit in commits[2:]:
            minute = rng.choice((rng.randint(-60, BOOT - 1), -rng.randint(DAY, 20 * DAY)))
            company.commit("development", message, edit, minute=minute)
        for message, edit in commits[:2]:
            company.at(onset, partial(company.commit, "development", message, edit))
        for team, text in rng.sample(_ROUTINE, 4):
            company.at(rng.randint(BOOT, 10), partial(company.log, team, text))


def prefetch(task: OutageTask, copies: int) -> None:
    """Get `copies` ready in the background."""
    shared_pool().prefetch(task, lambda: Outage(task).start(), copies)


def take(task: OutageTask) -> Outage:
    """One that is frozen at the page. The caller closes it."""
    return shared_pool().take(task, lambda: Outage(task).start())
