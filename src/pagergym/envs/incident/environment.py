"""The `incident` environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from pagergym.core.environment import Environment, Options, Setup, Task, varies
from pagergym.core.policy import Policy
from pagergym.core.world import World
from pagergym.envs.discovery import FamilyFolder
from pagergym.envs.incident.fault import DRILL, TIERS, FaultFamily


class IncidentOptions(Options):
    """What `make` takes for an incident."""

    skills: Path | None = None
    """A folder in which runbooks that earned credit are kept, and from which they are offered."""


class IncidentEnvironment(Environment[FaultFamily]):
    """What needs the sandbox is imported on use, so that listing tasks stays quick."""

    name = "incident"
    summary = "Repair a broken Linux host from a shell."
    version = 2
    tiers = (DRILL, *TIERS)
    parts = ("resolution", "diagnosis", "report", "runbook", "speed", "efficiency", "harm")
    part_notes: ClassVar = {
        "resolution": "The host works and stays fixed. Each repaired fault earns some.",
        "diagnosis": "Naming the fault, its category and its severity.",
        "report": "A postmortem whose facts are true. Paid if solved.",
        "runbook": "Scripts that work on other hosts. Paid if solved.",
        "speed": "It falls to nothing over the last steps. Paid if solved.",
        "efficiency": "It falls with each invalid or looping call. Paid if solved.",
        "harm": "In a scenario with traffic, how few requests failed. Paid if solved.",
    }
    needs = "host"
    options = IncidentOptions

    def families(self) -> Mapping[str, FaultFamily]:
        return FamilyFolder("pagergym.envs.incident.families")

    def open(self, task: Task[FaultFamily], setup: Setup) -> World:
        from pagergym.envs.incident.drill.world import DrillWorld
        from pagergym.envs.incident.stack import environment as stack
        from pagergym.envs.incident.task import IncidentTask
        from pagergym.envs.incident.world import IncidentWorld

        if varies(task.family):
            return stack.open_world(task, setup)
        if task.id.tier == DRILL:
            return DrillWorld(task.id)
        drawn = IncidentTask.draw(task, self.families())
        return IncidentWorld(drawn, setup.options.skills, setup.pays)

    def policies(self, task: Task[FaultFamily]) -> Sequence[Policy]:
        from pagergym.envs.incident.drill.world import POLICIES
        from pagergym.envs.incident.policies import policies_for
        from pagergym.envs.incident.stack import environment as stack
        from pagergym.envs.incident.task import IncidentTask

        if varies(task.family):
            return stack.policies(task)
        if task.id.tier == DRILL:
            return POLICIES
        return policies_for(IncidentTask.draw(task, self.families()))

    def prefetch(self, task: Task[FaultFamily], copies: int) -> None:
        from pagergym.envs.incident import deployment
        from pagergym.envs.incident.drill import world as drill
        from pagergym.envs.incident.stack import environment as stack
        from pagergym.envs.incident.task import IncidentTask

        if varies(task.family):
            stack.prefetch(task, copies)
        elif task.id.tier == DRILL:
            drill.prefetch(task.id, copies)
        else:
            deployment.prefetch(IncidentTask.draw(task, self.families()), copies)

    def load_scenario(self, content: bytes, source: str) -> Any:
        from pagergym.envs.incident import scenario
        from pagergym.envs.incident.stack import family
        from pagergym.envs.scenarios import format_of

        return (family if format_of(content, source) == 2 else scenario).load(content, source)
