"""One episode: a repo, its tickets and the tools to work on them."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from pagergym.core.environment import Task
from pagergym.core.panels import Panel
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.alerts import repo
from pagergym.envs.alerts.family import TIERS, AlertsFamily
from pagergym.envs.alerts.grading import panels
from pagergym.envs.alerts.grading.grader import PROGRESS_REWARD, Grader, Report, grader_for
from pagergym.envs.alerts.task import AlertsTask
from pagergym.envs.alerts.tools import monitoring
from pagergym.envs.alerts.tools.files import (
    ListFiles,
    ReadFile,
    ReplaceInFile,
    Workspace,
    WriteFile,
)
from pagergym.envs.alerts.tools.monitoring import Query, RouteTest, RunChecks
from pagergym.sandbox import image


class Submit(Args):
    """Hand the repo in. This ends the episode."""


class AlertsWorld(World):
    """An episode of a drawn task."""

    step_timeout = 600.0  # only a backstop: what a step runs is limited by CPU time

    def __init__(self, task: Task[AlertsFamily]) -> None:
        self._id, self.family = task.id, task.family
        self.max_steps = TIERS[task.id.tier].steps
        self._graded: tuple[dict[str, str], Report] | None = None

    @cached_property
    def grader(self) -> Grader:
        return grader_for(self._id, self.family)

    @property
    def task(self) -> AlertsTask:
        return self.grader.task

    @property
    def files(self) -> dict[str, str]:
        return self._workspace.files

    def start(self) -> None:
        image.ensure()
        self._workspace = Workspace(self.task.files)

    def briefing(self, role: str) -> Briefing:
        tickets = [{"id": t.id, "priority": t.priority, "text": t.text} for t in self.task.tickets]
        queue = "\n\n".join("{id} ({priority}) {text}".format(**ticket) for ticket in tickets)
        text = f"The monitoring queue at {self.task.company.name.title()}:\n\n{queue}"
        return Briefing(repo.template("system.txt").template.strip(), text, {"tickets": tickets})

    def tools(self, role: str) -> Sequence[Tool]:
        workspace, replayer = self._workspace, self.grader.replayer
        return [
            Tool("list_files", ListFiles, workspace.list_files),
            Tool("read_file", ReadFile, workspace.read_file),
            Tool("write_file", WriteFile, workspace.write_file),
            Tool("replace_in_file", ReplaceInFile, workspace.replace_in_file),
            Tool("run_checks", RunChecks, lambda _: monitoring.run_checks(replayer, self.files)),
            Tool("route_test", RouteTest, lambda args: monitoring.route_test(self.files, args)),
            Tool("query", Query, lambda args: monitoring.query(replayer, self.files, args)),
            Tool("submit", Submit, self._submit),
        ]

    def potential(self, role: str) -> float:
        if self.files == self.task.files:
            return 0.0
        report = self._report()
        return 0.0 if report.violations else PROGRESS_REWARD * report.progress

    def grade(self, usage: Usage) -> Verdict:
        return self.grader.verdict(self._report())

    def panels(self) -> Sequence[Panel]:
        return panels.panels(self.task, self._report(), self.files)

    def snapshot(self) -> dict[str, Any]:
        faults = {t.id: t.fault.defect if t.fault else None for t in self.task.tickets}
        return {"files": self.files, "defects": faults}

    def secrets(self) -> Sequence[str]:
        secrets = [str(self.task.seed), *(fault.defect for fault in self.task.faults)]
        return list(dict.fromkeys(secrets))

    def _submit(self, _: Submit) -> Result:
        self.finished = True
        return Result("Submitted.")

    def _report(self) -> Report:
        if self._graded is None or self._graded[0] != self.files:
            self._graded = dict(self.files), self.grader.report(self.files)
        return self._graded[1]
