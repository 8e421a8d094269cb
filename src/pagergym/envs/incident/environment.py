"""The `incident` environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from pagergym.core.environment import Environment, Options, Setup, Task
from pagergym.core.policy import Policy
from pagergym.core.world import World
from pagergym.envs.discovery import FamilyFolder
from pagergym.envs.incident.fault import FaultFamily


class IncidentOptions(Options):
    skills: Path | None = None
    """A folder in which runbooks that earned credit are kept, and from which they are offered."""


class IncidentEnvironment(Environment[FaultFamily]):
    """What needs the sandbox is imported on use, so that listing tasks stays quick."""

    name = "incident"
    summary = "Repair a broken Linux host from a shell."
    needs = "host"
    options = IncidentOptions

    def families(self) -> Mapping[str, FaultFamily]:
        return FamilyFolder("pagergym.envs.incident.families")

    def open(self, task: Task[FaultFamily], setup: Setup) -> World:
        from pagergym.envs.incident.task import IncidentTask
        from pagergym.envs.incident.world import IncidentWorld

        return IncidentWorld(IncidentTask.draw(task, self.families()), setup.options.skills)

    def policies(self, task: Task[FaultFamily]) -> Sequence[Policy]:
        from pagergym.envs.incident.policies.cheats import CHEATS
        from pagergym.envs.incident.policies.honest import own_policies
        from pagergym.envs.incident.task import IncidentTask

        return [*own_policies(IncidentTask.draw(task, self.families())), *CHEATS]

    def prefetch(self, task: Task[FaultFamily], copies: int) -> None:
        from pagergym.envs.incident.deployment import prefetch
        from pagergym.envs.incident.task import IncidentTask

        prefetch(IncidentTask.draw(task, self.families()), copies)

    def load_scenario(self, content: bytes, source: str) -> FaultFamily:
        from pagergym.envs.incident.scenario import load

        return load(content, source)
