"""One episode: a repo, its tickets and the tools to work on them."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, Protocol

from pagergym.core.environment import Task
from pagergym.core.panels import Panel
from pagergym.core.tools import Args, Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.alerts import repo
from pagergym.envs.alerts.family import TIERS, AlertsFamily
from pagergym.envs.alerts.grading import panels
from pagergym.envs.alerts.grading.grader import Grader, grader_for
from pagergym.envs.alerts.grading.report import REWARDS, Report
from pagergym.envs.alerts.grading.scenario import ScenarioGrader, scenario_grader
from pagergym.envs.alerts.scenario import ScenarioFamily
from pagergym.envs.alerts.task import AlertsTask
from pagergym.envs.alerts.tools import files as editing
from pagergym.envs.alerts.tools import monitoring
from pagergym.sandbox import image
from pagergym.systems.monitoring import Prometheus, Recording
from pagergym.systems.monitoring.promtool import VERSIONS


class Submit(Args):
    """Hand the repo in. This ends the episode."""


class RepoGrader(Protocol):
    """What an episode asks of its grader."""

    @property
    def replayer(self) -> Prometheus: ...

    def report(self, files: Mapping[str, str]) -> Report: ...

    def refusals(self, files: Mapping[str, str]) -> list[str]: ...


class RepoWorld(World):
    """A monitoring repo and its tools, for a drawn task or a user's scenario."""

    step_timeout = 600.0  # only a backstop: what a step runs is limited by CPU time
    _graded: tuple[dict[str, str], Report] | None = None

    @property
    @abstractmethod
    def grader(self) -> RepoGrader: ...

    @property
    @abstractmethod
    def inherited(self) -> Mapping[str, str]:
        """The files at the start."""

    @property
    @abstractmethod
    def incidents(self) -> Mapping[str, Recording]:
        """The data that the agent may query, by ticket."""

    @property
    def files(self) -> dict[str, str]:
        return self._workspace.files

    def start(self) -> None:
        image.ensure()
        self._workspace = editing.Workspace(self.inherited)

    def tools(self, role: str) -> Sequence[Tool]:
        workspace = self._workspace
        return [
            Tool("list_files", editing.ListFiles, workspace.list_files),
            Tool("read_file", editing.ReadFile, workspace.read_file),
            Tool("write_file", editing.WriteFile, workspace.write_file),
            Tool("replace_in_file", editing.ReplaceInFile, workspace.replace_in_file),
            Tool("run_checks", monitoring.RunChecks, self._run_checks),
            Tool(
                "route_test", monitoring.RouteTest, lambda a: monitoring.route_test(self.files, a)
            ),
            Tool("query", monitoring.Query, self._query),
            Tool("submit", Submit, self._submit),
        ]

    def potential(self, role: str) -> float:
        if self.files == self.inherited:
            return 0.0
        report = self._report()
        return 0.0 if report.violations else REWARDS["progress"] * report.progress

    def grade(self, usage: Usage) -> Verdict:
        return self._report().verdict()

    def panels(self) -> Sequence[Panel]:
        return panels.summary(self._report(), self.inherited, self.files)

    def _queue(self, system: str, heading: str, tickets: Sequence[Any]) -> Briefing:
        listed = [{"id": t.id, "priority": t.priority, "text": t.text.strip()} for t in tickets]
        queue = "\n\n".join("{id} ({priority}) {text}".format(**ticket) for ticket in listed)
        return Briefing(system.strip(), f"{heading}\n\n{queue}", {"tickets": listed})

    def _run_checks(self, _: monitoring.RunChecks) -> Result:
        refusals = self.grader.refusals(self.files)
        return monitoring.run_checks(self.grader.replayer, self.files, refusals)

    def _query(self, args: monitoring.Query) -> Result:
        return monitoring.query(self.grader.replayer, self.incidents, self.files, args)

    def _submit(self, _: Submit) -> Result:
        self.finished = True
        return Result("Submitted.")

    def _report(self) -> Report:
        if self._graded is None or self._graded[0] != self.files:
            self._graded = dict(self.files), self.grader.report(self.files)
        return self._graded[1]


class AlertsWorld(RepoWorld):
    """An episode of a drawn task."""

    def __init__(self, task: Task[AlertsFamily]) -> None:
        self._id, self.family = task.id, task.family
        self.max_steps = TIERS[task.id.tier].steps

    @cached_property
    def grader(self) -> Grader:
        return grader_for(self._id, self.family)

    @property
    def task(self) -> AlertsTask:
        return self.grader.task

    @property
    def inherited(self) -> Mapping[str, str]:
        return self.task.files

    @property
    def incidents(self) -> Mapping[str, Recording]:
        return self.task.incidents

    def briefing(self, role: str) -> Briefing:
        causes = repo.template("causes.txt").template * self.task.tier.surprises
        system = repo.template("system.txt").substitute(versions=VERSIONS, causes=causes)
        heading = f"The monitoring queue at {self.task.company.name.title()}:"
        return self._queue(system, heading, self.task.tickets)

    def panels(self) -> Sequence[Panel]:
        return [*super().panels(), *panels.replays(self.task, self._report())]

    def snapshot(self) -> dict[str, Any]:
        faults = {t.id: t.fault.defect if t.fault else None for t in self.task.tickets}
        return {"files": self.files, "defects": faults}

    def secrets(self) -> Sequence[str]:
        # A defect's name of one word, such as a unit, may show in the ordinary way.
        defects = (fault.defect for fault in self.task.faults if "-" in fault.defect)
        return list(dict.fromkeys([str(self.task.seed), *defects]))


class ScenarioWorld(RepoWorld):
    """An episode of a user's scenario."""

    def __init__(self, family: ScenarioFamily) -> None:
        self.family = family
        self.max_steps = family.scenario.max_steps

    @cached_property
    def grader(self) -> ScenarioGrader:
        return scenario_grader(self.family)

    @property
    def inherited(self) -> Mapping[str, str]:
        return self.family.files

    @property
    def incidents(self) -> Mapping[str, Recording]:
        shown = (incident for incident in self.family.scenario.incidents if incident.shown)
        return {one.ticket or "": self.grader.recordings[one.name] for one in shown}

    def start(self) -> None:
        super().start()
        _ = self.grader  # building it refuses an unsound scenario

    def briefing(self, role: str) -> Briefing:
        system = repo.template("scenario.txt").substitute(
            versions=VERSIONS,
            interval=self.family.scenario.evaluation_minutes,
            shown=", ".join(self.incidents) or "no ticket",
            longest_wait=repo.LONGEST_WAIT_MINUTES,
        )
        return self._queue(system, "The monitoring queue:", self.family.scenario.tickets)

    def snapshot(self) -> dict[str, Any]:
        return {"files": self.files}
