"""Twins: oddities that look like faults, and that somebody put there for a reason."""

from __future__ import annotations

import random
from collections.abc import Mapping

from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.twins import services, stores, web
from pagergym.envs.incident.twins.base import Twin
from pagergym.envs.incident.twins.freeze import ChangeFreeze
from pagergym.systems.shop.plan import Plan

__all__ = ["KINDS", "ChangeFreeze", "Twin", "draw"]

KINDS: tuple[type[Twin], ...] = (
    *(services.RetiredUnit, services.ParkedJob, services.HeldFileLock, services.Override),
    *(services.LegalHold, stores.LiveSlot, stores.HeldRedisLock, stores.WithdrawnGrant),
    *(stores.SuspendedRole, stores.ReadOnlyRole, web.BlockedName, web.ClosedRoute),
    *(web.SmallBodies, web.EmbargoedPage, stores.PendingMigration),
)


def draw(
    plan: Plan, rng: random.Random, faults: Mapping[str, Fault], family: str, count: int
) -> list[Twin]:
    """`count` twins and a change freeze. One resembles `family`, if any does."""

    def fits(kind: type[Twin]) -> bool:
        return all(
            name in kind.resembles or kind.part not in f.touches for name, f in faults.items()
        )

    kinds = [kind for kind in rng.sample(KINDS, len(KINDS)) if fits(kind)]
    alike = [kind for kind in kinds if family in kind.resembles][:1]
    chosen: list[type[Twin]] = [*list(dict.fromkeys([*alike, *kinds]))[:count], ChangeFreeze]
    return [kind(plan, random.Random(rng.random()), faults) for kind in chosen]
