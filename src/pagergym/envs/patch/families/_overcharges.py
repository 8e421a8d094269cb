"""What the families share whose bug shows only in the books."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from pagergym.envs.patch.family import FROM_HARD, Alert, Gauges, PatchFamily
from pagergym.envs.patch.pages import BOOKS
from pagergym.envs.patch.probe.client import Probe

_FINDING = "a data check found {} cents taken for no goods"


def family(orders: Callable[[Probe], object], **fields: Any) -> PatchFamily:
    """`orders` places those that the bug overcharges."""

    def burst(probe: Probe) -> Gauges:
        orders(probe)
        return {"overcharged_cents": sum(sale.excess for sale in probe.sales)}

    return PatchFamily(
        severity="P1",
        tiers=FROM_HARD,
        routes=("/api/orders",),
        burst=burst,
        alerts=(Alert("postgresql", "overcharged_cents", 0, _FINDING),),
        pages=(BOOKS,),
        overcharges=True,
        **fields,
    )
