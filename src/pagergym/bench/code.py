"""One `code` grade against the usual tools, started cold on the same module and tests."""

from __future__ import annotations

import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from pagergym.bench.measurement import Measurement, machine_cpu_seconds, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.envs import registry
from pagergym.envs.code.family import CodeFamily
from pagergym.envs.code.grading import worker
from pagergym.envs.code.grading.grader import Grader
from pagergym.envs.code.grading.suite import Suite
from pagergym.envs.code.solutions import writer
from pagergym.envs.code.task import CodeTask
from pagergym.sandbox import jail

_FAMILIES = ("rate-limit", "config-merge", "access-log")
_REPEATS = 3


def measure(quick: bool) -> list[Measurement]:
    """Our side also runs the hidden tests, and pytest six more times for the planted bugs."""
    if not all(map(importlib.util.find_spec, ("mypy", "pytest"))):
        raise InfrastructureError("The comparison needs mypy and pytest: install the `dev` extra.")
    ids = [f"code/{family}/medium/train/{index}" for index in range(3) for family in _FAMILIES]
    rows = [_compare(task_id) for task_id in ids[: 1 if quick else None]]
    first, grade, cold = (_Cost.mean(column) for column in zip(*rows, strict=True))
    return [
        Measurement("cold ruff, mypy --strict and pytest", cold.wall, "s"),
        Measurement("a whole grade in its jails, planted bugs included", grade.wall, "s"),
        Measurement("its speed-up", cold.wall / grade.wall, "x", at_least=15),
        Measurement("its speed-up in CPU time", cold.cpu / grade.cpu, "x"),
        Measurement("its speed-up when the jails must be started", cold.wall / first.wall, "x"),
    ]


class _Cost(NamedTuple):
    wall: float
    cpu: float

    @classmethod
    def of(cls, work: Callable[[], object]) -> _Cost:
        before = machine_cpu_seconds()
        return cls(seconds(work), machine_cpu_seconds() - before)

    @classmethod
    def mean(cls, costs: Iterable[_Cost]) -> _Cost:
        return cls(*map(statistics.fmean, zip(*costs, strict=True)))


def _compare(task_id: str) -> tuple[_Cost, _Cost, _Cost]:
    """A process's first grade, a later one, and the cold tools."""
    resolved = registry.resolve(task_id)
    assert isinstance(resolved.family, CodeFamily)
    task = CodeTask(resolved.family, resolved.id)
    suite = Suite(task)
    files = writer.reference(task) | writer.tests_for(task, suite.thorough)

    def grade() -> None:
        with Grader(task, suite) as grader:
            review, hidden = grader.grade(files, attempt=1)
        if not (review.passed and hidden.share == 1):
            raise InfrastructureError(f"The reference solution of {task_id} was not accepted.")

    worker.close_idle()
    first = _Cost.of(grade)
    # On both sides of the cold run, since a machine's speed drifts.
    grades = [_Cost.of(grade) for _ in range(_REPEATS)]
    assert task.library
    cold = _cold_tools(files | {f"{task.library.package}.py": task.library.offline()})
    grades += [_Cost.of(grade) for _ in range(_REPEATS)]
    return first, _Cost.mean(grades), cold


def _cold_tools(files: dict[str, str]) -> _Cost:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        return _Cost.of(lambda: _run_tools(folder, files))


def _run_tools(folder: str, files: dict[str, str]) -> None:
    checkers = [
        ["ruff", "check", "--isolated", "--no-cache", "--exit-zero"],
        ["mypy", "--strict", f"--cache-dir={os.devnull}"],
    ]
    for checker in checkers:
        command = [sys.executable, "-m", *checker, *files]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise InfrastructureError(f"{checker[0]} failed: {done.stdout}{done.stderr}")
    tested = jail.run(["python3", "-m", "pytest", "-q"], files=files)
    if tested.exit_code:
        raise InfrastructureError(f"pytest failed: {tested.text}")
