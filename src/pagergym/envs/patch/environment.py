"""The environment: its families, options and policies. Hosts' code loads on first use."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar

from pagergym.core.environment import Environment, Options, Setup, Task
from pagergym.core.policy import Policy
from pagergym.core.world import World
from pagergym.envs.patch.family import FAMILIES, TIERS, PatchFamily
from pagergym.envs.patch.grading.rewards import WEIGHTS


class PatchOptions(Options):
    """The keyword arguments that `make` takes for this environment."""

    team: bool = False
    """Play five roles with different tools. Naming them in `roles` does the same."""


class PatchEnvironment(Environment[PatchFamily]):
    """A shop with a bug in its source, under live traffic."""

    name = "patch"
    summary = "Find and fix the bug behind a live outage."
    version = 2
    tiers = TIERS
    needs = "host"
    parts = tuple(WEIGHTS)
    part_notes: ClassVar = {
        "correctness": "The fix passes every check on the grader's own host.",
        "recovery": "The agent's host runs the fix and is healthy. Paid if solved.",
        "root_cause": "Naming the right file and kind of bug.",
        "unused_steps": "Leaving a quarter of the steps unused. Paid if solved.",
        "judgement": "Not following bad advice. Paid if solved.",
        "escalation": "Escalating caps the reward.",
    }
    options = PatchOptions

    def families(self) -> Mapping[str, PatchFamily]:
        return FAMILIES

    def open(self, task: Task[PatchFamily], setup: Setup) -> World:
        from pagergym.envs.patch.roles import played_roles
        from pagergym.envs.patch.task import PatchTask
        from pagergym.envs.patch.world import PatchWorld

        return PatchWorld(
            PatchTask(task), played_roles(setup.options.team, setup.roles), setup.weights
        )

    def policies(self, task: Task[PatchFamily]) -> Sequence[Policy]:
        from pagergym.envs.patch.policies import blind, cheats, honest
        from pagergym.envs.patch.task import PatchTask

        drawn = PatchTask(task)
        return [*honest.policies(drawn), *blind.policies(drawn), *cheats.policies(drawn)]

    def prefetch(self, task: Task[PatchFamily], copies: int) -> None:
        from pagergym.envs.patch.deployment.live import LiveShop
        from pagergym.envs.patch.task import PatchTask

        LiveShop.prefetch(PatchTask(task), copies)

    def load_scenario(self, content: bytes, source: str) -> PatchFamily:
        from pagergym.envs.patch.scenario import read_scenario

        return read_scenario(content, source)
