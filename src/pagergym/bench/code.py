"""One `code` grade against the usual tools, started cold on the same module and tests."""

from __future__ import annotations

import importlib.util
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import pagergym
from pagergym.bench.measurement import Measurement, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.core.policy import call
from pagergym.envs.code import worker
from pagergym.envs.code.policies import correct_files
from pagergym.envs.code.world import CodeWorld
from pagergym.sandbox import jail

_FAMILIES = ("rate-limit", "config-merge", "access-log")
_GRADES_EACH = 9


def measure(quick: bool) -> list[Measurement]:
    if not all(map(importlib.util.find_spec, ("mypy", "pytest"))):
        raise InfrastructureError("The comparison needs mypy and pytest: install the `dev` extra.")
    grades, colds = [], []
    worker.close_idle()
    first, _ = _grade(f"code/{_FAMILIES[0]}/medium/train/0")
    for family in _FAMILIES[:1] if quick else _FAMILIES:
        runs = [_grade(f"code/{family}/medium/train/0") for _ in range(_GRADES_EACH)]
        grades.append(statistics.median(took for took, _ in runs))
        colds.append(_cold_tools(runs[0][1]))
    grade, cold = statistics.mean(grades), statistics.mean(colds)
    return [
        Measurement("a process's first medium grade, which starts the jails", first, "s"),
        Measurement("a later one: checkers, all tests and planted bugs, in the jails", grade, "s"),
        Measurement("cold ruff, mypy --strict and pytest", cold, "s"),
        Measurement("a later grade's speed-up over the cold tools", cold / grade, "x", at_least=15),
    ]


def _grade(task: str) -> tuple[float, dict[str, str]]:
    """How long an accepted submission takes, and its files with a library that they can import."""
    with pagergym.make(task) as episode:
        episode.reset()
        world = episode.world
        assert isinstance(world, CodeWorld)
        assert world.task.library
        files = correct_files(world)
        took = seconds(lambda: episode.step(call("submit", files=files)))
        if not (episode.grade and episode.grade.solved):
            raise InfrastructureError(f"The reference solution of {task} was not accepted.")
        return took, files | {f"{world.task.library.package}.py": world.task.library.offline()}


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
