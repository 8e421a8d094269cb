"""The environment: its families, its worlds and its policies."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pagergym.core.environment import Environment, Setup, Task
from pagergym.core.policy import Policy
from pagergym.core.world import World
from pagergym.envs.alerts.family import TIERS, AlertsFamily
from pagergym.envs.discovery import FamilyFolder


class Alerts(Environment[AlertsFamily]):
    """The `alerts` environment."""

    name = "alerts"
    summary = "Repair a monitoring repo, graded by replaying outages through Prometheus."
    version = 2
    tiers = tuple(TIERS)
    parts = ("solved", "progress")
    needs = "jail"

    def families(self) -> Mapping[str, AlertsFamily]:
        return FamilyFolder("pagergym.envs.alerts.families")

    def open(self, task: Task[AlertsFamily], setup: Setup) -> World:
        from pagergym.envs.alerts.world import AlertsWorld

        return AlertsWorld(task)

    def policies(self, task: Task[AlertsFamily]) -> Sequence[Policy]:
        from pagergym.envs.alerts.policies import policies_for

        return policies_for(task)
