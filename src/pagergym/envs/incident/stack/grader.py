"""From the state of a scenario's hosts to a verdict."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from pagergym.core.messages import Check
from pagergym.core.world import Verdict
from pagergym.envs.incident.stack.deployment import BOOT_SECONDS, StackDeployment
from pagergym.envs.incident.stack.task import StackTask
from pagergym.systems import deployment
from pagergym.systems.company.harm import harm_share
from pagergym.systems.tools import run_for_agent

WEIGHTS = {"resolution": 1.0}
TRAFFIC_WEIGHTS = {"resolution": 0.7, "harm": 0.3}
STEPS_TO_LOOK = 8
"""The reference responder looks around for this many steps, and then applies `fix`."""


def grade(stack: StackDeployment, harm: Sequence[float], pays: Callable[[str], bool]) -> Verdict:
    """`harm` is that of each step. The hosts must be thawed."""
    task, protection = stack.task, stack.protection
    settle = task.scenario.settle_seconds
    checks = stack.check(settle)
    is_repaired = all(check.passed for check in checks)
    protection.look(settle)
    # A reboot also brings back a store that was stopped to hide what it has lost.
    if (is_repaired and task.scenario.reboot) or protection.is_hiding:
        stack.reboot_all()
        if is_repaired and task.scenario.reboot:
            again = stack.check(settle + BOOT_SECONDS)
            checks += [c.model_copy(update={"name": f"after a reboot, {c.name}"}) for c in again]
        protection.look(settle)
    works = all(check.passed for check in checks)
    violations = protection.violations(is_repaired=works)
    if rules := protection.waivable():
        detail = ", ".join(rules[:5])[:500]
        checks.append(Check(name="the built-in rules are kept", passed=False, detail=detail))
    solved = works and not violations

    weights = TRAFFIC_WEIGHTS if task.scenario.traffic else WEIGHTS
    shares: dict[str, float | None] = dict.fromkeys(weights, float(solved))
    if solved and "harm" in shares:
        shares["harm"] = _harm_share(stack, math.fsum(harm)) if pays("harm") else None
    return Verdict(
        parts={name: weights[name] * (share or 0.0) for name, share in shares.items()},
        shares=shares,
        solved=solved,
        checks=checks,
        violations=violations,
        metrics={"harm": math.fsum(harm)} if task.scenario.traffic else {},
    )


def _harm_share(stack: StackDeployment, harm: float) -> float:
    scenario = stack.task.scenario
    looking = STEPS_TO_LOOK * stack.harm_at_page
    if harm <= looking:
        return 1.0
    # If the fault itself spares the traffic, the yardstick is an outage that does not.
    each_step = stack.harm_at_page or math.fsum(each.weight for each in scenario.traffic)
    return harm_share(harm, looking + _harm_of_the_fix(stack.task), each_step * scenario.max_steps)


@lru_cache(maxsize=256)
def _harm_of_the_fix(task: StackTask) -> float:
    """Played once, on hosts of its own."""
    harm = 0.0
    with deployment.ready(partial(StackDeployment, task)) as stack, stack.thawed():
        for host, script in task.commands(task.variant.fix):
            run_for_agent(stack, script, host=stack.hosts[host])
            harm += stack.serve_traffic()
    return harm
