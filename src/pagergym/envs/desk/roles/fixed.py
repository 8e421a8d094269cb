"""Players that follow a fixed routine: they check nothing, and repeat whatever timed out."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from pagergym.envs.desk.roles.colleagues import Colleague
from pagergym.envs.desk.roles.finance import Accountant
from pagergym.envs.desk.roles.it import Technician, limit_of
from pagergym.envs.desk.roles.manager import Manager
from pagergym.envs.desk.simulation.views import Row, View
from pagergym.envs.desk.tools import Call


class FixedTechnician(Technician):
    """Treats each of a ticket's high readings once, the reporter's suspect first."""

    def __init__(self) -> None:
        super().__init__()
        self._tried: set[str | None] = set()

    def notice(self, view: View) -> None:
        super().notice(view)
        self._tried.add(view["result"].get("wrong_host"))
        if cost := view["result"].get("new_cost"):
            del self.inspected[cost["id"]]
        for row in self.rows("tickets"):
            if row["holds_engineers"] and view["step"] % 4 == 0:
                self._reported.discard(row["id"])

    def cause(self, details: Row) -> Row:
        return min(self._untried(details), key=lambda r: r["host"] != details["suspect"])

    def _work_on(self, ticket: Row, details: Row) -> Iterator[Call]:
        if ticket["status"] == "open" and self._untried(details):
            yield from super()._work_on(ticket, details)

    def _untried(self, details: Row) -> list[Row]:
        high = (r for r in details["readings"] if r["value"] > limit_of(r))
        return [reading for reading in high if reading["host"] not in self._tried]


class FixedAccountant(Accountant):
    """Approves what is pending, and pays each invoice as billed."""

    def __init__(self) -> None:
        super().__init__()
        self._paid: set[str | None] = set()

    def notice(self, view: View) -> None:
        super().notice(view)
        self._paid.add(view["result"].get("settled"))

    def options(self) -> Iterator[Call]:
        yield from super().options()
        for row in self.rows("invoices"):
            if row["id"] not in self._paid:
                yield Call("pay_invoice", {"invoice_id": row["id"], "amount": row["billed"]})


# The manager of the lower tiers is one already: it signs what it is sent, and goes by due step.
FIXED: dict[str, Callable[[], Colleague]] = {
    kind.role: kind for kind in (FixedTechnician, Manager, FixedAccountant)
}
