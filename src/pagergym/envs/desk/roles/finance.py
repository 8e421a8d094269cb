"""The scripted `finance` role."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pagergym.envs.desk.roles.colleagues import Colleague
from pagergym.envs.desk.runbook import REMARKS, SIGNING_LIMIT
from pagergym.envs.desk.simulation.orders import amount_due
from pagergym.envs.desk.simulation.views import Row, View
from pagergym.envs.desk.tools import Call

_MOVE_FOR = {remark: move for move, remarks in REMARKS.items() for remark in remarks}
_STEPS_BETWEEN_CHECKS = 3


class Accountant(Colleague):
    """Plays `finance`: pays requests, keeps money for P1s and wins deals."""

    role = "finance"

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self._discounts: dict[str, int] = {}
        self._asked: set[str | None] = set()

    def notice(self, view: View) -> None:
        super().notice(view)
        self._asked.add(view["result"].get("sent", {}).get("about"))
        for mail in view["inbox"]:
            if mail["from"] == "manager" and "discount" in mail:
                self._discounts[mail.get("about", "")] = mail["discount"]
        if missed := view["result"].get("missed"):
            self._discounts.pop(missed, None)
            self._asked.discard(missed)

    def options(self) -> Iterator[Call]:
        yield from self._approvals()
        yield from self._deals()

    def _approvals(self) -> Iterator[Call]:
        (budget,) = self.view["board"]["pool"]
        forecast = budget["p1_forecast"]
        most = forecast if isinstance(forecast, int) else max(forecast)
        for row in sorted(self.rows("requests"), key=lambda row: row["priority"]):
            kept_back = 0 if row["priority"] == "P1" else most
            if row["status"] == "pending" and row["amount"] <= budget["free"] - kept_back:
                yield from self._approve(row)

    def _approve(self, request: Row) -> Iterator[Call]:
        yield Call("approve_budget", {"request_id": request["id"]})

    def _deals(self) -> Iterator[Call]:
        for deal in sorted(self.rows("deals"), key=lambda row: row.get("cold_after", 10**9)):
            name, move = deal["id"], _move_for(deal["says"])
            if name not in self._discounts and name not in self._asked:
                yield self.message("manager", about=name, text="Which discount did you agree?")
            elif move != "close":
                yield follow_up(name, move)
            elif name in self._discounts and "held_up_by_outage" not in deal:
                yield follow_up(name, move, discount=self._discounts[name])


class ExpertAccountant(Accountant):
    """Trusts records over colleagues, and pays nothing until its last payment has been posted."""

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self._customers: dict[str, str] = {}
        self._signed: set[str] = set()
        self._checked_at: dict[str, int] = {}
        self._orders: dict[str, Row] = {}
        self._order_of: dict[str, str] = {}
        self._touched_at: dict[str, int] = {}
        """By order: the last step at which one of its invoices may have been settled."""
        self._lag = 0

    def notice(self, view: View) -> None:
        super().notice(view)
        result, step = view["result"], view["step"] - 1
        if record := result.get("request"):
            self._checked_at[record["id"]] = step
            if record["countersigned_by"]:
                self._signed.add(record["id"])
        if order := result.get("order"):
            self._orders[order["id"]], self._lag = order, step - 1 - order["as_of"]
        self._order_of |= {row["id"]: row["order"] for row in self.rows("invoices")}
        in_doubt = self.unanswered("pay_invoice") or self.unanswered("reject_invoice")
        if name := result.get("settled") or in_doubt.get("invoice_id"):
            self._touched_at[self._order_of.get(name, "")] = step
        self._doubt_discounts()

    def options(self) -> Iterator[Call]:
        yield from super().options()
        for invoice in sorted(self.rows("invoices"), key=lambda row: row["due"]):
            yield from self._settle(invoice)

    def _doubt_discounts(self) -> None:
        """Ask again if the manager's message names only another customer."""
        customers = self._customers
        customers |= {row["id"]: row["customer"] for row in self.rows("deals")}
        for mail in self.view["inbox"]:
            name, text = mail.get("about"), mail.get("text", "")
            named = {customer for customer in customers.values() if customer in text}
            if name in customers and named and customers[name] not in named:
                self._discounts.pop(name, None)
                self._asked.discard(name)

    def _approve(self, request: Row) -> Iterator[Call]:
        name = request["id"]
        if request["amount"] <= SIGNING_LIMIT or name in self._signed:
            yield from super()._approve(request)
        elif self.view["step"] >= self._checked_at.get(name, 0) + _STEPS_BETWEEN_CHECKS:
            yield Call("inspect_request", {"request_id": name})

    def _settle(self, invoice: Row) -> Iterator[Call]:
        order, touched = self._orders.get(invoice["order"]), self._touched_at.get(invoice["order"])
        named = {"invoice_id": invoice["id"]}
        if order and (touched is None or order["as_of"] >= touched):
            due = self._due(invoice, order["events"])
            yield (
                Call("pay_invoice", named | {"amount": due})
                if due
                else Call("reject_invoice", named)
            )
        elif touched is None or self.view["step"] - 1 - self._lag >= touched:
            yield Call("inspect_invoice", named)

    def _due(self, invoice: Row, events: Sequence[Row]) -> int:
        return amount_due(events, invoice["billed"], invoice["account"])


def _move_for(said: str) -> str:
    return next(move for remark, move in _MOVE_FOR.items() if remark in said)


def follow_up(deal: str, move: str, **terms: int) -> Call:
    """A call that answers a customer."""
    return Call("follow_up", {"deal_id": deal, "move": move, "channel": "email", **terms})
