"""A scenario on its hosts: set up, proved healthy, broken, and proved broken."""

from __future__ import annotations

import shlex
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

from pagergym.core.messages import Check
from pagergym.envs.incident.stack import hosts
from pagergym.envs.incident.stack.entries import OUTSIDE, CheckEntry, Entry
from pagergym.envs.incident.stack.probes import Probes, failure
from pagergym.envs.incident.stack.protection import Protection
from pagergym.envs.incident.stack.task import StackTask
from pagergym.systems.deployment import Deployment, HostLayout

BOOT_SECONDS = 5
"""What checks get after a boot, on top of the scenario's `settle_seconds`."""

_SETUP_SECONDS = 120
_TRAFFIC_SECONDS = 1  # so that a restart is not a race


class StackDeployment(Deployment):
    """`hosts` are the agent's. A mistake in the scenario raises `InputError`."""

    networked = True
    protection: Protection
    """Once it is set up."""
    harm_at_page = 0.0
    """The harm of one step in which nothing has been repaired."""

    def __init__(self, task: StackTask) -> None:
        self.task = task

    def layout(self) -> Sequence[HostLayout]:
        return hosts.layouts(self.task)

    def prepare(self) -> None:
        self.hosts = {name: host for name, host in self.hosts.items() if name != OUTSIDE}

    def play_history(self) -> None:
        self.set_up()
        self.break_down()

    @cached_property
    def probes(self) -> Probes:
        return Probes(self.task, self.fleet)

    def set_up(self) -> None:
        """Run `setup`, start the services that waited for it, and insist that all is well."""
        task = self.task
        self._run(task.scenario.setup, "setup")
        for name, host in self.hosts.items():
            for unit in task.services(name):
                if not host.run(f"systemctl start {unit}", seconds=_SETUP_SECONDS).ok:
                    told = host.run(f"systemctl status -n 0 {unit} 2>&1 | head -n 3").output
                    raise task.mistake(f"{unit} does not start on {name}.\n{told}{self._logs()}")
        seconds = task.scenario.settle_seconds + BOOT_SECONDS
        for check in self.check(seconds):
            if not check.passed:
                cause = f"the healthy system fails the check {check.name!r}: {check.detail}"
                raise task.mistake(f"{cause}\n{self._logs()}".strip())
        for problem in filter(None, self.probes.problems(task.scenario.traffic, seconds)):
            raise task.mistake(f"the healthy system fails its `traffic`: {problem}")
        self.protection = Protection(task, self.hosts, self.probes)
        if task.scenario.protect:
            self.probes.problems([*self._checks, *task.scenario.traffic])
            self.protection.refuse_if_changed()

    def break_down(self) -> None:
        """Run the variant's `break`, and insist that a check notices."""
        task, name = self.task, self.task.variant.name
        self._run(task.variant.fault, f"the variant {name}: break")

        def is_noticed() -> bool:
            return any(self.probes.problems(self._checks))

        if not self.probes.retry(is_noticed, lambda seen: not seen, task.scenario.settle_seconds):
            raise task.mistake(
                f"no check sees the fault of the variant {name}, so doing nothing would pass. Add "
                "a check that fails after `break`. A changed setting may need a restart to bite."
            )
        self.harm_at_page = self.serve_traffic()
        self.protection.record_page()

    def check(self, seconds: float = 0) -> list[Check]:
        """Every check, once all pass or `seconds` have gone by."""
        problems = self.probes.problems(self._checks, seconds)
        return [
            Check(name=self.task.fill(check.name), passed=not problem, detail=problem)
            for check, problem in zip(self._checks, problems, strict=True)
        ]

    def serve_traffic(self) -> float:
        """Make one step's requests, and return their harm."""
        traffic = self.task.scenario.traffic
        problems = self.probes.problems(traffic, _TRAFFIC_SECONDS)
        return sum(each.weight for each, problem in zip(traffic, problems, strict=True) if problem)

    def reboot_all(self) -> None:
        """Cut the power of the agent's hosts, and boot them together."""
        for host in self.hosts.values():
            host.halt()
        with ThreadPoolExecutor(len(self.hosts)) as threads:
            list(threads.map(self.reboot, self.hosts.values()))

    @cached_property
    def _checks(self) -> list[CheckEntry]:
        """The scenario's own, and one for each service."""
        task = self.task
        services = [
            {"name": f"{unit} runs on {host}", "host": host, "run": f"systemctl is-active {unit}"}
            for host in task.scenario.hosts
            for unit in task.services(host)
            if not task.may_change(f"service:{unit}")
        ]
        return [
            *task.scenario.checks,
            *task.variant.checks,
            *map(CheckEntry.model_validate, services),
        ]

    def _run(self, entries: Iterable[Entry], where: str) -> None:
        for number, (host, script) in enumerate(self.task.commands(entries), 1):
            done = self.hosts[host].run(script, seconds=_SETUP_SECONDS)
            if not done.ok:
                cause = f"{where}: command {number} failed on {host} with {failure(done)}"
                raise self.task.mistake(cause)

    def _logs(self) -> str:
        """The last words of each service that is not running."""
        told = []
        for name, host in self.hosts.items():
            for unit in map(shlex.quote, self.task.services(name)):
                log = f"systemctl -q is-active {unit} || journalctl -q -o cat -n 10 -u {unit}"
                if output := host.run(log, keep=2000).output.strip():
                    told.append(f"The log of {unit} on {name} ends:\n{output}")
        return "\n".join(told)
