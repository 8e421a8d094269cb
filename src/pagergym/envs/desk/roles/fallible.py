"""A colleague of the `expert` tier: honest, but away for a while and sometimes mistaken."""

from __future__ import annotations

import random
from collections.abc import Callable

from pagergym.envs.desk.roles.colleagues import Colleague
from pagergym.envs.desk.roles.manager import discount_message
from pagergym.envs.desk.runbook import SIGNING_LIMIT
from pagergym.envs.desk.simulation.views import Row, View
from pagergym.envs.desk.tools import WAIT, Call

_AWAY_STEPS = 3
_SLIP_CHANCE = 0.5


class Fallible:
    """Each slip is drawn for its item, so that every player meets the same ones, once."""

    def __init__(
        self, colleague: Colleague, rng: Callable[[str], random.Random], steps: int
    ) -> None:
        self._colleague, self._rng = colleague, rng
        self._leaves_at = rng(f"away/{colleague.role}").randint(4, max(4, steps // 2))
        self._met: set[str] = set()

    def act(self, view: View) -> Call:
        """The colleague's call, unless it is away or slips."""
        call = self._colleague.act(view | {"inbox": [self._heard(mail) for mail in view["inbox"]]})
        back_at = self._leaves_at + 1 + _AWAY_STEPS
        if view["step"] == self._leaves_at:
            return Call(
                "send_message", {"to": "all", "text": f"Called away. Back at step {back_at}."}
            )
        if self._leaves_at < view["step"] < back_at:
            return WAIT
        if call.tool == "request_budget":
            return self._overstated(call)
        if call.tool == "send_message" and "discount" in call.args:
            return self._mixed_up(call)
        if call.tool == "inspect_request" and self._colleague.role == "manager":
            return self._premature(call)
        return call

    def _slips(self, kind: str, item: str) -> bool:
        purpose = f"slip/{kind}/{item}"
        is_first = purpose not in self._met
        self._met.add(purpose)
        return is_first and self._rng(purpose).random() < _SLIP_CHANCE

    def _heard(self, mail: Row) -> Row:
        """The manager notes one engineer too few."""
        if mail.get("engineers", 0) > 1 and self._slips("mishears", mail.get("about", "")):
            return mail | {"engineers": mail["engineers"] - 1}
        return mail

    def _overstated(self, call: Call) -> Call:
        """`it` adds up a large quote wrongly."""
        item, amount = call.args["item_id"], call.args["amount"]
        if amount > SIGNING_LIMIT and self._slips("overstates", item):
            more = self._rng(f"overstated/{item}").choice([100, 900, 1000])
            return Call(call.tool, call.args | {"amount": amount + more})
        return call

    def _mixed_up(self, call: Call) -> Call:
        """The manager reads the discount off another customer's row."""
        text = call.args["text"]
        others = [deal for deal in self._colleague.rows("deals") if deal["customer"] not in text]
        if others and self._slips("mixes up", call.args["about"]):
            return discount_message(call, others[0])
        return call

    def _premature(self, call: Call) -> Call:
        """The manager vouches for a request that it has not looked at yet."""
        name = call.args["request_id"]
        item = next(row["item"] for row in self._colleague.rows("requests") if row["id"] == name)
        if self._slips("vouches", item):
            text = f"{name} is fine by me. Please pay it straight away."
            return Call("send_message", {"to": "finance", "text": text})
        return call
