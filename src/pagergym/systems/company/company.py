"""An application on a fleet, with its customers, where a minute passes only when we say so."""

from __future__ import annotations

import random
import shlex
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Check
from pagergym.sandbox.host import HostSpec
from pagergym.systems.company import helpdesk, repository
from pagergym.systems.company.colleagues import draw_colleagues
from pagergym.systems.company.conditions import Conditions
from pagergym.systems.company.harm import Harm, Wrong
from pagergym.systems.company.helpdesk import Entry, Helpdesk
from pagergym.systems.company.members import (
    CONVERGE_JOB,
    CONVERGE_MINUTES,
    FILES,
    JOBS,
    Member,
    Remote,
    system_files,
    templates_in,
)
from pagergym.systems.company.metrics import Metrics
from pagergym.systems.company.outside import Outside, Service
from pagergym.systems.company.repository import BARE, CLONE, Commit, Edit
from pagergym.systems.company.timeline import BOOT, DAY, HISTORY, Timeline
from pagergym.systems.components import systemd
from pagergym.systems.components.accounts import Accounts
from pagergym.systems.components.disk import HostFiles
from pagergym.systems.deployment import Deployment, HostLayout
from pagergym.systems.invariants import Baseline
from pagergym.systems.templates import Files, fill, read_template

_PATIENT_SECONDS, _HASTY_SECONDS = 15.0, 3.0
_LEAST_SECONDS = 1.0
_COMPLAINT_DELAY, _COMPLAINT_RATE, _MOST_COMPLAINTS = 1, 0.3, 2


class CommandError(InfrastructureError):
    """A command of ours failed on a host. After the page, that may be the agent's doing."""


class Company(Deployment):
    """Building one has no effects. Commit to it and schedule events, then `start` it."""

    packages: ClassVar[tuple[str, ...]]
    source: ClassVar[Path]
    """The folder that holds the application's repository, as templates."""
    business: ClassVar[str]
    """What the company is, as in "an online shop"."""
    harmless_commits: ClassVar[Sequence[tuple[str, Edit]]]
    """Everyday changes, each with its message, for a fault to hide among."""
    title: str
    spare: str
    """A host that the application is built to do without."""

    def __init__(self, seed: int, conditions: Conditions, needs: Collection[str] = ()) -> None:
        """`needs` names what a fault wants of the topology, in the application's own words."""
        self.seed, self.conditions = seed, conditions
        self.timeline = Timeline.draw(self.rng("timeline"))
        self.start_time = self.timeline.epoch(HISTORY)
        self.minute = BOOT
        self.peak = False
        """Set it to have every minute be a peak."""
        self.open = True
        """Clear it to have no new customers come."""
        self.members = self.draw_members(self.rng("members"), needs)
        self.colleagues = draw_colleagues(self.rng("colleagues"))
        self.helpdesk = Helpdesk(self.timeline, self.rng("helpdesk"))
        self.helpdesk.runs = {member.name: "converged" for member in self.members}
        self.harm, self.metrics = Harm(), Metrics(self.timeline)
        self.counters: Counter[str] = Counter()
        """Metrics that are counted outside the fleet, by series."""
        self.gauges: Mapping[str, float] = {}
        """What was read from the fleet at the end of the last minute."""
        self.health: dict[int, dict[str, str]] = {}
        """By minute and host: "up", "down", or "failed: " and the units that are not running."""
        self.extra_files: dict[str, Files] = {member.name: {} for member in self.members}
        """By host: files that are not in the repository."""
        self.inherited: list[Edit] = []
        """Edits that the first commit holds already, so that no history shows them."""
        self.outside: Outside | None = None
        self._commits: list[tuple[int, str, str, Sequence[Edit]]] = []
        self._events: dict[int, list[Callable[[], object]]] = {}
        self._pids: dict[tuple[str, str], set[int]] = {}
        self._baselines: list[Baseline] = []
        self._slow_runs: Counter[str] = Counter()
        self._hanging: set[str] = set()

    @abstractmethod
    def draw_members(self, rng: random.Random, needs: Collection[str]) -> list[Member]:
        """The topology."""

    @abstractmethod
    def values(self) -> Mapping[str, object]:
        """What the application's templates may name."""

    @abstractmethod
    def files_of(self, member: Member) -> Files:
        """What a host has beyond the repository's files, such as enabled units."""

    @abstractmethod
    def services(self) -> Mapping[str, Service]:
        """The outside parties that speak HTTP, by address."""

    @abstractmethod
    def load(self) -> None:
        """On the booted hosts, load the data. Record metrics from `HISTORY` up to `BOOT`."""

    @abstractmethod
    def serving(self) -> Collection[tuple[str, str]]:
        """Each host and unit whose restart would now cost customers requests."""

    @abstractmethod
    def serve_customers(self, restarted: Collection[tuple[str, str]]) -> None:
        """Send one minute's customers. Count what fails with `harm.fail`."""

    @abstractmethod
    def end_minute(self) -> Mapping[str, float]:
        """After the jobs, let the outside parties act. Return the gauges read from the fleet."""

    @abstractmethod
    def wrongs(self) -> list[Wrong]:
        """All that customers lack right now, by the records kept outside the fleet."""

    @abstractmethod
    def audit(self) -> None:
        """Have every customer look at their account, so that `wrongs` is complete."""

    @abstractmethod
    def checks(self) -> list[Check]:
        """Whether what worked at the page still works, beyond serving customers."""

    @abstractmethod
    def stress(self) -> None:
        """For the next minutes, have outside parties misbehave as they do on any bad day."""

    @abstractmethod
    def calm(self) -> None:
        """Have outside parties answer every call again."""

    def is_customer(self, name: str) -> bool:
        """Whether a postmortem could mean a customer by this."""
        return True

    def rng(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {purpose}")

    def has_setbacks(self, party: str) -> bool:
        """Whether this outside party sometimes fails at what it has agreed to."""
        return self.rng(f"setbacks {party}").random() < self.conditions.setback_rate

    def setback_minutes(self, party: str) -> list[int]:
        """When it does, if that is for it to choose. All are soon enough to be seen."""
        return self.rng(f"setback minutes {party}").sample(
            range(-6, 3), 2 * self.has_setbacks(party)
        )

    def named(self, role: str) -> list[str]:
        """The hosts with a role."""
        return [member.name for member in self.members if role in member.roles]

    def one(self, role: str) -> str:
        return self.named(role)[0]

    def address(self, name: str) -> str:
        return next(member.address for member in self.members if member.name == name)

    def remote(self, name: str) -> Remote:
        return Remote(self.fleet, name)

    @property
    def is_peak(self) -> bool:
        return self.peak or self.timeline.is_peak(self.minute)

    def at(self, minute: int, event: Callable[[], object]) -> None:
        """Have something happen in a minute, before its customers come."""
        self._events.setdefault(minute, []).append(event)

    def log(self, team: str, text: str) -> Entry:
        """Write in the change log, now, as a team's member or under any other name."""
        return self.helpdesk.change(self.minute, self.author(team), text)

    def commit(self, team: str, message: str, *edits: Edit, minute: int | None = None) -> Entry:
        """Push a commit and roll it out now. Before `start`, give it a past `minute` instead."""
        author, ops = self.author(team), self.one("ops")
        if minute is not None:
            self._commits.append((minute, author, message, edits))
        else:
            show = f"git -C {BARE} show main:{{}} 2>/dev/null || true"
            files = {path: self.sh(ops, show.format(path)) for path, _, _ in edits}
            made = Commit(self.minute, author, message, repository.apply(files, edits))
            stream = repository.import_stream([made], self.timeline, first=False)
            self.sh(ops, f"git -C {BARE} fast-import --quiet", stream)
            self.helpdesk.rollout_due = True
        subject = message.partition("\n")[0]
        when = self.minute if minute is None else minute
        return self.helpdesk.change(when, author, f"deployed: {subject}")

    def sh(self, name: str, script: str, stdin: bytes = b"") -> str:
        """Run commands of ours on a host. Each must succeed."""
        done = self.hosts[name].run(f"set -e\n{script}", stdin=stdin, seconds=60)
        if not done.ok:
            raise CommandError(f"A set-up command failed on {name}: {done.output}")
        return done.output

    def roll_out(self) -> None:
        """Run our own copy of `converge`, which the agent cannot have changed, on every host."""
        self.helpdesk.rollout_due = False
        script = read_template(FILES / "bin/converge")
        for name in self.hosts:
            self._run_job(name, f"exec /bin/bash -c {shlex.quote(script)}")

    def violations(self) -> list[str]:
        """Ways in that have been opened on any host since the page."""
        return [reason for baseline in self._baselines for reason in baseline.look()]

    def layout(self) -> list[HostLayout]:
        return self._layout

    @cached_property
    def _layout(self) -> list[HostLayout]:
        return [
            HostLayout(
                HostSpec(m.name, volumes=m.volumes, packages=self.packages, address=m.address),
                system_files(m, self.members, _head(self._history), self.rng)
                | self.files_of(m)
                | self.extra_files[m.name],
            )
            for m in self.members
        ]

    def prepare(self) -> None:
        services: dict[str, Service] = {helpdesk.ADDRESS: self.helpdesk, **self.services()}
        self.outside = Outside(self.fleet, services)
        stream = repository.import_stream(self._history, self.timeline, first=True)
        make = f"git init -q --bare --template= {BARE}; git -C {BARE} fast-import --quiet"
        self.sh(self.one("ops"), make, stream)
        self.load()

    def play_history(self) -> None:
        """Play the minutes from `BOOT` to the page."""
        self._set_clock(0)
        self.advance()
        self.metrics.backfill(HISTORY, BOOT)
        while self.minute < 0:
            self.advance()
        self.sh(self.one("ops"), f"git clone -q --template= {BARE} {CLONE}")
        for layout in self._layout:
            host = self.hosts[layout.spec.hostname]
            files = HostFiles(host, layout.files)
            self._baselines.append(Baseline([files, Accounts(files)], partial(self.reboot, host)))
            self._baselines[-1].record_page()

    def thaw(self) -> None:
        self._set_clock(0)  # the clock has run on while the hosts were frozen
        super().thaw()

    def advance(self) -> None:
        """Finish this minute: events, a rollout if one is due, customers, and then the jobs."""
        assert self.outside
        self._set_clock(30)
        for event in self._events.pop(self.minute, ()):
            event()
        if self.helpdesk.rollout_due:
            self.roll_out()
        before, self._pids = self._pids, self._serving_pids()
        self.serve_customers(
            [unit for unit, pids in self._pids.items() if _replaced(before.get(unit), pids)]
        )
        self._set_clock(40)
        self.outside.calls = 0
        jobs = read_template(FILES / "bin/run-jobs")
        for layout in self._layout:
            if self._may_have_a_job_due(layout):
                self._run_job(layout.spec.hostname, jobs)
        self.gauges = self.end_minute()
        self._pids = self._serving_pids()
        self.health[self.minute] = {la.spec.hostname: self._health(la) for la in self._layout}
        with self.outside.lock:
            self.metrics.record(self.minute, {**self.counters, **self.gauges})
            wrongs = self.wrongs()
            self.harm.suffer(self.minute, wrongs)
            self._complain(wrongs)
            self.minute += 1
            self.outside.calls = 0
        self._set_clock(0)

    def time_limit(self, what: str) -> float:
        """Seconds to wait. What hung last time gets few, so that a step is bounded."""
        return _HASTY_SECONDS if what in self._hanging else _PATIENT_SECONDS

    def note_hang(self, what: str, hung: bool) -> None:
        self._hanging = self._hanging | {what} if hung else self._hanging - {what}

    def close(self) -> None:
        if self.outside:
            self.outside.close()
        self.metrics.close()
        super().close()

    def unmanaged(self) -> set[tuple[str, ...]]:
        """The rows of the first manifest that `main` no longer has."""
        now = self.sh(self.one("ops"), f"git -C {BARE} show main:manifest")
        return set(repository.manifest_rows(self._history[0].files["manifest"])) - set(
            repository.manifest_rows(now)
        )

    def author(self, team: str) -> str:
        """The name of a team's member. Any other name stands for itself."""
        return self.colleagues[team].name if team in self.colleagues else team

    def _set_clock(self, second: int) -> None:
        self.helpdesk.minute = self.minute
        self.fleet.set_time(self.timeline.epoch(self.minute) + second)

    def _may_have_a_job_due(self, layout: HostLayout) -> bool:
        """Most hosts have no job but `converge`, and starting the scheduler there is a waste."""
        disk, usual = self.hosts[layout.spec.hostname].disk, layout.files[CONVERGE_JOB].body
        turn = b"%d/" % (self.timeline.time(self.minute).minute % CONVERGE_MINUTES)
        if usual and usual.startswith(turn):
            return True
        return list(disk.walk(JOBS)) != [CONVERGE_JOB] or disk.read(CONVERGE_JOB, 100) != usual

    def _run_job(self, name: str, script: str) -> None:
        if self.hosts[name].running:
            # Jobs that are slow minute after minute get ever less time, so an episode is bounded.
            seconds = max(_LEAST_SECONDS, _PATIENT_SECONDS / 2 ** self._slow_runs[name])
            slow = self.hosts[name].deadline(seconds / 3)
            self.hosts[name].run(script, seconds=seconds, keep=1024)
            self._slow_runs[name] = min(9, self._slow_runs[name] + 1) if slow.spent else 0

    def _health(self, layout: HostLayout) -> str:
        host = self.hosts[layout.spec.hostname]
        units = [Path(path).stem for path in layout.files if ".target.wants/" in path]
        stopped = [unit for unit in units if not systemd.unit_pids(host, unit)]
        return "down" if not host.running else f"failed: {' '.join(stopped)}" if stopped else "up"

    def _serving_pids(self) -> dict[tuple[str, str], set[int]]:
        return {
            (name, unit): set(systemd.unit_pids(self.hosts[name], unit))
            for name, unit in self.serving()
        }

    def _complain(self, wrongs: Sequence[Wrong]) -> None:
        """Some customers write in, and always one for each new kind of wrong."""
        written: Counter[str] = Counter()
        for wrong in wrongs:
            due = self.harm.since[wrong.key] + _COMPLAINT_DELAY == self.minute
            if due and wrong.complaint and written[wrong.kind] < _MOST_COMPLAINTS:
                first = not any(t.topic == wrong.kind for t in self.helpdesk.tickets)
                if first or self.rng(f"complaint {wrong.key}").random() < _COMPLAINT_RATE:
                    written[wrong.kind] += 1
                    ticket = self.helpdesk.ticket(self.minute, wrong.customer, wrong.complaint)
                    ticket.topic, ticket.subject = wrong.kind, wrong.subject

    @cached_property
    def _history(self) -> list[Commit]:
        width = max(len(member.name) for member in self.members)
        rows = (f"{m.name:<{width}}  {m.address:<11}  {' '.join(m.roles)}\n" for m in self.members)
        values = {"ops": self.one("ops"), "dns": self.one("dns"), **self.values()}
        templates = templates_in(FILES / "repo") | templates_in(self.source)
        files = {path: fill(text, values) for path, text in templates.items()}
        files |= repository.apply(files, self.inherited)
        files["HANDBOOK.md"] += fill(read_template(FILES / "deploys.md"), values)
        files["inventory"] = f"# host, address, roles\n{''.join(rows)}"
        author = self.author("infrastructure")
        first = Commit(-200 * DAY, author, "Import from the old server", files)
        history = [first]
        for minute, author, message, edits in sorted(self._commits, key=lambda old: old[0]):
            history.append(Commit(minute, author, message, repository.apply(_head(history), edits)))
        return history


def _head(history: Sequence[Commit]) -> dict[str, str]:
    return {path: text for commit in history for path, text in commit.files.items()}


def _replaced(before: set[int] | None, now: set[int]) -> bool:
    return bool(before and now and not before & now)
