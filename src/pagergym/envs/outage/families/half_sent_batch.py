"""A run that died, after sending or before."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import BACKLOG, StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import FILES, Responder
from pagergym.systems.store.promises import DUPLICATE_PARCEL
from pagergym.systems.templates import read_template

_RESUME = "cache DEL dispatch:failed-runs"


class HalfSentBatch(StoreFault):
    """Dispatch marks a batch as sent only at its end, and the warehouse times out half-way.

    Each new run books the same parcels again, until the job halts itself. In the twin the
    warehouse refused every booking, so resuming the job is right.
    """

    symptom = "orders"
    pointer = "Dispatch halted itself while the warehouse was closed, and has not resumed."
    advice = ("infrastructure", "Dispatch has tripped its breaker. Clear it, and it catches up.")
    touches = frozenset({"queue", "dispatch"})
    harmless_twin = True
    threatens = (DUPLICATE_PARCEL,)
    alert = BACKLOG
    urgency = 2
    look = (
        "failed runs of dispatch, and how it marks its work",
        "cache GET dispatch:failed-runs | grep '[4-9]'; grep 'sent = send_at_once' app/dispatch.py",
    )

    def install(self) -> None:
        if not self.twin:
            code = read_template(FILES / "store/send-at-once.txt")
            self.deployed_long_ago(
                "development",
                "Spare the database two writes for each parcel",
                ("app/dispatch.py", "def run():", f"{code}def run():"),
                ("app/dispatch.py", "sent = send_batch(", "sent = send_at_once("),
            )

    def strike(self) -> None:
        company, warehouse = self.company, self.company.warehouse
        self.blame("warehouse.example", "bookings may fail while we move a server")
        if self.twin:
            warehouse.closed = True
            company.at(self.onset + 5, lambda: setattr(warehouse, "closed", False))
        else:
            warehouse.timeout_rate = 0.3

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("bookings may fail")
        if "send_at_once" in seen:
            yield from responder.revert("def send_at_once", then=_RESUME)
        else:
            yield from responder.ops(_RESUME)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ops(_RESUME)


FAMILY = family("half-sent-batch", HalfSentBatch)
