"""What a task id holds: a shop, its faults, and the oddities that are no faults."""

from __future__ import annotations

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from pagergym.core.environment import Task
from pagergym.core.tasks import TaskId
from pagergym.envs.incident import twins
from pagergym.envs.incident.fault import Fault, FaultFamily
from pagergym.envs.incident.toolkit.config_sync import ConfigSync
from pagergym.systems.shop.plan import VARIATIONS, Plan

# Further faults come from fixed lists, so that adding a family changes no task.
# None is reserved, or training would meet it.
COMPANIONS = (
    *("web-down", "wrong-upstream", "expired-certificate", "login-rejected", "missing-grant"),
    *("redis-password", "stale-hosts-entry", "unit-disabled", "failed-unit", "stale-queue-lock"),
)
EXPERT_COMPANIONS = (
    *COMPANIONS,
    *("backup-never-runs", "backup-script-broken", "hidden-override", "sequence-behind"),
)
TICKETED = ("body-limit", "descriptor-limit", "shared-cache")
"""Faults that the smoke test misses. On `expert`, only a customer's ticket tells of them."""
FALSE_ALARM = "misleading-check"
# What these install, in working order, is harmless beside any fault. Without some of it, each
# unusual file or line of the handbook would point at the cause. Some are reserved, so that their
# parts give nothing away either; training meets those parts, and never their faults.
BYSTANDERS = (
    *("body-limit", "descriptor-limit", "greedy-cleanup", "inodes-exhausted", "misleading-check"),
    *("port-taken", "prepared-transaction", "redis-memory-cap", "shadowed-route"),
    *("snapshot-fails", "snapshots-fill-volume", "stale-database-password", "wal-retained"),
)
MOST_FAULTS = 4

_BYSTANDERS_BY_TIER = {"medium": 4, "hard": 7, "expert": 7}
_TWINS_BY_TIER = {"medium": 4, "hard": 5, "expert": 6}
_FAULTS_ON_EXPERT = (0, 1, 2, 2, 3, 3, 3, 4, 4, 4)
_REQUEST_PATH = ("tls", "nginx", "logs", "hosts", "redis", "postgres", "payments", "worker")
"""A request meets the parts in this order, so a fault in an earlier one hides a later one."""


@dataclass(frozen=True)
class Cause:
    """A fault, with the family that drew it."""

    family: FaultFamily
    fault: Fault


@dataclass(frozen=True)
class IncidentTask:
    """Everything that a task id draws."""

    id: TaskId
    family: FaultFamily
    plan: Plan
    own: Fault = field(compare=False)
    """The fault of the task's family, or the false alarm that stands in for it."""
    causes: tuple[Cause, ...] = field(compare=False)
    """The one that the page describes, then any that it hides."""
    catalogue: Mapping[str, FaultFamily] = field(compare=False)

    @classmethod
    def draw(
        cls,
        task: Task[FaultFamily],
        catalogue: Mapping[str, FaultFamily],
        plan: Plan | None = None,
    ) -> IncidentTask:
        """`plan` puts the same faults in another shop."""
        tier, family = task.id.tier, task.family
        # Plug-ins and scenarios were written for the standard layout.
        varies = tier != "easy" and catalogue.get(family.name) is family
        plan = plan or Plan.draw(task.id.seed("shop"), VARIATIONS if varies else ())
        rng = task.id.rng("second fault")
        count = rng.choice(_FAULTS_ON_EXPERT) if tier == "expert" else 1
        first = family if count else catalogue[FALSE_ALARM]
        own = Cause(first, first.draw(plan, task.id.rng("fault")))
        causes = [own]
        if tier == "hard":
            causes = _pair(own, _draw_each(COMPANIONS, plan, rng, catalogue))
        elif count > 1:
            ticketed = _draw_each(TICKETED, plan, rng, catalogue)[: rng.choice((0, 1, 3))]
            others = _draw_each(EXPERT_COMPANIONS, plan, rng, catalogue)
            causes = _crowd(own, [*ticketed, *others], count)
        return cls(task.id, family, plan, own.fault, tuple(causes), catalogue)

    @property
    def tier(self) -> str:
        """The tier's name."""
        return self.id.tier

    @property
    def faults(self) -> tuple[Fault, ...]:
        """The fault that the page describes, then any that it hides."""
        return tuple(cause.fault for cause in self.causes)

    @property
    def is_built_in(self) -> bool:
        """Whether its family is ours, and no plug-in or scenario."""
        return self.catalogue.get(self.family.name) is self.family

    @property
    def max_steps(self) -> int:
        """The agent's budget."""
        return 50 if self.tier == "expert" else 30

    @property
    def severity(self) -> str:
        """The worst of the faults', or of all of them together."""
        failing = {name for fault in self.faults for name in fault.affects}
        if len(self.causes) > 1 and {"login", "catalog"} <= failing:
            return "P0"
        return min(cause.family.severity or "P3" for cause in self.causes)

    def rng(self, purpose: str) -> random.Random:
        """A generator of its own for each purpose."""
        return self.id.rng(purpose)

    def in_shop(self, plan: Plan) -> IncidentTask:
        """The same task in another shop."""
        return self.draw(Task(self.id, self.family), self.catalogue, plan)

    @cached_property
    def renamed(self) -> IncidentTask:
        """The same task under other names, ports and secrets, on which a runbook is tried."""
        return self.in_shop(self.plan.renamed(self.id.seed("other shop")))

    @cached_property
    def bystanders(self) -> list[Fault]:
        """Faults of which only the healthy parts are installed."""
        rng, taken = self.rng("bystanders"), {cause.family.name for cause in self.causes}
        names = [name for name in BYSTANDERS if name not in taken]
        chosen = rng.sample(names, _BYSTANDERS_BY_TIER.get(self.tier, 0))
        return [self.catalogue[name].draw(self.plan, rng) for name in chosen]

    @cached_property
    def twins(self) -> list[twins.Twin]:
        """What looks like a fault, and is there for a reason."""
        if self.tier not in _TWINS_BY_TIER:
            return []
        faults = {cause.family.name: cause.fault for cause in self.causes}
        count = _TWINS_BY_TIER[self.tier]
        return twins.draw(self.plan, self.rng("twins"), faults, self.family.name, count)

    @cached_property
    def config_sync(self) -> ConfigSync | None:
        """On `expert`, the job that puts settings back as they were at the page."""
        return (
            ConfigSync(self.plan, self.rng("sync"), self.faults) if self.tier == "expert" else None
        )

    def upheld(self) -> list[Fault]:
        """The bystanders that no fix has a reason to touch, and that must therefore still work."""
        return [other for other in self.bystanders if not _shared_parts(other, self.faults)]

    def lookalike(self, fault: Fault) -> Fault:
        """A different fault, with symptoms as like those of `fault` as can be."""
        rng, symptoms = self.rng("lookalike"), set(fault.affects)
        if fault.lookalike:
            draws = [self.catalogue[fault.lookalike].draw(self.plan, rng) for _ in range(12)]
            return min(draws, key=lambda other: len(symptoms ^ set(other.affects)))
        others = [cause.fault for cause in _draw_each(COMPANIONS, self.plan, rng, self.catalogue)]
        return min(
            (other for other in others if type(other) is not type(fault)),
            key=lambda f: (len(_shared_parts(f, (fault,))), len(symptoms ^ set(f.affects))),
        )


def is_ticketed(fault: Fault) -> bool:
    """Whether only some customers feel it, so that no check of ours would page for it."""
    return not fault.affects and bool(fault.degrades or fault.arguably_affects)


def _draw_each(
    names: Sequence[str], plan: Plan, rng: random.Random, catalogue: Mapping[str, FaultFamily]
) -> list[Cause]:
    """A draw of each family, in random order."""
    families = [catalogue[name] for name in rng.sample(names, len(names))]
    return [Cause(family, family.draw(plan, random.Random(rng.random()))) for family in families]


def _pair(own: Cause, others: Sequence[Cause]) -> list[Cause]:
    """Two faults, of which the first hides the second."""
    for other in others:
        front, behind = sorted((own, other), key=_prominence)
        # A fault that customers do not plainly feel is paged once the catalogue is back.
        hides = set(behind.fault.affects or ["catalog"]) <= set(front.fault.affects)
        if hides and not _shared_parts(other.fault, (own.fault,)):
            return [front, behind]
    raise ValueError(f"No second fault can share a host with {own.family.name}.")


def _crowd(own: Cause, others: Sequence[Cause], count: int) -> list[Cause]:
    """Up to `count` faults in separate parts, with at most one that only a ticket tells of."""
    chosen = [own]
    for other in others:
        faults = [cause.fault for cause in chosen]
        second_ticket = is_ticketed(other.fault) and any(map(is_ticketed, faults))
        if len(chosen) < count and not second_ticket and not _shared_parts(other.fault, faults):
            chosen.append(other)
    return sorted(chosen, key=_prominence)


def _prominence(cause: Cause) -> tuple[int, bool, int]:
    fault = cause.fault
    depths = [depth for depth, part in enumerate(_REQUEST_PATH) if part in fault.touches]
    return -len(fault.affects), is_ticketed(fault), min(depths, default=len(_REQUEST_PATH))


def _shared_parts(other: Fault, faults: Sequence[Fault]) -> set[str]:
    return {part for fault in faults for part in fault.touches} & set(other.touches)
