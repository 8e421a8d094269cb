"""What one `code` grade costs, and what reusing its jails saves."""

from __future__ import annotations

import statistics
from collections.abc import Callable

from pagergym.bench.measurement import Measurement, machine_cpu_seconds, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.envs import registry
from pagergym.envs.code.family import CodeFamily
from pagergym.envs.code.grading import worker
from pagergym.envs.code.grading.grader import Grader
from pagergym.envs.code.project import Project
from pagergym.envs.code.solutions import writer
from pagergym.envs.code.task import CodeTask

_FAMILIES = ("rate-limit", "config-merge", "access-log")
_REPEATS = 5


def measure(quick: bool) -> list[Measurement]:
    """Time the same grade in new jails and in reused ones."""
    ids = [f"code/{family}/medium/train/{index}" for index in range(3) for family in _FAMILIES]
    first, later = [], []
    for task_id in ids[: 1 if quick else None]:
        grade = _grading(task_id)
        worker.close_idle()
        first.append(_cost(grade))
        later += [_cost(grade) for _ in range(_REPEATS)]
    wall, cpu = map(statistics.fmean, zip(*later, strict=True))
    first_wall = statistics.fmean(wall for wall, _ in first)
    return [
        Measurement("a whole grade, planted bugs included", wall, "s"),
        Measurement("its CPU time", cpu, "s"),
        Measurement("the same grade when its jails must be started", first_wall, "s"),
        Measurement("speed-up from reusing jails", first_wall / wall, "x", at_least=2),
    ]


def _cost(work: Callable[[], None]) -> tuple[float, float]:
    before = machine_cpu_seconds()
    return seconds(work), machine_cpu_seconds() - before


def _grading(task_id: str) -> Callable[[], None]:
    resolved = registry.resolve(task_id)
    assert isinstance(resolved.family, CodeFamily)
    project = Project(CodeTask(resolved.family, resolved.id))
    files = project.reference() | writer.tests_for(project.task, project.suite.thorough)

    def grade() -> None:
        with Grader(project) as grader:
            review, hidden = grader.grade(files, attempt=1)
        if not (review.passed and hidden.share == 1):
            raise InfrastructureError(f"The reference solution of {task_id} was not accepted.")

    return grade
