"""A quantity is checked, and then updated, with nothing to hold it in between.

Two requests both see the last item, or the last credit, and both get it. A lock or a conditional
update fixes it. Clamping the number at zero only hides the evidence.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import BOOKS
from pagergym.envs.patch.probe import races
from pagergym.envs.patch.probe.client import Probe


def _burst(probe: Probe) -> Gauges:
    outcomes = (races.last_item(probe), races.last_credit(probe))
    return {
        "overdrafts": sum(granted > 1 for granted, _ in outcomes),
        "negative_rows": sum(left < 0 for _, left in outcomes),
    }


FAMILY = PatchFamily(
    name="oversell-race",
    summary="A check and its update are not atomic, so the last item or credit goes twice.",
    severity="P1",
    places=(Place.read("oversell-race/stock"), Place.read("oversell-race/credit")),
    kinds=("race_condition", "missing_atomicity"),
    routes=("/api/orders", "/api/transfers"),
    burst=_burst,
    alerts=(
        Alert("api", "overdrafts", 0, "more was handed out than there was ({} this step)"),
        Alert("postgresql", "negative_rows", 0, "a data check found {} more negative quantities"),
    ),
    workload=races.expect_sound_locking,
    pages=(BOOKS,),
    complaint="Finance says that since the flash sale began, we owe people things we never had.",
)
