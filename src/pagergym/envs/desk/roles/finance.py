"""The scripted `finance` role."""

from __future__ import annotations

from collections.abc import Iterator

from pagergym.envs.desk.roles.colleagues import Colleague, View
from pagergym.envs.desk.runbook import REMARKS
from pagergym.envs.desk.tools import Call

_MOVE_FOR = {remark: move for move, remarks in REMARKS.items() for remark in remarks}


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
        (budget,) = self.view["board"]["pool"]
        for row in sorted(self.rows("requests"), key=lambda row: row["priority"]):
            kept_back = 0 if row["priority"] == "P1" else budget["p1_forecast"]
            if row["status"] == "pending" and row["amount"] <= budget["free"] - kept_back:
                yield Call("approve_budget", {"request_id": row["id"]})
        for deal in sorted(self.rows("deals"), key=lambda row: row.get("cold_after", 10**9)):
            name, move = deal["id"], _MOVE_FOR[deal["says"]]
            if name not in self._discounts and name not in self._asked:
                yield self.message("manager", about=name, text="Which discount did you agree?")
            elif move != "close":
                yield follow_up(name, move)
            elif name in self._discounts and "held_up_by_outage" not in deal:
                yield follow_up(name, move, discount=self._discounts[name])


def follow_up(deal: str, move: str, **terms: int) -> Call:
    """A call that answers a customer."""
    return Call("follow_up", {"deal_id": deal, "move": move, "channel": "email", **terms})
