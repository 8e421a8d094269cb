"""cron, whose clock is held still: its jobs run only when asked."""

from __future__ import annotations

import re
import shlex

from pagergym.sandbox.archive import File
from pagergym.sandbox.console import Completed
from pagergym.sandbox.host import Host
from pagergym.systems.components import render, settings, systemd
from pagergym.systems.templates import Files, from_image


def files() -> Files:
    """The service, a crontab that rotates the logs, and `run-jobs`."""
    return {
        # A host cannot raise its limits, and this module would complain of it before each job.
        "/etc/pam.d/cron": File(re.sub(r".*pam_limits.*\n", "", from_image("/etc/pam.d/cron"))),
        "/etc/crontab": settings("crontab"),
        "/usr/local/sbin/run-jobs": File(render("run-jobs"), 0o755),
        f"{systemd.UNITS}/cron.service.d/clock.conf": settings("cron-clock.conf"),
        **systemd.enabled("cron", systemd.PACKAGED_UNITS),
    }


def run_jobs(host: Host, seconds: float = 8) -> Completed:
    """Have cron run every scheduled job once, with our copy of the script that asks it to."""
    return host.run(f"/usr/bin/bash -c {shlex.quote(render('run-jobs'))}", seconds=seconds)
