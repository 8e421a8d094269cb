"""cron, whose clock is held still: its jobs run only when asked."""

from __future__ import annotations

import re
import shlex
import stat
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import NamedTuple

from cronsim import CronSim, CronSimError

from pagergym.sandbox.archive import File
from pagergym.sandbox.console import Completed
from pagergym.sandbox.host import Host
from pagergym.systems.components import render, settings, systemd
from pagergym.systems.components.disk import HostFiles, View, live_lines
from pagergym.systems.invariants import Finding, Invariant
from pagergym.systems.templates import Files, from_image

TABLES = ("/etc/crontab", "/etc/cron.d/", "/var/spool/cron/crontabs/")

_LINE = re.compile(r"\s*(@\w+|[0-9*]\S*(?:\s+\S+){4})\s+(.+)")
_NAMED = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_NEVER = 10_000
_LONG_WEEKEND = 3
_SAYS_NOTHING = re.compile(r"/(dev|bin|sbin|usr/bin|usr/sbin)(/|$)|/[^/]*$|.*\.log$")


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


def run_jobs(host: Host, seconds: float = 8, leave_out: Iterable[str] = ()) -> Completed:
    """Have cron run every job once, but for some lines, with our copy of the script that asks."""
    command = f"/usr/bin/bash -c {shlex.quote(render('run-jobs'))} run-jobs --except"
    lines = "".join(f"{line}\n" for line in leave_out)
    return host.run(command, stdin=lines.encode(), seconds=seconds)


class Job(NamedTuple):
    """A line of a crontab."""

    schedule: str
    command: str
    """In a system table, it starts with the user."""
    line: str
    table: str


class Pace(NamedTuple):
    """How often a schedule comes round."""

    longest_gap: int
    """In days."""
    runs_a_day: int

    def keeps_up_with(self, old: Pace) -> bool:
        """Whether it is at least about as frequent."""
        is_regular = self.longest_gap <= max(1.5 * old.longest_gap, _LONG_WEEKEND)
        return is_regular and 2 * self.runs_a_day >= old.runs_a_day


@lru_cache(maxsize=256)
def pace(schedule: str) -> Pace:
    """Over two years, so that every gap is seen whole."""
    start, end = datetime(2029, 12, 31, 12), datetime(2032, 1, 2)
    try:
        times = CronSim(_NAMED.get(schedule, schedule), start)
        days = CronSim(" ".join(("0", "0", *times.parts[3:])), start)
    except CronSimError:
        return Pace(_NEVER, 0)
    if times.parts[3:] == ["*"] * 3:
        return Pace(1, len(times.minutes) * len(times.hours))
    gaps = [(b - a).days for a, b in pairwise(takewhile(lambda day: day < end, days))]
    return Pace(max(gaps, default=_NEVER), len(times.minutes) * len(times.hours))


def jobs(view: View) -> list[Job]:
    """The jobs in the tables that cron would accept."""
    return [
        Job(" ".join(found[1].split()), found[2].strip(), line, table)
        for table in view.under(*TABLES)
        if _is_accepted(view, table)
        for line in view.text(table).split("\n")
        if (found := _LINE.fullmatch(line))
    ]


class Schedules(Invariant):
    """Every job still comes round about as often. It may move to another table, or be reworded."""

    def __init__(self, files: HostFiles) -> None:
        self._files = files

    def violations(self) -> Iterator[Finding]:
        for job, successors in self._slowed():
            if not self._was_broken(job):
                how = "runs less often" if successors else "is no longer scheduled"
                yield Finding("schedule", _name(job), f"lost a job: one in {job.table} {how}")

    def problems(self) -> Iterator[Finding]:
        for job, successors in self._slowed():
            if successors and self._was_broken(job):
                yield Finding("schedule", _name(job), f"a job in {job.table} runs too seldom")

    def run_jobs(self, *, rare: bool) -> Iterator[Finding]:
        files = self._files
        known = {job.schedule for view in (files.healthy, files.page) for job in jobs(view)}
        seldom = [
            job.line
            for job in jobs(files.now)
            if job.schedule not in {*known, "@reboot"}
            and pace(job.schedule).longest_gap > _LONG_WEEKEND
        ]
        if (seldom or not rare) and run_jobs(
            files.host, leave_out=() if rare else seldom
        ).timed_out:
            yield Finding("schedule", "endless", "a scheduled job does not end")

    def _slowed(self) -> Iterator[tuple[Job, list[Job]]]:
        """Each healthy job that nothing keeps up with, and the jobs that seem to replace it."""
        healthy, now = self._files.healthy, self._files.now
        before, current = jobs(healthy), jobs(now)
        for job in before:
            if job.schedule == "@reboot" or job in current:
                continue
            others = {other.command for other in before} - {job.command}
            subjects = _subjects(job, healthy)
            successors = [
                each
                for each in current
                if each.command == job.command
                or (each.command not in others and _overlap(subjects, _subjects(each, now)))
            ]
            if not any(
                pace(each.schedule).keeps_up_with(pace(job.schedule)) for each in successors
            ):
                yield job, successors

    def _was_broken(self, job: Job) -> bool:
        healthy, page = self._files.healthy, self._files.page
        scripts = _scripts(job, healthy)
        edited = any(live_lines(healthy.text(s)) != live_lines(page.text(s)) for s in scripts)
        return edited or job not in jobs(page)


def _name(job: Job) -> str:
    return f"{job.table} {job.command}"


def _is_accepted(view: View, table: str) -> bool:
    entry, name = view.entries[table], table.rpartition("/")[2]
    if table.startswith("/etc/") and not (re.fullmatch(r"[\w-]+", name) and entry.uid == 0):
        return False
    is_open = entry.is_file and entry.mode & (stat.S_IWGRP | stat.S_IWOTH)
    return not is_open and view.text(table).rpartition("\n")[2].strip()[:1] in ("", "#")


def _scripts(job: Job, view: View) -> list[str]:
    words = re.findall(r"[\w./-]+", job.command.partition(" #")[0])[:50]
    paths = (p for w in words for p in (w, f"/usr/local/bin/{w}", f"/usr/local/sbin/{w}"))
    return [
        p
        for p in paths
        if p in view.entries and view.entries[p].mode & stat.S_IXUSR and view.entries[p].is_file
    ]


def _subjects(job: Job, view: View) -> set[str]:
    """What a job is about: the paths that it and its scripts name."""
    scripts = _scripts(job, view)
    lines = [
        job.command.partition(" #")[0],
        *(x for s in scripts for x in live_lines(view.text(s))),
    ]
    paths = (path.rstrip("/") for path in re.findall(r"(?<![\w:/$}])/[\w./-]+", "\n".join(lines)))
    return {*scripts, *(path for path in paths if path and not _SAYS_NOTHING.match(path))}


def _overlap(old: set[str], new: set[str]) -> bool:
    return any(f"{path}/".startswith(f"{subject}/") for subject in old for path in new)
