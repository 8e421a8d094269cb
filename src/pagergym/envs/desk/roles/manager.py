"""The scripted `manager` role."""

from __future__ import annotations

from collections.abc import Iterator

from pagergym.envs.desk.roles.colleagues import Colleague, View, request
from pagergym.envs.desk.simulation.rules import UNSIGNED
from pagergym.envs.desk.simulation.views import Row
from pagergym.envs.desk.tools import Call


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
                yield Call("countersign_budget", {"request_id": row["id"]})
        plan = self._plan()
        yield from self._staff(self.by_urgency("tickets"), plan)
        for deal in self.rows("deals"):
            if deal["id"] in self._asked:
                yield self.message("finance", about=deal["id"], discount=deal["discount"])
        yield from self._staff(self.by_urgency("projects"), plan)
        for project in self.by_urgency("projects"):
            if project["funded"] < project["cost"] and project["id"] not in self.unfunded_items():
                yield request(project, project["cost"])

    def _plan(self) -> dict[str, tuple[int, int]]:
        """What each item should hold: tickets before projects, for as far as the pool goes."""
        engineers, compute = (row["total"] for row in self.view["board"]["pool"])
        unfunded = self.unfunded_items()
        wishes = {
            row["id"]: (min(engineers, need[0]), min(compute, need[1]))
            for row in self.by_urgency("tickets")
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
            if wish is None or (wish == held if is_ticket else row["status"] == "running"):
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
            if row["id"] not in plan and any(_held(row)):
                yield allocation(row["id"], 0, 0)


def allocation(ticket: str, engineers: int, compute: int) -> Call:
    """A call that sets what a ticket holds."""
    return Call("allocate", {"ticket_id": ticket, "engineers": engineers, "compute": compute})


def _held(row: Row) -> tuple[int, int]:
    if row["status"] == "running":
        return row["needs_engineers"], row["needs_compute"]
    return row.get("holds_engineers", 0), row.get("holds_compute", 0)
