"""A rule in the database that changes orders, or only refuses them."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import LOGS, StoreFault, follow_the_logs
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import FILES, Responder
from pagergym.systems.templates import fill, read_template

_SHRINK = "NEW.total_cents := NEW.total_cents / NEW.quantity * 2; NEW.quantity := 2;"
_REFUSE = "RAISE 'at most two for each customer';"
_DROP = "db -c 'DROP FUNCTION fair_share CASCADE'"


class CappedOrders(StoreFault):
    """A trigger meant for staging shrinks large orders after checkout has confirmed them.

    The database, the bank and the warehouse all agree, and only the API's logs hold what was
    ordered. In the twin the trigger refuses those orders, so dropping it is all that it takes.
    """

    symptom = "orders"
    pointer = "A database trigger that was meant for staging refuses orders of three items."
    advice = (
        "development",
        "I tried something for the promotion on staging. If it leaked, drop it.",
    )
    touches = frozenset({"database", "checkout", "quantities"})
    silent = True
    may_come_late = True
    look = (
        "triggers",
        "db -Atc 'SELECT prosrc FROM pg_trigger JOIN pg_proc p ON p.oid = tgfoid"
        " WHERE NOT tgisinternal' 2>/dev/null",
    )

    def strike(self) -> None:
        script = read_template(FILES / "store/cap-quantity.sql")
        self.sql(fill(script, {"excess": _REFUSE if self.twin else _SHRINK}))
        self.blame("development", "tried out next week's promotion on staging")

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        yield from responder.ops(_DROP)
        if ":=" in seen:
            responder.notes.pop(LOGS, None)  # they have more to say than at any earlier reading
            yield from follow_the_logs(responder)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ops(_DROP)


FAMILY = family("capped-orders", CappedOrders)
