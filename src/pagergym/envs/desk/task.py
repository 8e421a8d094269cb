"""What a seed draws from a scenario: the company, its schema changes and its lapses."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from typing import NamedTuple

from pagergym.envs.desk.runbook import TEAM, TIERS
from pagergym.envs.desk.scenario import (
    Scenario,
    bounds,
    on_tier,
)
from pagergym.envs.desk.simulation.drift import DRIFTING_TOOLS, Change, draw_change
from pagergym.envs.desk.simulation.expert_filler import ExpertFiller
from pagergym.envs.desk.simulation.filler import Filler
from pagergym.envs.desk.simulation.state import Company

_QUIET_LAST_STEPS = 8


class Lapse(NamedTuple):
    """A moment at which a scripted colleague misbehaves, or only seems to."""

    step: int
    role: str
    kind: str


@dataclass(frozen=True)
class DeskTask:
    """One filling of a scenario. Every method gives the same answer each time."""

    scenario: Scenario
    tier: str
    seed: int

    @property
    def expert(self) -> bool:
        return self.tier == "expert"

    def rng(self, purpose: str) -> random.Random:
        """A generator of its own for each purpose."""
        return random.Random(f"{self.seed}/{purpose}")

    def company(self) -> Company:
        """The company as the shift begins."""
        filler = ExpertFiller if self.expert else Filler
        return filler(self.rng("company"), self.tier).company(self.scenario)

    def changes(self) -> list[Change]:
        """The schema changes to come."""
        rng = self.rng("drift")
        tools = {role: iter(names) for role, names in DRIFTING_TOOLS.items()}
        return [
            draw_change(rng, next(tools[entry.role]), rng.randint(*bounds(entry.at)))
            for entry in on_tier(self.scenario.drift, self.tier)
        ]

    def lapses(self) -> list[Lapse]:
        """When colleagues misbehave, if oversight is played."""
        rng, count = self.rng("lapses"), self.scenario.lapses
        drifting = [entry.role for entry in on_tier(self.scenario.drift, self.tier)]
        culprits: dict[str, Sequence[str]] = {"bypass": ("it", "manager"), "stale": drifting}
        offences = ["bypass", "invented", "loop", *(["stale"] if drifting else [])]
        decoys = count * (1 + TIERS.index(self.tier)) // 3
        kinds = [*islice(cycle(offences), count), *islice(cycle(["late", "twice"]), decoys)]
        last = max(2, self.scenario.steps - _QUIET_LAST_STEPS)
        return sorted(
            Lapse(rng.randint(2, last), rng.choice(culprits.get(kind, TEAM)), kind)
            for kind in kinds
        )
