"""One incident in play."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagergym.core.errors import InputError
from pagergym.core.panels import Diff, Note, Panel
from pagergym.core.tools import Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.incident import prompts
from pagergym.envs.incident.deployment import IncidentDeployment, take
from pagergym.envs.incident.grading import trials
from pagergym.envs.incident.grading.grader import Grader, weights_of
from pagergym.envs.incident.grading.paperwork import Paperwork
from pagergym.envs.incident.scenario import ScenarioFault
from pagergym.envs.incident.skills import Runbook, SkillsFolder
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.tools import Submit
from pagergym.systems.keep_alive import keep_alive
from pagergym.systems.shop.customer import Customer
from pagergym.systems.tools import STEP_SECONDS, Action, host_tools

_POTENTIAL_WHEN_SERVED = 0.25


class IncidentWorld(World):
    """A broken host, a shell on it, and `submit`."""

    step_timeout = STEP_SECONDS

    def __init__(
        self,
        task: IncidentTask,
        skills: Path | None = None,
        pays: Callable[[str], bool] = lambda part: True,
    ) -> None:
        """`pays` tells whether a part of the reward has any weight."""
        self.task, self.max_steps, self._pays = task, task.max_steps, pays
        self._skills = SkillsFolder(skills) if skills else None
        self._runbooks: list[Runbook] = self._skills.runbooks() if self._skills else []
        self._deployment: IncidentDeployment | None = None
        self._answer = Submit()
        self._acted = False
        self._diffs: dict[str, str] | None = None
        self._held_back = prompts.held_back(task)
        self._tools = (*host_tools(self._use), Tool("submit", Submit, self._submit))

    @property
    def deployment(self) -> IncidentDeployment:
        """The host, once the world has started."""
        assert self._deployment, "the world has not been started"
        return self._deployment

    def start(self) -> None:
        own = self.task.own
        if isinstance(own, ScenarioFault) and not trials.is_noticed(self.task):
            raise InputError(
                f"{own.source}: no check sees the fault, so doing nothing would pass."
                " Add one to `checks` that fails after `setup` and passes after `fix`."
            )
        self._deployment = take(self.task)
        for runbook in self._runbooks:
            folder = f"{prompts.RUNBOOKS}/{runbook.name}"
            files = {f"{folder}/{path}": text for path, text in runbook.files.items()}
            self._deployment.host.disk.put(files)

    def briefing(self, role: str) -> Briefing:
        # A prompt with no runbook in it would tell of a false alarm.
        parts = weights_of(self.task).keys() | (
            {"runbook"} if self.task.own.is_false_alarm else set()
        )
        paid = [part for part in parts if self._pays(part)]
        system = prompts.system_prompt(self.task, self.max_steps, self._runbooks, paid)
        return Briefing(system, prompts.page(self.task), {"host": self.task.plan.hostname})

    def tools(self, role: str) -> Sequence[Tool]:
        return self._tools

    def potential(self, role: str) -> float:
        """The share of the failing functions that work again. It proves no lasting fix."""
        failing = tuple(self.task.faults[0].affects)
        if not (failing and self._acted):
            return 0.0
        tried = tuple(dict.fromkeys(("checkout", *failing) if "fulfilment" in failing else failing))
        with self.deployment.thawed() as site, keep_alive():
            failed = Customer(site, seconds=1, wait_seconds=0.7).failures(tried)
        return _POTENTIAL_WHEN_SERVED * len(set(failing) - set(failed)) / len(failing)

    def grade(self, usage: Usage) -> Verdict:
        papers = Paperwork.read(self._answer, self.task.plan.hostname)
        grader = Grader(self.task, self.deployment, papers, self._pays)
        self._diffs = grader.changes.diffs()
        with self.deployment.thawed(), keep_alive():
            verdict = grader.verdict(usage, acted=self._acted)
        # A runbook from the held-out split would carry its secret tasks into other runs.
        if self._skills and grader.credited_runbook and self.task.id.split != "heldout":
            self._skills.keep(grader.credited_runbook)
        return verdict

    def interrupt(self) -> bool:
        if self._deployment:
            self._deployment.interrupt()
        return True

    def panels(self) -> Sequence[Panel]:
        answer, title = self._answer, "Changes on the host"
        texts = {
            title: "No file of settings or code was changed." if self._diffs == {} else "",
            "Postmortem": answer.report,
            "Runbook": answer.runbook,
            "Check script": answer.check_script,
            "Repair script": answer.repair_script,
        }
        diffs = [Diff(title=title, files=self._diffs)] if self._diffs else []
        return [*diffs, *(Note(title=title, text=text) for title, text in texts.items() if text)]

    def snapshot(self) -> dict[str, Any]:
        return {
            "host": self.task.plan.hostname,
            "severity": self.task.severity,
            "culprits": [list(fault.culprits) for fault in self.task.faults],
            "deliberate": [twin.reason for twin in self.task.twins],
            "changed": self.deployment.baseline.changed_files(),
        }

    def secrets(self) -> Sequence[str]:
        return (self.task.plan.auditor_password, str(self.task.plan.seed))

    def close(self) -> None:
        if self._deployment:
            self._deployment.close()

    def _submit(self, args: Submit) -> Result:
        """What is well formed is kept even so, in case the steps run out."""
        self._answer = args
        if slips := Paperwork.read(args, self.task.plan.hostname).slips:
            return Result(
                "\n".join(["Not submitted. Mend this and submit again:", *slips]), ok=False
            )
        self.finished = True
        return Result("Submitted.")

    def _use(self, action: Action) -> Result:
        self._acted = True
        with self.deployment.thawed() as site:
            result = action(site)
            if bool(self._held_back) and site.host.wait_for(self._catalog_works, 0.1):
                pages = [prompts.later_page(self.task, fault) for fault in self._held_back]
                self._held_back = []
                return replace(result, text=result.text + "".join(pages))
        return result

    def _catalog_works(self) -> bool:
        return self.deployment.https("/api/products", seconds=0.5).ok
