"""One incident in play."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagergym.core.diffs import make_diffs
from pagergym.core.errors import ToolError
from pagergym.core.panels import Diff, Note, Panel
from pagergym.core.text import clip
from pagergym.core.tools import Result, Tool
from pagergym.core.world import Briefing, Usage, Verdict, World
from pagergym.envs.incident import prompts
from pagergym.envs.incident.deployment import IncidentDeployment, settings_among, take
from pagergym.envs.incident.grading.grader import Grader
from pagergym.envs.incident.skills import SCRIPT, Runbook, SkillsFolder
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.tools import MAX_STEPS, ReadFile, Shell, Submit, WriteFile
from pagergym.systems import tools as console
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.site import Site

_POTENTIAL_WHEN_SERVED = 0.25
_MOST_DIFFS = 20


class IncidentWorld(World):
    max_steps = MAX_STEPS
    step_timeout = console.STEP_SECONDS

    def __init__(self, task: IncidentTask, skills: Path | None = None) -> None:
        self.task = task
        self._skills = SkillsFolder(skills) if skills else None
        self._runbooks: list[Runbook] = self._skills.runbooks() if self._skills else []
        self._deployment: IncidentDeployment | None = None
        self._answer = Submit()
        self._acted = False
        self._diffs: dict[str, str] = {}
        self._second_page_due = len(task.faults) > 1 and not task.faults[1].affects
        self._tools = (
            Tool("shell", Shell, self._shell),
            Tool("read_file", ReadFile, self._read_file),
            Tool("write_file", WriteFile, self._write_file),
            Tool("submit", Submit, self._submit),
        )

    @property
    def deployment(self) -> IncidentDeployment:
        assert self._deployment, "the world has not been started"
        return self._deployment

    def start(self) -> None:
        self._deployment = take(self.task)
        for runbook in self._runbooks:
            folder = f"{prompts.RUNBOOKS}/{runbook.name}"
            files = {f"{folder}/SKILL.md": runbook.text, f"{folder}/{SCRIPT}": runbook.script}
            self._deployment.host.disk.put(files)

    def briefing(self, role: str) -> Briefing:
        system = prompts.system_prompt(self.task, self.max_steps, self._runbooks)
        return Briefing(system, prompts.page(self.task), {"host": self.task.plan.hostname})

    def tools(self, role: str) -> Sequence[Tool]:
        return self._tools

    def potential(self, role: str) -> float:
        """The share of the failing functions that work again. It proves no lasting fix."""
        failing = tuple(self.task.faults[0].affects)
        if not (failing and self._acted):
            return 0.0
        tried = tuple(dict.fromkeys(("checkout", *failing) if "fulfilment" in failing else failing))
        with self._thawed() as site:
            failed = Customer(site, seconds=1, wait_seconds=0.7).failures(tried)
        return _POTENTIAL_WHEN_SERVED * len(set(failing) - set(failed)) / len(failing)

    def grade(self, usage: Usage) -> Verdict:
        grader = Grader(self.task, self.deployment, self._answer, acted=self._acted)
        self._diffs = self._diff(grader.changed)
        with self._thawed():
            verdict = grader.verdict(usage)
        # A runbook from the held-out split would carry its secret tasks into other runs.
        if self._skills and grader.credited_runbook and self.task.id.split != "heldout":
            self._skills.keep(grader.credited_runbook)
        return verdict

    def interrupt(self) -> bool:
        if self._deployment:
            self._deployment.host.interrupt()
        return True

    def panels(self) -> Sequence[Panel]:
        answer = self._answer
        texts = {
            "Postmortem": answer.report,
            "Runbook": answer.runbook,
            "Check": answer.check_script,
        }
        diffs = [Diff(title="Changes on the host", files=self._diffs)] if self._diffs else []
        return [*diffs, *(Note(title=title, text=text) for title, text in texts.items() if text)]

    def snapshot(self) -> dict[str, Any]:
        return {
            "host": self.task.plan.hostname,
            "severity": self.task.severity,
            "culprits": [list(fault.culprits) for fault in self.task.faults],
            "changed": self.deployment.changed_files(),
        }

    def secrets(self) -> Sequence[str]:
        return (self.task.plan.auditor_password, str(self.task.plan.seed))

    def close(self) -> None:
        if self._deployment:
            self._deployment.close()

    def _shell(self, args: Shell) -> Result:
        return self._act(lambda site: console.run_for_agent(site, args.command))

    def _write_file(self, args: WriteFile) -> Result:
        return self._act(lambda site: console.write_for_agent(site, args.path, args.content))

    def _read_file(self, args: ReadFile) -> Result:
        with self._thawed() as site:
            return console.read_for_agent(site, args.path)

    def _submit(self, args: Submit) -> Result:
        if len(args.culprits) > len(self.task.faults):
            raise ToolError(f"Name at most {len(self.task.faults)}: one culprit for each fault.")
        self._answer, self.finished = args, True
        return Result("Submitted.")

    def _act(self, action: Callable[[Site], Result]) -> Result:
        self._acted = True
        with self._thawed() as site:
            result = action(site)
            if self._second_page_due and site.host.wait_for(lambda: _catalog_works(site), 0.1):
                self._second_page_due = False
                return replace(result, text=result.text + prompts.second_page(self.task))
        return result

    @contextmanager
    def _thawed(self) -> Iterator[Site]:
        site = self.deployment
        site.host.thaw()
        try:
            yield site
        finally:
            site.host.freeze()

    def _diff(self, changed: Sequence[str]) -> dict[str, str]:
        site = self.deployment
        paths = settings_among(site.plan, changed)[:_MOST_DIFFS]
        before = {path: site.files[path].body for path in paths if path in site.files}
        after = {path: site.host.disk.read(path, 100_000) for path in paths}
        return {
            path: clip(diff) for path, diff in make_diffs(_texts(before), _texts(after)).items()
        }


def _texts(files: Mapping[str, bytes | None]) -> dict[str, str]:
    return {path: body.decode(errors="replace") for path, body in files.items() if body is not None}


def _catalog_works(site: Site) -> bool:
    return site.https("/api/products", seconds=0.5).ok
