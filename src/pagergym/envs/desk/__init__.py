"""An operations desk that four roles share: `it`, `manager`, `finance` and `oversight`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from pagergym.core.environment import TIERS, Environment, Family, Setup, Task
from pagergym.core.policy import Policy
from pagergym.core.world import World
from pagergym.envs.desk import drill


class Desk(Environment[Family]):
    name = "desk"
    summary = "Run an operations desk with three other roles, under enforced rights and budgets."
    tiers = ("drill", *TIERS)

    def families(self) -> Mapping[str, Family]:
        return {drill.FAMILY.name: drill.FAMILY}

    def open(self, task: Task[Family], setup: Setup) -> World:
        return drill.DrillWorld(task.id)

    def policies(self, task: Task[Family]) -> Sequence[Policy]:
        return drill.POLICIES


ENVIRONMENT = Desk()
