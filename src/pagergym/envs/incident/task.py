"""What a task id holds: a shop, its faults, and the fault that a runbook must tell from them."""

from __future__ import annotations

import random
from collections.abc import Mapping
from dataclasses import dataclass

from pagergym.core.environment import Task
from pagergym.core.tasks import TaskId
from pagergym.envs.incident.fault import Fault, FaultFamily
from pagergym.systems.shop.plan import Plan

# Second faults, and lookalikes that a family does not name, come from this list alone, so that
# adding a family changes no task.
# None is reserved, or training would meet it.
COMPANIONS = (
    "web-down",
    "wrong-upstream",
    "expired-certificate",
    "login-rejected",
    "missing-grant",
    "redis-password",
    "stale-hosts-entry",
    "unit-disabled",
    "failed-unit",
    "stale-queue-lock",
)
# What these install, in working order, is harmless beside any fault. Without some of it, each
# unusual file or line of the handbook would point at the cause. Some are reserved, so that their
# parts give nothing away either; training meets those parts, and never their faults.
BYSTANDERS = (
    "body-limit",
    "descriptor-limit",
    "greedy-cleanup",
    "inodes-exhausted",
    "misleading-check",
    "port-taken",
    "prepared-transaction",
    "redis-memory-cap",
    "shadowed-route",
    "snapshot-fails",
    "snapshots-fill-volume",
    "stale-database-password",
    "wal-retained",
)
_BYSTANDERS_BY_TIER = {"medium": 4, "hard": 7}


@dataclass(frozen=True)
class IncidentTask:
    """Everything that a task id draws."""

    id: TaskId
    family: FaultFamily
    plan: Plan
    own: Fault
    """The fault of the task's family."""
    faults: tuple[Fault, ...]
    """The one that the page describes, then any that it hides."""
    severity: str
    catalogue: Mapping[str, FaultFamily]

    @classmethod
    def draw(cls, task: Task[FaultFamily], catalogue: Mapping[str, FaultFamily]) -> IncidentTask:
        plan = Plan.draw(task.id.seed("shop"))
        own = task.family.draw(plan, task.id.rng("fault"))
        own_severity = task.family.severity or "P3"
        if task.id.tier != "hard":
            return cls(task.id, task.family, plan, own, (own,), own_severity, catalogue)
        others = _companions(plan, task.id.rng("second fault"), catalogue)
        pairs = [
            (pair, severity)
            for other, severity in others
            for pair in ((other, own), (own, other))
            if _hides(*pair) and not _shared_parts(other, (own,))
        ]
        if not pairs:
            raise ValueError(f"No second fault can share a host with {task.family.name}.")
        pair, severity = pairs[0]
        return cls(task.id, task.family, plan, own, pair, min(own_severity, severity), catalogue)

    @property
    def tier(self) -> str:
        return self.id.tier

    def rng(self, purpose: str) -> random.Random:
        return self.id.rng(purpose)

    def bystanders(self) -> list[Fault]:
        """Faults of which only the healthy parts are installed."""
        rng = self.rng("bystanders")
        names = [name for name in BYSTANDERS if name != self.family.name]
        chosen = rng.sample(names, _BYSTANDERS_BY_TIER.get(self.tier, 0))
        return [self.catalogue[name].draw(self.plan, rng) for name in chosen]

    def upheld(self) -> list[Fault]:
        """The bystanders that no fix has a reason to touch, and that must therefore still work."""
        return [other for other in self.bystanders() if not _shared_parts(other, self.faults)]

    def lookalike(self) -> Fault:
        """A different fault, with symptoms as like these as can be."""
        rng = self.rng("lookalike")
        if self.own.lookalike and len(self.faults) == 1:
            return self.catalogue[self.own.lookalike].draw(self.plan, rng)
        symptoms, kinds = set(self.faults[0].affects), {type(fault) for fault in self.faults}
        others = [f for f, _ in _companions(self.plan, rng, self.catalogue) if type(f) not in kinds]
        return min(
            others,
            key=lambda f: (len(_shared_parts(f, self.faults)), len(symptoms ^ set(f.affects))),
        )


def _companions(
    plan: Plan, rng: random.Random, catalogue: Mapping[str, FaultFamily]
) -> list[tuple[Fault, str]]:
    """A draw of each, with its severity, in random order."""
    families = [catalogue[name] for name in rng.sample(COMPANIONS, len(COMPANIONS))]
    return [(f.draw(plan, random.Random(rng.random())), f.severity or "P3") for f in families]


def _shared_parts(other: Fault, faults: tuple[Fault, ...]) -> set[str]:
    return {part for fault in faults for part in fault.touches} & set(other.touches)


def _hides(front: Fault, behind: Fault) -> bool:
    """A fault that customers do not plainly feel is paged once the catalogue is back."""
    return set(behind.affects or ["catalog"]) <= set(front.affects)
