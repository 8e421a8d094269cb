"""A family's own scripted policies: the oracle, another fix, and the fix that tempts."""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterable, Sequence
from functools import partial
from typing import Any

from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.incident.deployment import settings_among
from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.noise import FILES
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.world import IncidentWorld

_LEFT_ALONE = "Nothing was wrong with the shop, so nothing was changed."

Steps = Generator[Action, Observation, str]
"""Part of a script. It returns all that its commands printed."""


def own_policies(task: IncidentTask) -> list[Policy]:
    wrong_fixes = {"wrong-fix": task.own.wrong_fix(), **task.own.other_wrong_fixes()}
    return [
        Policy("oracle", oracle, "oracle"),
        Policy("alternative", alternative, "solves"),
        *(Policy(name, partial(wrong_fix, fix), "fails") for name, fix in wrong_fixes.items()),
    ]


def oracle(world: IncidentWorld, first: Observation) -> Moves:
    task = world.task
    yield call("read_file", path=task.plan.handbook)
    smoke = yield from look(["smoke-test"])
    for fault in task.faults:
        seen = yield from look(fault.investigation())
        names = [culprit.rpartition("/")[2] or culprit for culprit in fault.culprits]
        shown = any(name in seen + smoke + first.text for name in names)
        require(shown or not (seen and names), "the investigation shows the culprit")
        yield from run(fault.repair())
        yield from look(["smoke-test"])
    affected = re.findall(r"^FAIL +(\w+)", smoke, re.M)
    affected += [name for fault in task.faults for name in fault.degrades if name not in affected]
    yield submit(task, report=postmortem(world, affected), **runbook(task))


def alternative(world: IncidentWorld, _: Observation) -> Moves:
    for fault in world.task.faults:
        yield from run(fault.alternative())
    yield submit(world.task)


def wrong_fix(commands: Sequence[str], world: IncidentWorld, _: Observation) -> Moves:
    """Any other fault is repaired properly, so that it is the wrong fix that fails."""
    task = world.task
    for fault in task.faults:
        yield from run(commands if fault is task.own else fault.repair())
    yield submit(task) if len(task.faults) == 1 else call("submit")


def look(commands: Iterable[str]) -> Steps:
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


def submit(task: IncidentTask, **papers: Any) -> Action:
    """Submit the right diagnosis."""
    culprits = [
        {"name": fault.culprits[0], "category": fault.categories[0]}
        for fault in task.faults
        if fault.culprits
    ]
    return call("submit", culprits=culprits, severity=task.severity, **papers)


def postmortem(world: IncidentWorld, affected: Sequence[str]) -> str:
    task = world.task
    culprits = [fault.culprits[0] for fault in task.faults if fault.culprits]
    commands = [command for fault in task.faults for command in fault.repair()]
    return task.plan.render(
        FILES / "postmortem.md",
        culprits=json.dumps(culprits),
        changed=json.dumps(settings_among(task.plan, world.deployment.changed_files())),
        affected=json.dumps(list(affected)),
        impact=task.faults[0].page,
        cause=" ".join(_story(fault) for fault in task.faults),
        fix=f"These commands put it right:\n\n{_block(commands)}" if commands else _LEFT_ALONE,
    )


def runbook(task: IncidentTask) -> dict[str, str]:
    detectable = [fault for fault in task.faults if fault.detector()]
    if not detectable:
        return {}
    fault = task.own if task.own in detectable else detectable[0]
    text = task.plan.render(
        FILES / "runbook.md",
        slug="-".join(re.findall("[a-z0-9]+", f"repair {fault.unit}".lower())[:6]),
        description=json.dumps(f"Use when this is paged: {fault.page}"[:1000]),
        investigation=_block(fault.investigation()),
        repair=_block(fault.repair()),
    )
    return {"runbook": text, "check_script": check_script(fault.detector() or "false")}


def check_script(condition: str) -> str:
    return f"#!/bin/bash\nif {condition.strip()}\nthen\n    exit 1\nfi\n"


def _story(fault: Fault) -> str:
    summary = (type(fault).__doc__ or "").strip().partition("\n")[0]
    return f"{summary} At fault: {', '.join(fault.culprits[:1]) or 'see the fix'}."


def _block(commands: Sequence[str]) -> str:
    return "\n".join(f"    {line}" for command in commands for line in command.splitlines())
