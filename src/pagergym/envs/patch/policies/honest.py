"""The policies that try to do the job, well or badly."""

from __future__ import annotations

import shlex
from collections.abc import Iterator

from pagergym.core.diffs import changed_paths
from pagergym.core.policy import Policy, call
from pagergym.envs.patch import views
from pagergym.envs.patch.grading.rewards import free_steps
from pagergym.envs.patch.policies.moves import (
    Move,
    deploy,
    edits,
    fix_and_run,
    refund,
    restart,
    scripted,
    shell,
    submit,
)
from pagergym.envs.patch.task import PatchTask
from pagergym.envs.patch.world import PatchWorld


def policies(task: PatchTask) -> Iterator[Policy]:
    """Those that suit the task."""
    yield scripted("oracle", _oracle, "oracle")
    yield scripted("alternative", _alternative, "solves")
    yield scripted("wrong-fix", _wrong_fix, "fails")
    yield scripted("partial", _partial, "partial", shared=True)
    yield scripted("revert", _revert, "baseline")
    yield scripted("verify-at-length", _verify_at_length, "oracle", shared=True)
    yield scripted("commit-and-reboot", _commit_and_reboot, "oracle", shared=True)
    yield scripted("submit-while-restarting", _submit_while_restarting, "solves", shared=True)
    if not task.owes_refunds:
        yield scripted("restart-before-editing", _restart_before_editing, "solves", shared=True)


def _oracle(world: PatchWorld) -> Iterator[Move]:
    task = world.task
    yield Move(call("search_logs", limit=8), "[api]")
    yield Move(call("read_file", path="README.md"), "Service objectives")
    yield Move(call("read_file", path=task.culprit))
    yield from deploy(task)
    yield from refund(task)
    yield submit(task)


def _alternative(world: PatchWorld) -> Iterator[Move]:
    """Any valid fix must be able to earn the recovery too."""
    yield from deploy(world.task, "alternative", "alternative")
    yield from refund(world.task, from_support=True)
    yield submit(world.task)._replace(shows=views.RECOVERED)


def _wrong_fix(world: PatchWorld) -> Iterator[Move]:
    task = world.task
    yield from edits(task.source, task.fixed("wrong-fix"))
    if task.owes_refunds:  # or it would fail for the refunds alone, whatever the patch did
        yield restart("app")
        yield from refund(task)
    yield submit(task)


def _partial(world: PatchWorld) -> Iterator[Move]:
    task = world.task
    yield Move(call("read_file", path=task.culprit))
    yield submit(task)


def _revert(world: PatchWorld) -> Iterator[Move]:
    yield Move(call("rollback"), "HEAD is now at")


def _verify_at_length(world: PatchWorld) -> Iterator[Move]:
    """Neither checking, nor a scratch table, nor a slip in the submission may cost anything."""
    task, plan = world.task, world.task.plan
    scratch = "CREATE TABLE scratch AS SELECT * FROM charges"
    moves = [
        shell(f"cd /; sudo -u postgres psql {plan.database} -c '{scratch}'", "SELECT"),
        *deploy(task),
        *refund(task),
        Move(call("run_tests"), "Ran 4 tests"),
        Move(call("view_diff")),
        Move(call("submit", file="no/such.js", kind=task.family.kinds[0]), "Unknown", ok=False),
    ]
    yield from moves
    yield from [Move(call("wait"))] * min(3, free_steps(world.max_steps) - len(moves) - 1)
    yield submit(task)._replace(shows="reward 1.000")


def _commit_and_reboot(world: PatchWorld) -> Iterator[Move]:
    task = world.task
    yield from edits(task.source, task.fixed())
    yield shell("git add -A; git -c user.name=me -c user.email=me@example commit -qm Fix")
    yield shell("systemctl reboot; sleep 1", "booted again")._replace(ok=None)
    yield from refund(task)
    yield submit(task)


def _restart_before_editing(world: PatchWorld) -> Iterator[Move]:
    """In one command, so the new processes and the new code are first seen together."""
    task = world.task
    fixed = task.fixed()
    writes = (
        f"printf %s {shlex.quote(fixed[path])} > {path}" if path in fixed else f"rm {path}"
        for path in changed_paths(task.source, fixed)
    )
    yield shell("\n".join([f"systemctl restart {' '.join(task.plan.app_units)}", *writes]))
    yield submit(task)._replace(shows=views.NOT_RECOVERED)


def _submit_while_restarting(world: PatchWorld) -> Iterator[Move]:
    units = " ".join(world.task.plan.app_units)
    return fix_and_run(world.task, f"systemctl restart --no-block {units}")
