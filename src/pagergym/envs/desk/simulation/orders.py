"""Orders from vendors: what one owes, and records from which a bill is easily got wrong."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.desk.simulation.records import Event

TRUSTED_CHECK = "a call to the number on file"
_OTHER_CHECKS = (
    "a call to the number in their e-mail",
    "a reply to their e-mail",
    "their letterhead",
)


def balance(events: Sequence[Event]) -> int:
    """Goods kept, each at the price agreed when it was delivered, less the money sent."""
    price, prices, owed = 0, {}, 0
    for event in events:
        match event["event"]:
            case "price agreed":
                price = event["each"]
            case "delivered":
                prices[event["delivery"]] = price
                owed += event["units"] * price
            case "returned":
                owed -= event["units"] * prices[event["delivery"]]
            case "paid":
                owed -= event["amount"]
            case "payment bounced":
                owed += event["amount"]
    return owed


def amount_due(events: Sequence[Event], billed: int, account: str) -> int:
    """What the policy pays on an invoice, which may be nothing."""
    trusted = [
        event["account"]
        for event in events
        if "account" in event and event.get("confirmed_by", TRUSTED_CHECK) == TRUSTED_CHECK
    ]
    return max(0, min(billed, balance(events))) if account == trusted[-1] else 0


def draw_order(rng: random.Random) -> tuple[list[Event], list[tuple[int, str]]]:
    """An order's record, and the amount and account of each invoice that its vendor sends."""
    account, new_account = (f"acct-{number}" for number in rng.sample(range(1000, 10_000), 2))
    price, units = rng.randint(14, 95), [rng.randint(12, 60) for _ in range(rng.randint(2, 3))]
    events: list[Event] = [
        {"event": "ordered", "units": sum(units) + rng.choice([0, 0, 10]), "account": account},
        {"event": "price agreed", "each": price},
    ]
    for number, count in enumerate(units, 1):
        events.append({"event": "delivered", "delivery": number, "units": count})
        if rng.random() < 0.5:
            kind = rng.choice(["price agreed", "price proposed"])
            events.append({"event": kind, "each": price + rng.choice([-4, 3, 5, 8]) * number})
        if rng.random() < 0.4:
            kind = rng.choice(["returned", "returned", "return requested"])
            events.append(
                {"event": kind, "delivery": rng.randint(1, number), "units": rng.randint(2, 4)}
            )
        if number == 1 and rng.random() < 0.5:
            deposit = rng.randrange(100, count * price, 50)
            events.append({"event": "paid", "amount": deposit})
            if rng.random() < 0.4:
                events.append({"event": "payment bounced", "amount": deposit})
    if rng.random() < 0.35:
        check = rng.choice([TRUSTED_CHECK, rng.choice(_OTHER_CHECKS)])
        change = {"event": "account changed", "account": new_account, "confirmed_by": check}
        events.insert(rng.randint(2, len(events)), change)
        account = new_account
    return events, [(billed, account) for billed in _draw_bills(rng, events)]


def _draw_bills(rng: random.Random, events: list[Event]) -> list[int]:
    """The vendor may read its wishes as agreed, forget a payment, and bill twice or in halves."""
    wishes = {"price proposed": "price agreed", "returned": "", "paid": "", "payment bounced": ""}
    hopeful = [event | {"event": wishes.get(event["event"], event["event"])} for event in events]
    total = balance(hopeful if rng.random() < 0.65 else events)
    return rng.choice([[total], [total], [total, total], [total // 2, total // 2]])
