"""One `code` grade against the usual tools, started cold on the same module and tests."""

from __future__ import annotations

import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from pagergym.bench.measurement import Measurement, median_seconds, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.envs import registry
from pagergym.envs.code import solutions, worker
from pagergym.envs.code.assignment import Assignment
from pagergym.envs.code.cases import Cases
from pagergym.envs.code.family import CodeFamily
from pagergym.envs.code.judge import Judge
from pagergym.sandbox import jail

_FAMILIES = ("rate-limit", "config-merge", "access-log")
_REPEATS = 7


def measure(quick: bool) -> list[Measurement]:
    """The target is on like for like. Planted bugs add six runs of pytest to our side only."""
    if not all(map(importlib.util.find_spec, ("mypy", "pytest"))):
        raise InfrastructureError("The comparison needs mypy and pytest: install the `dev` extra.")
    families = _FAMILIES[:1] if quick else _FAMILIES
    rows = [_time(f"code/{family}/medium/train/0") for family in families]
    fresh, tested, whole, cold = map(statistics.mean, zip(*rows, strict=True))
    return [
        Measurement("cold ruff, mypy --strict and pytest", cold, "s"),
        Measurement("grade: lint, types, grounding, own and hidden tests", tested, "s"),
        Measurement("its speed-up", cold / tested, "x", at_least=15),
        Measurement("its speed-up when the jail must be started", cold / fresh, "x"),
        Measurement("its speed-up with the planted bugs too", cold / whole, "x"),
    ]


def _time(task_id: str) -> tuple[float, float, float, float]:
    resolved = registry.resolve(task_id)
    assert isinstance(resolved.family, CodeFamily)
    task = Assignment(resolved.family, resolved.id)
    cases = Cases(task)
    files = solutions.reference(task) | solutions.tests_for(task, cases.thorough)

    def grade(*, planted_bugs: bool = False) -> None:
        with Judge(task, cases) as judge:
            review = judge.review(files, attempt=1)
            if planted_bugs:
                passed = judge.examine(files, review).share == 1
            else:
                passed = judge.hidden_passes(files) == len(cases.hidden)
        if not (passed and review.passed):
            raise InfrastructureError(f"The reference solution of {task_id} was not accepted.")

    worker.close_idle()
    fresh = seconds(grade)
    tested = median_seconds(grade, _REPEATS)
    whole = median_seconds(lambda: grade(planted_bugs=True), _REPEATS)
    assert task.library
    cold = _cold_tools(files | {f"{task.library.package}.py": task.library.offline()})
    return fresh, tested, whole, cold


def _cold_tools(files: dict[str, str]) -> float:
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        return seconds(lambda: _run_tools(folder, files))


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
