"""What an incident costs in a group of eight episodes on one task, as RL plays them."""

from __future__ import annotations

import secrets
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

from pagergym.agents.factory import NOOP, policies_of
from pagergym.bench.host import bare_boot_cpu_seconds
from pagergym.bench.measurement import Measurement, machine_cpu_seconds
from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy, call, named
from pagergym.core.threads import usable_cores
from pagergym.envs import registry
from pagergym.runs.audit import Case, run_case

_GROUP = 8
_FAMILIES = ("backup-never-runs", "wrong-upstream", "missing-grant")
_NO_PAPERWORK = {"resolution": 0.8, "diagnosis": 0.2}


def measure(quick: bool) -> list[Measurement]:
    """Each row has tasks that no other met. A model words each runbook anew, so that row counts."""
    families = _FAMILIES[:1] if quick else _FAMILIES
    run_case(Case(f"incident/{families[0]}/easy/train/0", NOOP))  # caches are filled once
    unit = bare_boot_cpu_seconds()

    def row(name: str, index: int, target: int | None, **settings: Any) -> Measurement:
        tasks = [f"incident/{family}/medium/train/{index}" for family in families]
        cost = _cpu_seconds(tasks, **settings) / (len(tasks) * _GROUP) / unit
        return Measurement(name, cost, "bare boots of CPU", at_most=target)

    found = [
        Measurement("a bare boot", unit, "s of CPU"),
        row("without paperwork", 1000, 4, weights=_NO_PAPERWORK),
        row("full marks, each with a runbook of its own", 1001, 7, reworded=True),
    ]
    return found if quick else [*found, row("full marks, all with the same runbook", 1002, None)]


def _cpu_seconds(tasks: list[str], *, reworded: bool = False, **overrides: Any) -> float:
    cases = []
    for task in tasks:
        oracle = named(policies_of(registry.resolve(task)), "oracle")
        assert oracle
        policy = replace(oracle, script=partial(_reworded, oracle)) if reworded else oracle
        cases += [Case(task, policy)] * _GROUP
    play = partial(run_case, overrides={"reward_mode": "outcome", **overrides})
    before = machine_cpu_seconds()
    with ThreadPoolExecutor(usable_cores()) as threads:
        for finding in threads.map(play, cases):
            if finding.problems or finding.reward is None or finding.reward < 0.999:
                raise InfrastructureError(f"The oracle lost marks: {finding}")
    return machine_cpu_seconds() - before


def _reworded(oracle: Policy, world: object, first: Observation) -> Moves:
    """The oracle, with scripts that no other episode has, and so with a trial of their own."""
    moves = oracle.script(world, first)
    action = next(moves)
    while action.tool != "submit":
        action = moves.send((yield action))
    script = f"{action.args['check_script']}# {secrets.token_hex(8)}\n"
    yield call("submit", **{**action.args, "check_script": script})
