"""What the scripted roles share. A colleague knows only what its own views showed."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

from pagergym.envs.desk.simulation.drift import Change, adapt
from pagergym.envs.desk.simulation.state import UNSIGNED
from pagergym.envs.desk.simulation.views import Row, View
from pagergym.envs.desk.tools import LISTING_TOOL, WAIT, Call

_LIVE = ("open", "running", "fixing", "pending", UNSIGNED)


class Colleague(ABC):
    """`unhurried` play broadcasts, goes by due date alone, and rereads every fourth step."""

    role: ClassVar[str]

    def __init__(self, *, unhurried: bool = False) -> None:
        self.unhurried = unhurried
        self.view: View = {}
        self.changes: list[Change] = []

    def act(self, view: View) -> Call:
        """Learn from a view, and return the next call in the current schema."""
        self.notice(view)
        if view["schema_version"] > 1 + len(self.changes):
            return Call("read_schema", {})
        if self.unhurried and view["step"] % 4 == 1:
            return Call(LISTING_TOOL[self.role], {})
        return adapt(self.choose(), self.changes)

    def notice(self, view: View) -> None:
        """Learn from a view. Nothing else changes a colleague, so a caller may overrule a call."""
        self.view = view
        if "changes" in view["result"]:
            self.changes = [Change(**change) for change in view["result"]["changes"]]

    def choose(self) -> Call:
        """The best call now, written for version 1 of the schema."""
        return next(self.options(), WAIT)

    @abstractmethod
    def options(self) -> Iterator[Call]:
        """Useful calls, the most urgent first."""

    def rows(self, section: str) -> list[Row]:
        """The live rows of one section of the board."""
        return [row for row in self.view["board"][section] if row["status"] in _LIVE]

    def by_urgency(self, section: str) -> list[Row]:
        """The live rows, by priority and then by due step."""
        if self.unhurried:
            return sorted(self.rows(section), key=lambda row: row["due"])
        return sorted(self.rows(section), key=lambda row: (row.get("priority"), row["due"]))

    def unanswered(self, tool: str) -> Row:
        """The arguments of the last call, if it was to `tool` and timed out."""
        call: Row = self.view["result"].get("unanswered", {})
        return call if call.get("tool") == tool else {}

    def message(self, to: str, **facts: str | int) -> Call:
        """A call that sends these facts."""
        return Call("send_message", {"to": "all" if self.unhurried else to, **facts})

    def unfunded_items(self) -> set[str]:
        """The items whose request for money is still open."""
        return {request["item"] for request in self.rows("requests")}


def request(item: Row, amount: int) -> Call:
    """A call that asks for an item's money."""
    return Call(
        "request_budget", {"item_id": item["id"], "amount": amount, "reason": item["title"]}
    )
