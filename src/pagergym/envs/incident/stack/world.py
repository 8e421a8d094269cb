"""One task of a scenario in play."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from pagergym.core.panels import Note, Panel, Series
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.incident.stack import grader
from pagergym.envs.incident.stack.deployment import StackDeployment
from pagergym.envs.incident.stack.hosts import FILES
from pagergym.envs.incident.stack.task import StackTask
from pagergym.systems import deployment
from pagergym.systems.templates import fill, read_template
from pagergym.systems.tools import STEP_SECONDS, Action, host_tools

_TRAFFIC = "\nCustomers keep coming. Each step in which their requests fail lowers your score."


class Submit(Args):
    """End the incident and have the hosts graded."""


class StackWorld(World):
    """A team's broken hosts, a shell on each, and `submit`."""

    step_timeout = STEP_SECONDS

    def __init__(self, task: StackTask, pays: Callable[[str], bool]) -> None:
        self.task, self.max_steps, self._pays = task, task.scenario.max_steps, pays
        self._stack: StackDeployment | None = None
        self._harm: list[float] = []
        self._tools = (
            *host_tools(self._use, several_hosts=len(task.scenario.hosts) > 1),
            Tool("submit", Submit, self._submit),
        )

    @property
    def stack(self) -> StackDeployment:
        """The hosts, once the world has started."""
        assert self._stack, "the world has not been started"
        return self._stack

    def start(self) -> None:
        self._stack = deployment.take(self.task, partial(StackDeployment, self.task))

    def briefing(self, role: str) -> Briefing:
        task, scenario = self.task, self.task.scenario
        protected = "".join(f"\n- {entry.name}" for entry in scenario.protect)
        values = {
            "hosts": ", ".join(scenario.hosts),
            "briefing": scenario.briefing and f"\n{scenario.briefing.strip()}\n",
            "max_steps": self.max_steps,
            "reboot": ", both before and after every host is rebooted" * scenario.reboot,
            "checks": "\n".join(f"- {check.name}" for check in scenario.checks),
            "protect": protected and f" Do not lose or alter:{protected}",
            "traffic": f"\n{_TRAFFIC}" if scenario.traffic else "",
        }
        system = task.fill(fill(read_template(FILES / "system.md"), values)).strip()
        page = task.fill(task.variant.page or scenario.page).strip()
        return Briefing(system, f"PAGE: {page}", {"hosts": list(scenario.hosts)})

    def tools(self, role: str) -> Sequence[Tool]:
        return self._tools

    def end_round(self) -> None:
        if self.task.scenario.traffic and not self.finished:
            with self.stack.thawed() as stack:
                self._harm.append(stack.serve_traffic())

    def grade(self, usage: Usage) -> Verdict:
        with self.stack.thawed() as stack:
            return grader.grade(stack, self._harm, self._pays)

    def interrupt(self) -> bool:
        if self._stack:
            self._stack.interrupt()
        return True

    def panels(self) -> Sequence[Panel]:
        task = self.task
        lines = [f"{name} = {value}" for name, value in task.values.items()]
        lines += [f"{host}: {script}" for host, script in task.commands(task.variant.fault)]
        fault = Note(title=f"The fault: {task.variant.name}", text="\n".join(lines))
        points = [(float(step), harm) for step, harm in enumerate(self._harm, 1)]
        return [fault, *([Series(title="Harm", lines={"harm": points})] if points else [])]

    def snapshot(self) -> dict[str, Any]:
        task = self.task
        return {"variant": task.variant.name, "vars": dict(task.values), "harm": self._harm}

    def close(self) -> None:
        if self._stack:
            self._stack.close()

    def _use(self, action: Action) -> Result:
        with self.stack.thawed() as stack:
            return action(stack)

    def _submit(self, args: Submit) -> Result:
        self.finished = True
        return Result("Submitted.")
