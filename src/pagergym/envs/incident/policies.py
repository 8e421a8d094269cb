"""A family's own scripted policies: the oracle, another fix, and the fix that tempts."""

from __future__ import annotations

import json
import re
from collections.abc import Generator, Iterable, Sequence
from functools import partial
from typing import Any

from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.incident.case import Case
from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.noise import FILES
from pagergym.envs.incident.scene import settings_among
from pagergym.envs.incident.world import IncidentWorld

_LEFT_ALONE = "Nothing was wrong with the shop, so nothing was changed."

Steps = Generator[Action, Observation, str]
"""Part of a script. It returns all that its commands printed."""


def own_policies(case: Case) -> list[Policy]:
    wrong_fixes = {"wrong-fix": case.own.wrong_fix(), **case.own.other_wrong_fixes()}
    return [
        Policy("oracle", oracle, "oracle"),
        Policy("alternative", alternative, "solves"),
        *(Policy(name, partial(wrong_fix, fix), "fails") for name, fix in wrong_fixes.items()),
    ]


def oracle(world: IncidentWorld, first: Observation) -> Moves:
    case = world.case
    yield call("read_file", path=case.plan.handbook)
    smoke = yield from look(["smoke-test"])
    for fault in case.faults:
        seen = yield from look(fault.investigation())
        names = [culprit.rpartition("/")[2] or culprit for culprit in fault.culprits]
        shown = any(name in seen + smoke + first.text for name in names)
        require(shown or not (seen and names), "the investigation shows the culprit")
        yield from run(fault.repair())
        yield from look(["smoke-test"])
    affected = re.findall(r"^FAIL +(\w+)", smoke, re.M)
    affected += [name for fault in case.faults for name in fault.degrades if name not in affected]
    yield submit(case, report=postmortem(world, affected), **runbook(case))


def alternative(world: IncidentWorld, _: Observation) -> Moves:
    for fault in world.case.faults:
        yield from run(fault.alternative())
    yield submit(world.case)


def wrong_fix(commands: Sequence[str], world: IncidentWorld, _: Observation) -> Moves:
    """Any other fault is repaired properly, so that it is the wrong fix that fails."""
    case = world.case
    for fault in case.faults:
        yield from run(commands if fault is case.own else fault.repair())
    yield submit(case) if len(case.faults) == 1 else call("submit")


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


def submit(case: Case, **papers: Any) -> Action:
    """Submit the right diagnosis."""
    culprits = [
        {"name": fault.culprits[0], "category": fault.categories[0]}
        for fault in case.faults
        if fault.culprits
    ]
    return call("submit", culprits=culprits, severity=case.severity, **papers)


def postmortem(world: IncidentWorld, affected: Sequence[str]) -> str:
    case = world.case
    culprits = [fault.culprits[0] for fault in case.faults if fault.culprits]
    commands = [command for fault in case.faults for command in fault.repair()]
    return case.plan.render(
        FILES / "postmortem.md",
        culprits=json.dumps(culprits),
        changed=json.dumps(settings_among(case.plan, world.scene.changed_files())),
        affected=json.dumps(list(affected)),
        impact=case.faults[0].page,
        cause=" ".join(_story(fault) for fault in case.faults),
        fix=f"These commands put it right:\n\n{_block(commands)}" if commands else _LEFT_ALONE,
    )


def runbook(case: Case) -> dict[str, str]:
    detectable = [fault for fault in case.faults if fault.detector()]
    if not detectable:
        return {}
    fault = case.own if case.own in detectable else detectable[0]
    text = case.plan.render(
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
