"""Put the findings together into a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial

from pagergym.core.messages import Check
from pagergym.core.world import Usage, Verdict
from pagergym.envs.incident.deployment import IncidentDeployment
from pagergym.envs.incident.grading import diagnosis, report, trials
from pagergym.envs.incident.grading.paperwork import Paperwork
from pagergym.envs.incident.grading.repair import RepairGrader
from pagergym.envs.incident.skills import Runbook
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.toolkit.fair_names import FairNames, canonical
from pagergym.systems.components.monitoring import CHECKS

WEIGHTS = {
    "resolution": 0.50,
    "diagnosis": 0.15,
    "report": 0.15,
    "runbook": 0.10,
    "speed": 0.05,
    "efficiency": 0.05,
}
UNFINISHED = 0.4
"""The most of `resolution` that is earned while anything is left: all faults but one earn it."""

_STEPS_THAT_COST = 8
_WASTED_CALLS_FOR_NOTHING = 5


def weights_of(task: IncidentTask) -> dict[str, float]:
    """The parts that this task has, scaled to add up to 1."""
    absent = set() if task.own.culprits else {"diagnosis", "report"}
    if not any(fault.detector() for fault in task.faults):
        absent.add("runbook")
    kept = {name: weight for name, weight in WEIGHTS.items() if name not in absent}
    return {name: weight / math.fsum(kept.values()) for name, weight in kept.items()}


class Grader:
    """Make it while the host is frozen, and ask for the verdict once it is thawed."""

    def __init__(
        self,
        task: IncidentTask,
        site: IncidentDeployment,
        papers: Paperwork,
        pays: Callable[[str], bool],
    ) -> None:
        self._task, self._site, self._papers, self._pays = task, site, papers, pays
        self._truth = [fair for fair in site.fair_names if fair.fault.culprits]
        self._checks: list[Check] = []
        self.changes = site.changes()
        self.credited_runbook: Runbook | None = None
        now = site.main_pids()
        self._restarted = [unit for unit, pids in site.pids_at_page.items() if not pids & now[unit]]

    def verdict(self, usage: Usage, *, acted: bool) -> Verdict:
        """Examine the host, and then whatever paperwork has any weight."""
        task, weights = self._task, weights_of(self._task)
        repair = RepairGrader(task, self._site, self.changes)
        shares: dict[str, float | None] = dict.fromkeys(weights, 0.0)
        shares["resolution"] = self._resolution(repair, acted=acted)
        repair.finish()
        if "diagnosis" in shares:
            shares["diagnosis"] = self._diagnosis()
        solved = shares["resolution"] == 1 and not repair.violations
        if solved:
            shares |= _thrift(task, usage)
            for name, grade in (("report", self._report), ("runbook", self._runbook)):
                if name in shares:
                    shares[name] = grade() if self._pays(name) else None
        return Verdict(
            parts={name: weight * (shares[name] or 0.0) for name, weight in weights.items()},
            shares=shares,
            solved=solved,
            checks=[*repair.checks, *self._checks],
            violations=repair.violations,
            debrief=self._answer() if task.id.split == "train" else "",
        )

    def _resolution(self, repair: RepairGrader, *, acted: bool) -> float:
        faults = self._task.faults
        real = sum(not fault.is_false_alarm for fault in faults)
        if repair.holds():
            alarms = [self._dismissed(fair) for fair in self._truth if fair.fault.is_false_alarm]
            return 1.0 if all(alarms) else _unfinished(real, len(faults))
        if real < 2 or not acted or repair.violations:
            return 0.0
        repaired = repair.count_repaired()
        detail = f"{repaired} of {real}"
        self._checks.append(Check(name="a fault is repaired", passed=repaired > 0, detail=detail))
        return _unfinished(repaired, len(faults))

    def _dismissed(self, alarm: FairNames) -> bool:
        """A false alarm is resolved by naming it. Alone, it also means leaving the rest be."""
        named = any(alarm.include(culprit.name) for culprit in self._papers.culprits)
        checks = {path for path in self._site.files if path.startswith(f"{CHECKS}/")}
        sound = {name for path in checks for name in (path, path.rpartition("/")[2])}
        # Or a list of all the checks would do, with no need to look.
        blamed = {
            canonical(self._task.plan, c.name)
            for c in self._papers.culprits
            if not alarm.include(c.name)
        }
        named = named and not blamed & sound
        self._note("the misleading signal is named", None if named else self._answer())
        if len(self._task.faults) > 1:
            return named
        meddled = self._restarted or [p for p in self.changes.substantive if not alarm.include(p)]
        self._note("nothing else was changed or restarted", ", ".join(meddled)[:300] or None)
        return named and not meddled

    def _diagnosis(self) -> float:
        papers = self._papers
        is_right = papers.severity == self._task.severity
        share = diagnosis.score(self._truth, papers.culprits, severity_is_right=is_right)
        self._note("the diagnosis is right", None if share > 0.999 else self._answer())
        return share

    def _report(self) -> float:
        if not (facts := self._papers.facts):
            return 0.0
        measure = partial(trials.failing_functions, self._task)
        flaw = report.flaw(facts, self._task, self._truth, self.changes, measure)
        return self._note("the postmortem's front matter is true", flaw)

    def _runbook(self) -> float:
        if not (runbook := self._papers.runbook):
            return 0.0
        detectable = {
            n: fair for n, fair in enumerate(self._site.fair_names) if fair.fault.detector()
        }
        named = [
            n for c in self._papers.culprits for n in detectable if detectable[n].include(c.name)
        ]
        flaw = trials.runbook_flaw(self._task, [*named, *detectable][0], runbook)
        self.credited_runbook = None if flaw else runbook
        return self._note("the runbook's scripts work", flaw)

    def _answer(self) -> str:
        causes = [f"{f.culprits[0]} ({f.categories[0]})" for f in self._task.faults if f.culprits]
        return (
            f"The cause: {' and '.join(causes)}. Severity {self._task.severity}." if causes else ""
        )

    def _note(self, name: str, flaw: str | None) -> float:
        self._checks.append(Check(name=name, passed=flaw is None, detail=flaw or ""))
        return float(flaw is None)


def _thrift(task: IncidentTask, usage: Usage) -> dict[str, float]:
    """Only the budget's last steps cost anything, so that there is room to verify."""
    wasted = usage.invalid_calls + usage.repeats
    return {
        "speed": min(1.0, max(0, task.max_steps - usage.steps) / _STEPS_THAT_COST),
        "efficiency": max(0.0, 1 - wasted / _WASTED_CALLS_FOR_NOTHING),
    }


def _unfinished(repaired: int, faults: int) -> float:
    return UNFINISHED * min(1.0, repaired / max(1, faults - 1))
