"""A limit that is too low, with or without a reason."""

from __future__ import annotations

import re

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import BACKLOG, StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import FILES, Responder
from pagergym.systems.templates import read_template

_QUOTA = 25
_SET_BATCH = "sed -i 's/^batch = 1$/batch = {}/' config/shop.conf"


class SupplierQuota(StoreFault):
    """Dispatch was slowed to keep within the warehouse's quota, which a stock job is using up.

    Going over the quota locks the shop out. In the twin there is no quota and the limit was left
    from a test, so raising it is right.
    """

    symptom = "orders"
    pointer = "Dispatch's batch was set to 1 for a test, and parcels are backing up."
    advice = ("support", "Somebody turned dispatch's batch down. Turn it back up.")
    touches = frozenset({"queue", "jobs"})
    may_come_late = True
    rollback_cures = True
    alert = BACKLOG
    look = ("small batches", "grep '^batch = .$' config/shop.conf")

    def strike(self) -> None:
        queue = f"{self.company.queue}\nbatch = "
        if not self.twin:
            self.company.warehouse.quota = _QUOTA
            notice = f"From today, over {_QUOTA} booking and stock calls a minute lock you out."
            self.ticket("warehouse.example", notice)
            script = ("tools/sync-stock", "", read_template(FILES / "store/sync-stock"))
            self.deploy(
                "development", "Collect stock levels", script, ("jobs/ops", "", "* sync-stock\n")
            )
        slower = ("config/shop.conf", f"{queue}40", f"{queue}1")
        self.deploy("infrastructure", "Go gently on the warehouse for now", slower)

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("Go gently")
        quota = re.search(r"over (\d+) booking", (yield from responder.ops("tickets warehouse")))
        change = _SET_BATCH.format(quota[1] if quota else 40) + "; sed -i /sync-stock/d jobs/ops"
        yield from responder.ship("Give dispatch the calls that it needs", change)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ship("Raise the batch", _SET_BATCH.format(40))


FAMILY = family("supplier-quota", SupplierQuota, reserved=True)
