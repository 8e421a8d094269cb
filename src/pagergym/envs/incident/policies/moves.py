"""Steps and paperwork that the scripted policies share."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import suppress
from typing import Any

from pagergym.core.messages import Action, Observation
from pagergym.core.policy import call, require
from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.grading.repair import repairs
from pagergym.envs.incident.surroundings import facts
from pagergym.envs.incident.surroundings.noise import FILES
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.world import IncidentWorld

_LEFT_ALONE = "Nothing was wrong with the shop, so nothing was changed."

Steps = Generator[Action, Observation, str]
"""Part of a script. It returns all that its commands printed."""


def look(commands: Iterable[str]) -> Steps:
    """Run commands, whatever they return."""
    seen = ""
    for command in commands:
        seen += (yield call("shell", command=command)).text + "\n"
    return seen


def run(commands: Iterable[str]) -> Steps:
    """As `look`, but each command must succeed."""
    seen = ""
    for command in commands:
        result = yield call("shell", command=command)
        require(result.ok, f"`{command[:200]}` succeeds. It said: {result.text[-300:]}")
        seen += result.text + "\n"
    return seen


def repair(task: IncidentTask, faults: Sequence[Fault] | None = None) -> Steps:
    """The reference fix for `faults`, or for all."""
    return run(repairs(task, task.faults if faults is None else faults))


def adopt(task: IncidentTask) -> Steps:
    """Make what was changed so far outlast `config-sync`, where the host has it."""
    return run([task.config_sync.adopt()] if task.config_sync else [])


def submit(task: IncidentTask, **papers: Any) -> Action:
    """Submit the right diagnosis, with the family's own fault first."""
    culprits = [
        {"name": fault.culprits[0], "category": fault.categories[0]}
        for fault in _own_first(task)
        if fault.culprits
    ]
    return call("submit", **{"culprits": culprits, "severity": task.severity, **papers})


def failing(task: IncidentTask, smoke: str) -> list[str]:
    """What the smoke test showed to fail, and what fails for some customers only."""
    degraded = [name for fault in task.faults for name in fault.degrades]
    return list(dict.fromkeys([*re.findall(r"^FAIL +(\w+)", smoke, re.M), *degraded]))


def postmortem(world: IncidentWorld, affected: Sequence[str]) -> str:
    """A true report on what has been done so far."""
    task = world.task
    commands = repairs(task, task.faults)
    return task.plan.render(
        FILES / "postmortem.md",
        culprits=json.dumps([fault.culprits[0] for fault in task.faults if fault.culprits]),
        changed=json.dumps(world.deployment.changes().substantive),
        affected=json.dumps(list(affected)),
        impact=f"We were paged for this. {task.faults[0].page}",
        cause=" ".join(_story(fault) for fault in task.faults),
        fix=f"These commands put it right:\n\n{_block(commands)}" if commands else _LEFT_ALONE,
    )


def runbook(task: IncidentTask) -> dict[str, str]:
    """The arguments of `submit` for a runbook that works, or none if the task has no such part."""
    fault = next((fault for fault in _own_first(task) if fault.detector()), None)
    if fault is None:
        return {}
    position = task.faults.index(fault)
    text = task.plan.render(
        FILES / "runbook.md",
        slug="-".join(re.findall("[a-z0-9]+", f"repair {fault.unit}".lower())[:6]),
        description=json.dumps(f"Use when this is paged: {fault.page}"[:1000]),
        investigation=_block(fault.investigation()),
    )
    check = portable(task, lambda any_shop: any_shop.faults[position].detector() or "false")
    fix = portable(task, lambda any_shop: "\n".join(repairs(any_shop, [any_shop.faults[position]])))
    return {"runbook": text, "check_script": check_script(check), "repair_script": script(fix)}


def portable(task: IncidentTask, write: Callable[[IncidentTask], str]) -> str:
    """Shell code with variables for the shop's names.

    Code that computes with a name cannot be turned so, and is written for the trial's host.
    """
    exact = write(task.renamed)
    with suppress(ValueError, TypeError, LookupError):  # a plug-in that parses a name
        marked = write(task.in_shop(facts.marked(task.plan)))
        if facts.with_values(marked, task.renamed.plan).replace("\\", "") == exact.replace(
            "\\", ""
        ):
            return facts.with_variables(marked)
    return exact


def script(code: str) -> str:
    """A runbook's script."""
    return f"#!/bin/bash\n. {facts.FACTS}\n{code.strip()}\n"


def check_script(condition: str) -> str:
    """A script that exits 1 if `condition` holds."""
    return script(f"if {condition.strip()}\nthen\n    exit 1\nfi")


def _own_first(task: IncidentTask) -> list[Fault]:
    return sorted(task.faults, key=lambda fault: fault is not task.own)


def _story(fault: Fault) -> str:
    summary = (type(fault).__doc__ or "").strip().partition("\n")[0]
    return f"{summary} At fault: {', '.join(fault.culprits[:1]) or 'see the fix'}."


def _block(commands: Sequence[str]) -> str:
    return "\n".join(f"    {line}" for command in commands for line in command.splitlines())
