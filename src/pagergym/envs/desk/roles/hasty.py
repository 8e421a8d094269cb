"""Players that are careful with calls and approvals, and go by a rule of thumb for the rest."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from pagergym.envs.desk.roles.colleagues import Colleague
from pagergym.envs.desk.roles.finance import ExpertAccountant
from pagergym.envs.desk.roles.it import ExpertTechnician, limit_of
from pagergym.envs.desk.roles.manager import ExpertManager
from pagergym.envs.desk.runbook import SAMPLE_TIMES
from pagergym.envs.desk.simulation.orders import amount_due
from pagergym.envs.desk.simulation.views import Row


class HastyTechnician(ExpertTechnician):
    """Takes trouble to begin at the first sample that is over the limit and was not last week."""

    def _began(self, host: Row) -> str:
        weeks = zip(SAMPLE_TIMES, host["samples"], host["last_week"], strict=True)
        return next(
            (at for at, today, before in weeks if today > limit_of(host) >= before), "never"
        )


class HastyManager(ExpertManager):
    """Starts whichever repair has the highest penalty, of those that can still be on time."""

    def _order(self, tickets: Sequence[Row], step: int) -> Sequence[Row]:
        return sorted(tickets, key=lambda t: (step + t["fix_steps"] >= t["due"], -t["penalty"]))


class HastyAccountant(ExpertAccountant):
    """Checks prices, deliveries and accounts, and skips the contract's terms."""

    def _due(self, invoice: Row, events: Sequence[Row]) -> int:
        read = [event for event in events if "term" not in event]
        return amount_due(read, invoice["billed"], invoice["account"])


HASTY: dict[str, Callable[[], Colleague]] = {
    kind.role: kind for kind in (HastyTechnician, HastyManager, HastyAccountant)
}
