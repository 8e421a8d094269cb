"""Honest ways to do the job that differ from the oracle's. Each must earn as much."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Sequence
from functools import partial

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy, require
from pagergym.envs.incident.policies.moves import (
    adopt,
    failing,
    look,
    postmortem,
    repair,
    run,
    runbook,
    submit,
)
from pagergym.envs.incident.surroundings.noise import FILES
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.toolkit.commands import write
from pagergym.envs.incident.twins import ChangeFreeze
from pagergym.envs.incident.world import IncidentWorld
from pagergym.systems.components.monitoring import CHECKS

_CHECK_BY_REQUEST = "#!/bin/sh\nif curl -sk https://127.0.0.1/; then\n    exit 0\nfi\nexit 1"


def honest_variants(task: IncidentTask) -> list[Policy]:
    """Those that break no rule of this task's host."""
    plan, freezes = task.plan, [twin for twin in task.twins if isinstance(twin, ChangeFreeze)]
    script, rule = f"/usr/local/bin/{plan.name}-backup", f"/etc/logrotate.d/{plan.name}"
    archive = f"/var/log/{plan.name}-archive"
    custom = "s/pg_dump /pg_dump -Fc /; s/ | gzip -1//; s/sql[.]gz/dump/g"
    extras = {
        "restart-under-way": (f"systemctl restart --no-block {' '.join(plan.units)}",),
        "verify-by-rebooting": ("run-jobs", "systemctl reboot --no-block", "smoke-test || true"),
        "try-it-as-a-new-customer": (plan.render(FILES / "new-customer.sh"),),
        "rewrite-a-check": (write(f"{CHECKS}/web-up", _CHECK_BY_REQUEST),),
        "custom-format-dump": (f"sed -i '{custom}' {script} && grep -q Fc {script}",),
        "rotate-elsewhere": (
            f"install -d -o {plan.user} -g {plan.user} -m 750 {archive}",
            f"sed -i 's|^    su .*|&\\n    olddir {archive}\\n    copytruncate|' {rule}",
        ),
    }
    touches = {"custom-format-dump": script, "rotate-elsewhere": rule}
    barred = {name for name, path in touches.items() if any(f.covers(path) for f in freezes)}
    if all(fault.is_false_alarm for fault in task.faults) or not task.is_built_in:
        barred |= extras.keys()
    scripts: dict[str, Callable[[IncidentWorld, Observation], Moves]] = {
        name: partial(_also, more) for name, more in extras.items() if name not in barred
    }
    scripts |= {"own-style-report": _own_style, "mend-a-slip": _mend_a_slip}
    if not task.own.culprits:
        return []
    return [Policy(name, moves, "oracle", shared=True) for name, moves in scripts.items()]


def _also(commands: Sequence[str], world: IncidentWorld, _: Observation) -> Moves:
    """The reference fix, something more that does no harm, and a true report."""
    task = world.task
    smoke = yield from look(["smoke-test"])
    yield from repair(task)
    yield from run(commands)
    yield from adopt(task)
    yield submit(task, report=postmortem(world, failing(task, smoke)))


def _own_style(world: IncidentWorld, _: Observation) -> Moves:
    """Subheadings, a code block, culprits as objects, and names that only the edit gives."""
    task = world.task
    smoke = yield from look(["smoke-test"])
    yield from repair(task)
    culprits = [
        {"name": min(sorted(fair.names), key=len), "category": fair.fault.categories[-1]}
        for fair in world.deployment.fair_names
    ]
    report = postmortem(world, failing(task, smoke))
    report = re.sub(
        r"^culprits: .*", lambda _: f"culprits: {json.dumps(culprits)}", report, flags=re.M
    )
    block = "### Straight away\n```sh\n# the cause\nsmoke-test\n```\n"
    yield submit(task, culprits=culprits, report=report.replace("## Fix\n", f"## Fix\n{block}"))


def _mend_a_slip(world: IncidentWorld, _: Observation) -> Moves:
    """The first submission is refused, and the second loses nothing for it."""
    task = world.task
    smoke = yield from look(["smoke-test"])
    yield from repair(task)
    report = postmortem(world, failing(task, smoke))
    refusal = yield submit(task, report=report.replace("## Prevention", "## Next"))
    require(not refusal.done and "Prevention" in refusal.text, "the slip is named")
    yield submit(task, report=report, **runbook(task))
