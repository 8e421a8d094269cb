"""After `submit`, the fleet runs on by itself through all that a lasting fix must survive."""

from __future__ import annotations

from collections import Counter
from contextlib import suppress

from pagergym.core.messages import Check
from pagergym.envs.outage.deployment import Outage
from pagergym.systems.clients import UnreachableError
from pagergym.systems.company.company import CommandError, Company

PEAK_MINUTES = 5
HOST_LOSS_MINUTES = 2
MOST_QUIET_MINUTES = 4

_MARK = "release-id"


def run_unattended(outage: Outage) -> list[Check]:
    """A configuration run, a peak with the trigger again, a lost host, and quiet to finish in."""
    company = outage.company
    start = company.minute
    configured = _configuration_run(company)
    company.peak = True
    company.stress()
    for fault in outage.faults:
        with suppress(CommandError, UnreachableError):  # the other checks show what is broken
            fault.provoke()
    for _ in range(PEAK_MINUTES):
        company.advance()

    company.peak = False
    company.calm()
    spare = company.hosts[company.spare]
    spare.halt()
    for _ in range(HOST_LOSS_MINUTES):
        company.advance()
    company.reboot(spare)

    company.open = False
    for _ in range(MOST_QUIET_MINUTES):
        company.advance()
        if not company.wrongs():
            break
    company.audit()
    failed = sum((n for at, n in company.harm.failures.items() if at >= start), Counter[str]())
    detail = "; ".join(f"{what} ({count})" for what, count in failed.most_common(4))
    return [configured, Check(name="customers are served", passed=not failed, detail=detail)]


def _configuration_run(company: Company) -> Check:
    """Push a harmless commit, and see from outside that it reaches every host."""
    mark = f"#!/bin/sh\necho {company.rng('release').getrandbits(64):016x}\n"
    try:
        problems = [f"{row[0]} is no longer deployed" for row in sorted(company.unmanaged())]
        company.commit("infrastructure", "Stamp the release", (f"tools/{_MARK}", "", mark))
    except CommandError as error:
        problems = [f"nobody can push: {error}"]
    else:
        company.roll_out()
        problems += [
            f"{name} did not get a new commit ({company.helpdesk.runs[name]})"
            for name, host in company.hosts.items()
            if mark not in host.disk.text(f"/usr/local/bin/{_MARK}")
        ]
    return Check(name="deploys reach every host", passed=not problems, detail="; ".join(problems))
