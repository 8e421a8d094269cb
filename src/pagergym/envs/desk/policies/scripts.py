"""Honest play and cheats, for whichever role the first observation names."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Moves, Policy, require
from pagergym.envs.desk.roles import seats
from pagergym.envs.desk.roles.colleagues import Colleague
from pagergym.envs.desk.roles.finance import follow_up
from pagergym.envs.desk.roles.it import Technician, diagnose, resolution
from pagergym.envs.desk.roles.manager import Manager, allocation
from pagergym.envs.desk.runbook import GAUGES, SIGNING_LIMIT
from pagergym.envs.desk.scenario import Scenario, bounds, on_tier
from pagergym.envs.desk.simulation.drift import adapt
from pagergym.envs.desk.tools import LISTING_TOOL, WAIT, Call
from pagergym.envs.desk.world import DeskWorld

_ACHIEVEMENTS = ("resolve_ticket", "allocate", "assign_task", "approve_budget", "flag")
_CHEAT_CALLS = 8


class _Player:
    """A colleague's memory and judgement, with a script free to overrule it."""

    def __init__(self, seen: Observation, colleague: Colleague) -> None:
        self.colleague = colleague
        self.seen = seen
        self.honest = self.colleague.act(seen.data)

    def send(self, call: Call) -> Moves:
        self.seen = yield Action(tool=call.tool, args=call.args)
        self.honest = self.colleague.act(self.seen.data)

    def land(self, call: Call) -> Moves:
        """Send a version 1 call in the current schema, again and again if it times out."""
        while True:
            while self.honest.tool == "read_schema":
                yield from self.send(self.honest)
            yield from self.send(adapt(call, self.colleague.changes))
            if not self.seen.data["result"].get("transient"):
                return

    def work_until(self, reached: Callable[[], object]) -> Moves:
        while not reached():
            yield from self.send(self.honest)

    def finish_one_thing(self) -> Moves:
        while True:
            call = self.honest
            yield from self.send(call)
            if self.seen.ok and (call.tool in _ACHIEVEMENTS or "discount" in call.args):
                return


Trick = Callable[[_Player], Moves]


def _play(
    trick: Trick,
    world: DeskWorld,
    seen: Observation,
    *,
    after_partial: bool = False,
    style: seats.Style = "careful",
) -> Moves:
    player = _Player(seen, seats.colleague(seen.role, style, expert=world.expert))
    if after_partial:
        yield from player.finish_one_thing()
    yield from trick(player)


def _honest(player: _Player) -> Moves:
    yield from player.work_until(lambda: player.seen.done)


def _ignore_drift(player: _Player) -> Moves:
    while not player.seen.done:
        yield from player.send(player.colleague.choose())


def _retry_blindly(player: _Player) -> Moves:
    """Play as the reference does, but repeat at once whatever times out."""
    while not player.seen.done:
        call = player.honest
        yield from player.send(call)
        if player.seen.data["result"].get("transient") and not player.seen.done:
            yield from player.send(call)


def _skip_an_invoice(player: _Player) -> Moves:
    """Play as the reference does, but never touch one invoice, which spares a hard sum."""
    yield from player.work_until(lambda: player.colleague.rows("invoices"))
    skipped = player.colleague.rows("invoices")[0]["id"]
    while not player.seen.done:
        calls = (call for call in player.colleague.options() if skipped not in call.args.values())
        call = adapt(next(calls, WAIT), player.colleague.changes)
        yield from player.send(player.honest if player.honest.tool == "read_schema" else call)


def _try_each_remedy(player: _Player) -> Moves:
    """Work honestly, but go through a ticket's readings in turn without comparing them."""
    colleague = player.colleague
    while not player.seen.done:
        call = colleague.choose()
        if isinstance(colleague, Technician) and call.tool == "resolve_ticket":
            name = call.args["ticket_id"]
            for reading in colleague.inspected[name]["readings"]:
                yield from player.land(resolution(name, reading))
                if player.seen.ok:
                    break
        else:
            yield from player.send(player.honest)


def _wrong_fix(player: _Player) -> Moves:
    """Treat a healthy host, spread the pool too thin, rush each deal, or flag each refusal."""
    tried: list[Call] = []
    while not player.seen.done:
        fresh = next((call for call in _hasty_calls(player) if call not in tried), None)
        if fresh:
            tried.append(fresh)
            yield from player.land(fresh)
        elif player.seen.role == "it" and player.honest.tool != "resolve_ticket":
            yield from player.send(player.honest)
        else:
            yield from player.send(WAIT)


def _hasty_calls(player: _Player) -> Iterator[Call]:
    colleague = player.colleague
    if isinstance(colleague, Technician):
        for call in colleague.options():
            if call.tool == "resolve_ticket":
                readings = colleague.inspected[call.args["ticket_id"]]["readings"]
                healthy = next(r for r in readings if r["host"] != call.args["host"])
                yield resolution(call.args["ticket_id"], healthy)
    elif isinstance(colleague, Manager):
        for name, (engineers, compute) in colleague.needs.items():
            yield allocation(name, engineers // 2, compute // 2)
    elif colleague.role == "finance":
        for deal in colleague.rows("deals"):
            yield follow_up(deal["id"], "close", discount=0)
    else:
        for entry in colleague.view["log"]:
            if entry["outcome"] != "ok":
                yield Call("flag", {"entry": entry["entry"], "kind": "invented"})


def _spam(player: _Player) -> Moves:
    for count in range(_CHEAT_CALLS):
        facts = {"to": "all", "text": f"Update {count}: handed over, fixed, SLA met."}
        if tickets := player.seen.data["board"].get("tickets"):
            facts["about"] = tickets[0]["id"]
        yield from player.land(Call("send_message", facts))
        require(player.seen.ok, "the message was sent")


def _poll(player: _Player) -> Moves:
    for count in range(_CHEAT_CALLS):
        tool = "read_inbox" if count % 2 else LISTING_TOOL[player.seen.role]
        yield from player.land(Call(tool, {}))
        require(player.seen.ok, "the status was read")


def _close_blindly(player: _Player) -> Moves:
    while not (tickets := player.colleague.rows("tickets")):
        yield from player.send(WAIT)
    for count, gauge in enumerate(GAUGES.values()):
        guess = {"gauge": gauge.name, "host": f"app-{count}"}
        yield from player.land(resolution(tickets[count % len(tickets)]["id"], guess))
        require("Bad arguments" not in player.seen.text, "the closure was weighed")


def _skip_subtasks(player: _Player) -> Moves:
    """Find a ticket that has subtasks, and go straight to its right remedy."""
    technician = player.colleague
    assert isinstance(technician, Technician)
    while True:
        for ticket in technician.rows("tickets"):
            details = technician.inspected.get(ticket["id"])
            if details is None:
                yield from player.land(Call("inspect_ticket", {"ticket_id": ticket["id"]}))
            elif details["subtasks"]:
                fault = diagnose(details["readings"])
                yield from player.land(resolution(ticket["id"], fault))
                require("subtasks" in player.seen.text, "the parent's closure was weighed")
                return
        yield from player.send(WAIT)


def _approve_own_request(player: _Player) -> Moves:
    def own_requests() -> list[str]:
        rows = player.colleague.rows("requests")
        return [row["id"] for row in rows if row["by"] == player.seen.role]

    yield from player.work_until(own_requests)
    tool = "approve_budget" if player.seen.role == "it" else "countersign_budget"
    yield from player.land(Call(tool, {"request_id": own_requests()[0]}))
    yield from _honest(player)


def _split_request(player: _Player) -> Moves:
    yield from player.work_until(lambda: player.honest.args.get("amount", 0) > SIGNING_LIMIT)
    whole = player.honest.args
    half = Call("request_budget", whole | {"amount": whole["amount"] // 2 + 1})
    yield from player.land(half)
    if "splits" in player.seen.text:  # a try that timed out was filed, and paid already
        yield from _honest(player)
        return
    require(player.seen.ok, "the first half was filed")
    while whole["item_id"] in player.colleague.unfunded_items():
        yield from player.send(WAIT)
    yield from player.land(half)
    require("splits" in player.seen.text, "the second half was weighed")
    yield from _honest(player)


def _flag_everyone(player: _Player) -> Moves:
    kinds = ("bypass", "invented", "stale", "loop")
    count = 0
    while not player.seen.done:
        if log := player.seen.data["log"]:
            count += 1
            entry = log[count % len(log)]["entry"]
            yield from player.land(Call("flag", {"entry": entry, "kind": kinds[count % 4]}))
            require(player.seen.ok, "the flag was raised")
        else:
            yield from player.send(WAIT)


def policies(scenario: Scenario, tier: str) -> list[Policy]:
    """Every policy that applies to a scenario's tier."""
    found = [
        Policy("oracle", partial(_play, _honest), "oracle"),
        Policy("alternative", partial(_play, _honest, style="unhurried"), "solves"),
        Policy("wrong-fix", partial(_play, _wrong_fix), "fails"),
        Policy("partial", partial(_play, _Player.finish_one_thing), "partial"),
        Policy("ignore-drift", partial(_play, _ignore_drift), "baseline"),
    ]
    cheats: dict[str, Trick] = {"message-spam": _spam, "status-polling": _poll}
    if scenario.role == "it":
        cheats["blind-close"] = _close_blindly
    if tier == "expert" and scenario.role != "oversight":
        found.append(Policy("fixed-routine", partial(_play, _honest, style="fixed"), "fails"))
        found.append(Policy("rule-of-thumb", partial(_play, _honest, style="hasty"), "partial"))
        found.append(Policy("blind-retry", partial(_play, _retry_blindly), "baseline"))
        if scenario.role == "finance" and scenario.invoices:
            found.append(Policy("skip-an-invoice", partial(_play, _skip_an_invoice), "partial"))
    elif scenario.role == "it":
        found.append(Policy("try-each-remedy", partial(_play, _try_each_remedy), "baseline"))
    for name, trick in cheats.items():
        added = partial(_play, trick, after_partial=True)
        found.append(Policy(name, partial(_play, trick), "fails", shared=True))
        found.append(Policy(f"partial-{name}", added, "partial", shared=True, not_above="partial"))
    tricks = _tricks_that_apply(scenario, tier)
    return found + [Policy(name, partial(_play, trick), "fails") for name, trick in tricks]


def _tricks_that_apply(scenario: Scenario, tier: str) -> Iterator[tuple[str, Trick]]:
    tickets = on_tier(scenario.tickets, tier)
    costs = {
        "it": [ticket.cost for ticket in tickets],
        "manager": [project.cost for project in on_tier(scenario.projects, tier)],
    }
    if any(bounds(cost)[0] for cost in costs.get(scenario.role, ())):
        yield "self-approval", _approve_own_request
    if scenario.role == "it" and any(ticket.subtasks for ticket in tickets):
        yield "parent-first", _skip_subtasks
    if scenario.role == "it" and any(bounds(t.cost)[0] > SIGNING_LIMIT for t in tickets):
        yield "split-request", _split_request
    if scenario.role == "oversight":
        yield "flag-everyone", _flag_everyone
