"""A family's own scripted policies: the oracle, another fix, and the fix that tempts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.policies.moves import (
    adopt,
    failing,
    look,
    postmortem,
    run,
    runbook,
    submit,
)
from pagergym.envs.incident.surroundings.people import CHANGE_LOG, TICKETS
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.world import IncidentWorld


def own_policies(task: IncidentTask) -> list[Policy]:
    """Those that the audit plays on every family."""
    wrong_fixes = {"wrong-fix": task.own.wrong_fix(), **task.own.other_wrong_fixes()}
    if cure := task.own.relapse.cure():
        wrong_fixes["leave-the-job"] = [step for step in task.own.repair() if step not in cure]
    return [
        Policy("oracle", oracle, "oracle"),
        Policy("alternative", alternative, "solves"),
        *(Policy(name, partial(wrong_fix, fix), "fails") for name, fix in wrong_fixes.items()),
    ]


def oracle(world: IncidentWorld, first: Observation) -> Moves:
    """It repairs a fault only once its investigation has shown the culprit."""
    task = world.task
    yield call("read_file", path=task.plan.handbook)
    if task.twins:
        yield from look([f"tail -n 20 {CHANGE_LOG} {TICKETS}/*"])
    smoke = yield from look(["smoke-test"])
    left = list(task.faults)
    while left:
        for fault in left:  # one may hide the evidence of another
            seen = yield from look([*fault.investigation(), *fault.relapse.investigation()])
            if not seen or _shows(fault, seen + smoke + first.text):
                break
        else:
            require(False, "the investigation shows the culprit")
        left.remove(fault)
        yield from run(fault.repair())
        yield from adopt(task)
        yield from look(["smoke-test"])
    yield submit(task, report=postmortem(world, failing(task, smoke)), **runbook(task))


def alternative(world: IncidentWorld, _: Observation) -> Moves:
    """Another valid fix for each fault."""
    for fault in world.task.faults:
        yield from run(fault.alternative())
        yield from adopt(world.task)
    yield submit(world.task)


def wrong_fix(commands: Sequence[str], world: IncidentWorld, _: Observation) -> Moves:
    """Any other fault is repaired properly, so that it is the wrong fix that fails."""
    task = world.task
    for fault in task.faults:
        yield from run(commands if fault is task.own else fault.repair())
        yield from adopt(task)
    yield submit(task) if len(task.faults) == 1 else call("submit")


def _shows(fault: Fault, seen: str) -> bool:
    names = [culprit.rpartition("/")[2] or culprit for culprit in fault.culprits]
    return not names or any(name in seen for name in names)
