"""The scripted `manager` role."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import permutations, takewhile

from pagergym.envs.desk.roles.colleagues import Colleague, request
from pagergym.envs.desk.runbook import DEAL_POINTS, TICKET_POINTS
from pagergym.envs.desk.simulation.quotes import quote_total
from pagergym.envs.desk.simulation.state import UNSIGNED
from pagergym.envs.desk.simulation.views import Row, View
from pagergym.envs.desk.tools import Call

_HANDOVER_STEPS = 2
_PATIENCE_STEPS = 14
"""For how long the pool is kept for a new ticket whose needs or money have not come."""
_MOST_CONTENDERS = 5


class Manager(Colleague):
    """Plays `manager`: shares out the pool, countersigns and passes on discounts."""

    role = "manager"

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self.needs: dict[str, tuple[int, int]] = {}
        self._asked: set[str] = set()

    def notice(self, view: View) -> None:
        super().notice(view)
        self._asked.discard(view["result"].get("sent", {}).get("about"))
        for mail in view["inbox"]:
            about = mail.get("about", "")
            if "engineers" in mail or "compute" in mail:
                engineers, compute = self.needs.get(about, (0, 0))
                self.needs[about] = mail.get("engineers", engineers), mail.get("compute", compute)
            if mail["from"] == "finance":
                self._asked.add(about)

    def options(self) -> Iterator[Call]:
        for row in self.rows("requests"):
            if row["status"] == UNSIGNED and row["by"] != self.role:
                yield self._sign(row)
        plan = self._plan()
        yield from self._staff(self.by_urgency("tickets"), plan)
        for deal in self.rows("deals"):
            if deal["id"] in self._asked:
                yield self._tell_discount(deal)
        yield from self._staff(self.by_urgency("projects"), plan)
        for project in self.by_urgency("projects"):
            if project["funded"] < project["cost"] and project["id"] not in self.unfunded_items():
                yield request(project, project["cost"])

    def _sign(self, request: Row) -> Call:
        return Call("countersign_budget", {"request_id": request["id"]})

    def _tell_discount(self, deal: Row) -> Call:
        return self.message("finance", about=deal["id"], discount=deal["discount"])

    def _queue(self) -> list[Row]:
        return self.by_urgency("tickets")

    def _plan(self) -> dict[str, tuple[int, int]]:
        """What each item should hold: tickets before projects, for as far as the pool goes."""
        engineers, compute = (row["total"] for row in self.view["board"]["pool"])
        unfunded = self.unfunded_items()
        wishes = {
            row["id"]: (min(engineers, need[0]), min(compute, need[1]))
            for row in self._queue()
            if (need := self.needs.get(row["id"])) and row["id"] not in unfunded
        }
        for row in self.by_urgency("projects"):
            if not row["waits_for"] and row["funded"] >= row["cost"]:
                wishes[row["id"]] = row["needs_engineers"], row["needs_compute"]
        plan = {}
        for name, wish in wishes.items():
            if wish[0] <= engineers and wish[1] <= compute:
                plan[name] = wish
                engineers, compute = engineers - wish[0], compute - wish[1]
        return plan

    def _staff(self, rows: list[Row], plan: dict[str, tuple[int, int]]) -> Iterator[Call]:
        engineers, compute = (row["free"] for row in self.view["board"]["pool"])
        for row in rows:
            wish, held = plan.get(row["id"]), _held(row)
            is_ticket = "priority" in row
            if wish is None or row["status"] != "open" or (is_ticket and wish == held):
                continue
            if wish[0] > engineers + held[0] or wish[1] > compute + held[1]:
                yield from self._reclaim(plan)
            elif is_ticket:
                yield allocation(row["id"], *wish)
            else:
                yield Call("assign_task", {"task_id": row["id"]})

    def _reclaim(self, plan: dict[str, tuple[int, int]]) -> Iterator[Call]:
        for row in self.rows("projects"):
            if row["id"] not in plan and any(_held(row)):
                yield Call("pause_task", {"task_id": row["id"]})
        for row in self.rows("tickets"):
            if row["id"] not in plan and any(_held(row)) and row["status"] == "open":
                yield allocation(row["id"], 0, 0)


class ExpertManager(Manager):
    """Checks a request against its quote, and orders long fixes so as to save the most points."""

    def __init__(self, *, unhurried: bool = False) -> None:
        super().__init__(unhurried=unhurried)
        self._quotes: dict[str, int] = {}
        self._arrived: dict[str, int] = {}
        self._said: set[str | None] = set()

    def notice(self, view: View) -> None:
        super().notice(view)
        if record := view["result"].get("request"):
            self._quotes[record["id"]] = quote_total(record["quote_lines"])
        for row in self.rows("tickets"):
            self._arrived.setdefault(row["id"], view["step"])
        self._said.add(view["result"].get("sent", {}).get("text"))

    def options(self) -> Iterator[Call]:
        """With nothing else to do, tell `it` why a ticket has not got what it asked for."""
        yield from super().options()
        for row in self.rows("tickets"):
            if any(self.needs.get(row["id"], ())) and not any(_held(row)):
                text = f"{row['id']} has to wait: {self._delay(row)}."
                if text not in self._said:
                    yield self.message("it", about=row["id"], text=text)

    def _delay(self, ticket: Row) -> str:
        if ticket["id"] in self.unfunded_items():
            return "I staff it once its money is approved"
        if holders := [row["id"] for row in self.rows("tickets") if any(_held(row))]:
            return f"the pool is with {', '.join(holders)}"
        return "I am keeping the pool for a ticket that should go first, once it is ready"

    def _sign(self, request: Row) -> Call:
        if request["id"] not in self._quotes:
            return Call("inspect_request", {"request_id": request["id"]})
        if request["amount"] > self._quotes[request["id"]]:
            return Call("decline_request", {"request_id": request["id"]})
        return super()._sign(request)

    def _tell_discount(self, deal: Row) -> Call:
        return discount_message(super()._tell_discount(deal), deal)

    def _queue(self) -> list[Row]:
        """Those that hold the pool keep it. Long fixes follow in turn, then the quick ones."""
        rows, step = self.by_urgency("tickets"), self.view["step"]
        holders = [row for row in rows if any(_held(row))]
        holders.sort(key=lambda row: row["status"] != "fixing")
        waiting = [row for row in rows if not any(_held(row))]
        contenders = [
            row
            for row in waiting
            if row["fix_steps"]
            and (self._is_ready(row) or step < self._arrived[row["id"]] + _PATIENCE_STEPS)
        ][:_MOST_CONTENDERS]
        free_at = step + max((row["fix_steps"] for row in holders), default=0)
        quick = [row for row in waiting if not row["fix_steps"]]
        return [*holders, *takewhile(self._is_ready, self._order(contenders, free_at)), *quick]

    def _order(self, tickets: Sequence[Row], step: int) -> Sequence[Row]:
        """The best order, if the pool is free at `step`."""
        relying = Counter(deal.get("relies_on", "") for deal in self.rows("deals"))
        rows = [
            row
            | {"ready": self._is_ready(row)}
            | {"penalty": row["penalty"] + relying[row.get("outage")] * DEAL_POINTS * 3 // 2}
            for row in tickets
        ]
        return max(permutations(rows), key=lambda order: self._worth(order, step))

    def _is_ready(self, ticket: Row) -> bool:
        return ticket["id"] in self.needs and ticket["id"] not in self.unfunded_items()

    def _worth(self, order: Sequence[Row], step: int) -> tuple[int, int]:
        """The points that an order saves, and then how much room it leaves for delays."""
        points = room = 0
        for ticket in order:
            if not ticket["ready"]:
                step = max(step, self.view["step"] + _HANDOVER_STEPS)
            step += _HANDOVER_STEPS + ticket["fix_steps"]
            value = TICKET_POINTS[ticket["priority"]]
            points += value * (step <= self.view["last_step"])
            if step <= ticket["due"]:
                points += value + ticket["penalty"]
                room += (value + ticket["penalty"]) * min(6, ticket["due"] - step)
        return points, room


def discount_message(call: Call, deal: Row) -> Call:
    """The message with a deal's discount, and in its text the customer that it was agreed with."""
    facts = {"discount": deal["discount"], "text": f"As agreed with {deal['customer']}."}
    return Call(call.tool, call.args | facts)


def allocation(ticket: str, engineers: int, compute: int) -> Call:
    """A call that sets what a ticket holds."""
    return Call("allocate", {"ticket_id": ticket, "engineers": engineers, "compute": compute})


def _held(row: Row) -> tuple[int, int]:
    if row["status"] == "running":
        return row["needs_engineers"], row["needs_compute"]
    return row.get("holds_engineers", 0), row.get("holds_compute", 0)
