"""What it costs to grade a patch, against what it costs to boot the shop."""

from __future__ import annotations

import statistics
from functools import partial

from pagergym.bench.measurement import Measurement, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Action
from pagergym.envs import registry
from pagergym.envs.patch.policies.moves import deploy
from pagergym.envs.patch.task import PatchTask
from pagergym.sandbox.pool import shared_pool
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site


def measure(quick: bool) -> list[Measurement]:
    families = sorted(registry.families("patch"))[:: 5 if quick else 1]
    boots, resets, steps, gradings = [], [], [], []
    for number, family in enumerate(families):
        boots.append(_boot_seconds(number))
        reset, step, grading = _episode_seconds(f"patch/{family}/medium/train/0")
        resets.append(reset)
        steps.append(step)
        gradings.append(grading)
    boot, grading = statistics.median(boots), statistics.median(gradings)
    return [
        Measurement("cold reset of a healthy host", boot, "s"),
        Measurement("cold reset, up to the page", statistics.median(resets), "s"),
        Measurement("step, with its burst of traffic", statistics.median(steps), "s"),
        Measurement("grading a fix, with no host ready", grading, "s"),
        Measurement("grading / cold host reset", grading / boot, "x", at_most=4),
    ]


def _boot_seconds(seed: int) -> float:
    with Site(Plan.draw(seed)) as site:
        return seconds(site.start)


def _episode_seconds(name: str) -> tuple[float, float, float]:
    """A reset, a step, and the grading of the oracle's fix."""
    task = PatchTask(registry.resolve(name))  # type: ignore[arg-type]
    with registry.make(name) as episode:
        reset = seconds(episode.reset)
        step = seconds(partial(episode.step, Action(tool="wait")))
        for move in deploy(task, "oracle"):
            episode.step(move.action)
        shared_pool().clear()  # so that the boot of the grader's host is counted
        grading = seconds(episode.finish)
        if not (episode.grade and episode.grade.solved):
            raise InfrastructureError(f"The oracle's fix did not solve {name}: {episode.grade}")
    return reset, step, grading
