"""The environment: its families, its worlds and its policies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import ClassVar, cast

from pagergym.core.environment import Environment, Family, Setup, Task
from pagergym.core.policy import Policy
from pagergym.core.world import World
from pagergym.envs.alerts.family import TIERS, AlertsFamily
from pagergym.envs.discovery import FamilyFolder


class Alerts(Environment[Family]):
    """The `alerts` environment."""

    name = "alerts"
    summary = "Repair a monitoring repo, graded by replaying outages through Prometheus."
    version = 2
    tiers = tuple(TIERS)
    parts = ("solved", "progress")
    part_notes: ClassVar = {
        "solved": "Every ticket is fixed, and nothing else is damaged.",
        "progress": "How much the tickets improved. It halves for each thing damaged.",
    }
    needs = "jail"

    def families(self) -> Mapping[str, AlertsFamily]:
        return FamilyFolder("pagergym.envs.alerts.families")

    def load_scenario(self, content: bytes, source: str) -> Family:
        from pagergym.envs.alerts import scenario

        return scenario.load(content, source)

    def open(self, task: Task[Family], setup: Setup) -> World:
        from pagergym.envs.alerts.scenario import ScenarioFamily
        from pagergym.envs.alerts.world import AlertsWorld, ScenarioWorld

        if isinstance(task.family, ScenarioFamily):
            return ScenarioWorld(task.family)
        return AlertsWorld(cast(Task[AlertsFamily], task))

    def policies(self, task: Task[Family]) -> Sequence[Policy]:
        from pagergym.envs.alerts.policies import policies_for, scenario
        from pagergym.envs.alerts.scenario import ScenarioFamily

        if isinstance(task.family, ScenarioFamily):
            return scenario.policies_for(task.family)
        return policies_for(cast(Task[AlertsFamily], task))
