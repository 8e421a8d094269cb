"""The `outage` environment."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from pagergym.core.environment import Environment, Setup, Task
from pagergym.core.policy import Policy
from pagergym.core.world import World
from pagergym.envs.discovery import FamilyFolder
from pagergym.envs.outage.family import TIERS, OutageFamily

if TYPE_CHECKING:
    from pagergym.envs.outage.task import OutageTask


class OutageEnvironment(Environment[OutageFamily]):
    """What needs the sandbox is imported on use, so that listing tasks stays quick."""

    name = "outage"
    summary = "Work an outage on a fleet under live traffic."
    tiers = TIERS
    needs = "fleet"
    parts = ("repair", "harm", "alert", "postmortem")
    part_notes: ClassVar = {
        "repair": "Every check passes after the fleet has run on unattended.",
        "harm": "Full at the reference's harm, nothing at that of idling. Paid if solved.",
        "alert": "A rule that is quiet when healthy and fires on a recurrence. Paid if solved.",
        "postmortem": "The cause, its start and the affected customers. Paid if solved.",
    }

    @cached_property
    def layers(self) -> tuple[tuple[str, ...], ...]:  # type: ignore[override]
        return tuple({f.fault.application.packages: None for f in self.families().values()})

    def families(self) -> Mapping[str, OutageFamily]:
        return FamilyFolder("pagergym.envs.outage.families")

    def open(self, task: Task[OutageFamily], setup: Setup) -> World:
        from pagergym.envs.outage.baselines import baselines_of
        from pagergym.envs.outage.world import OutageWorld

        drawn = self._draw(task)
        return OutageWorld(drawn, setup, baselines_of(drawn))

    def policies(self, task: Task[OutageFamily]) -> Sequence[Policy]:
        from pagergym.envs.outage.policies.audit import policies_for

        return policies_for(self._draw(task))

    def prefetch(self, task: Task[OutageFamily], copies: int) -> None:
        from pagergym.envs.outage.deployment import prefetch

        prefetch(self._draw(task), copies)

    def _draw(self, task: Task[OutageFamily]) -> OutageTask:
        from pagergym.envs.outage.task import OutageTask

        return OutageTask.draw(task, self.families())
