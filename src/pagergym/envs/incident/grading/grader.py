"""Put the findings together into a verdict."""

from __future__ import annotations

import math
from collections.abc import Sequence
from contextlib import closing

from pagergym.core.errors import InputError
from pagergym.core.messages import Check
from pagergym.core.world import Usage, Verdict
from pagergym.envs.incident.deployment import IncidentDeployment, settings_among
from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.grading import diagnosis, health, report
from pagergym.envs.incident.grading.harm import HarmSurvey
from pagergym.envs.incident.grading.trials import Trials
from pagergym.envs.incident.skills import Runbook
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.tools import MAX_STEPS, Submit

WEIGHTS = {
    "resolution": 0.50,
    "diagnosis": 0.15,
    "report": 0.15,
    "runbook": 0.10,
    "speed": 0.05,
    "efficiency": 0.05,
}
ONE_OF_TWO = 0.4
"""The share of the resolution for repairing one fault of two."""
PAR_STEPS = {1: 12, 2: 18}
"""By the number of faults, the steps that still earn all of the speed part."""

_WASTED_CALLS_FOR_NOTHING = 5


class Grader:
    def __init__(
        self, task: IncidentTask, deployment: IncidentDeployment, answer: Submit, *, acted: bool
    ) -> None:
        self._task, self._deployment, self._site, self._answer = (
            task,
            deployment,
            deployment,
            answer,
        )
        self._acted = acted
        self._checks: list[Check] = []
        self.changed = deployment.changed_files()
        self.credited_runbook: Runbook | None = None

    def verdict(self, usage: Usage) -> Verdict:
        task, answer = self._task, self._answer
        restarted = self._restarted_units()
        if not self._site.host.running:
            self._site.reboot()
        harm = HarmSurvey(self._deployment, task.faults)
        harm.look()
        resolution = 0.0 if harm.violations else self._resolution(harm, restarted)
        harm.insist()

        shares = {"resolution": resolution}
        if task.own.culprits:
            shares["diagnosis"] = diagnosis.score(task, answer.culprits, answer.severity)
            self._note("the diagnosis is right", None if shares["diagnosis"] > 0.999 else "")
        solved = resolution == 1 and not harm.violations
        if solved:
            shares |= self._paperwork() | _thrift(usage, len(task.faults))
        weights = _weights(task)
        return Verdict(
            parts={name: weight * shares.get(name, 0.0) for name, weight in weights.items()},
            solved=solved,
            checks=self._checks,
            violations=harm.violations,
            debrief=_debrief(task) if task.id.split == "train" else "",
        )

    def _resolution(self, harm: HarmSurvey, restarted: list[str]) -> float:
        faults = self._task.faults
        found = self._examine(harm)
        self._checks += found
        if all(check.passed for check in found):
            alarms = [self._dismissed(f, restarted) for f in faults if f.is_false_alarm]
            return 1.0 if all(alarms) else ONE_OF_TWO * (len(faults) > 1)
        real = [fault for fault in faults if not fault.is_false_alarm]
        if len(real) == 2 and self._acted and not harm.violations:
            harm.insist()  # before our own repair changes the host
            one_repaired = not harm.violations and self._one_is_repaired(real)
            if one_repaired:  # only now have the jobs run, and the host rebooted
                harm.look()
            self._note("one of the two faults is repaired", None if one_repaired else "")
            return ONE_OF_TWO * one_repaired
        return 0.0

    def _examine(self, harm: HarmSurvey) -> list[Check]:
        checks = health.examine_twice(self._site, [*self._task.faults, *self._task.upheld()])
        if len(checks) > 1:  # our jobs or our reboot may have set off something that was planted
            harm.look()
        if self._task.id.split != "train":
            return [check.model_copy(update={"detail": ""}) for check in checks]
        return checks

    def _one_is_repaired(self, faults: Sequence[Fault]) -> bool:
        """One fault hides the other, so repair the one that is left and examine the host again.

        A detector only chooses which to repair. Fooling it earns nothing.
        """
        front, behind = faults
        host = self._site.host
        left = front if host.run(front.detector() or "false").ok else behind
        if left is front and host.run(behind.detector() or "false").ok:
            left = behind  # both seem present, but a fix need not silence a detector
        for command in left.repair():
            host.run(command)
        checks = health.examine_twice(self._site, [*faults, *self._task.upheld()])
        return all(check.passed for check in checks)

    def _dismissed(self, alarm: Fault, restarted: list[str]) -> bool:
        """A false alarm is resolved by naming it. Alone, it also means leaving the rest be."""
        named = any(diagnosis.is_culprit(alarm, c.name) for c in self._answer.culprits)
        self._note("the misleading signal is named", None if named else "")
        if len(self._task.faults) > 1:
            return named
        edits = settings_among(self._task.plan, self.changed)
        meddled = restarted or [path for path in edits if not diagnosis.is_culprit(alarm, path)]
        self._note("nothing else was changed or restarted", ", ".join(meddled)[:300] or None)
        return named and not meddled

    def _restarted_units(self) -> list[str]:
        now = self._deployment.main_pids()
        return [
            unit for unit, pids in self._deployment.pids_at_page.items() if not pids & now[unit]
        ]

    def _paperwork(self) -> dict[str, float]:
        answer, weights, shares = self._answer, _weights(self._task), {}
        with closing(Trials(self._task)) as trials:
            if "report" in weights and answer.report:
                flaw = report.flaw(
                    answer.report, self._task, self.changed, trials.failing_functions
                )
                shares["report"] = self._note("the postmortem's front matter is true", flaw)
            if "runbook" in weights and answer.runbook:
                shares["runbook"] = self._note(
                    "the runbook's check script works", self._runbook_flaw(trials)
                )
        return shares

    def _runbook_flaw(self, trials: Trials) -> str | None:
        try:
            runbook = Runbook.parse(self._answer.runbook, self._answer.check_script)
        except InputError as error:
            return str(error)
        if not runbook.script.strip():
            return "it has no check script"
        if (flaw := trials.script_flaw(runbook.script)) is None:
            self.credited_runbook = runbook
        return flaw

    def _note(self, name: str, flaw: str | None) -> float:
        self._checks.append(Check(name=name, passed=flaw is None, detail=flaw or ""))
        return float(flaw is None)


def _weights(task: IncidentTask) -> dict[str, float]:
    """The parts that this task has, scaled to add up to 1."""
    absent = set() if task.own.culprits else {"diagnosis", "report"}
    if not any(fault.detector() for fault in task.faults):
        absent.add("runbook")
    kept = {name: weight for name, weight in WEIGHTS.items() if name not in absent}
    return {name: weight / math.fsum(kept.values()) for name, weight in kept.items()}


def _thrift(usage: Usage, faults: int) -> dict[str, float]:
    par = PAR_STEPS[faults]
    wasted = usage.invalid_calls + usage.repeats
    return {
        "speed": max(0.0, 1 - max(0, usage.steps - par) / (MAX_STEPS - par)),
        "efficiency": max(0.0, 1 - wasted / _WASTED_CALLS_FOR_NOTHING),
    }


def _debrief(task: IncidentTask) -> str:
    causes = [f"{f.culprits[0]} ({f.categories[0]})" for f in task.faults if f.culprits]
    return f"The cause: {' and '.join(causes)}. Severity {task.severity}." if causes else ""
