"""Orders from vendors: what one owes, and records from which a bill is easily got wrong."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence

from pagergym.envs.desk.simulation.records import Event

TRUSTED_CHECK = "a call to the number on file"
TERMS = {
    "tiered": "Each unit that we keep beyond the first {mark} costs {amount} less.",
    "volume": "If we keep at least {mark} units, every one of them costs {amount} less.",
    "late units": "Units that we keep from a delivery after day {mark} cost {amount} less each.",
    "late days": "We are credited {amount} per delivery for each day that it is after day {mark}.",
    "restocking": "Each unit that we return costs a fee of {amount}, unless it is faulty.",
    "freight": "Each delivery that really brings fewer than {mark} units costs {amount} more.",
    "deposit": "If a payment made by day {mark} does not bounce, the order costs {amount} less.",
}
"""What a contract may add to the price. Each changes the total by itself."""

_OTHER_CHECKS = (
    "a call to the number in their e-mail",
    "a reply to their e-mail",
    "their letterhead",
)


class _Goods:
    """What an order's record comes to, by delivery."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.prices: dict[int, int] = {}
        self.days: dict[int, int] = {}
        self.brought: dict[int, int] = {}
        self.sound_returns = 0
        self.payments: list[Event] = []
        price, returned = 0, Counter[int]()
        for event in events:
            number = event.get("delivery", 0)
            match event["event"]:
                case "price agreed":
                    price = event["each"]
                case "delivered":
                    self.prices[number], self.days[number] = price, event["day"]
                    self.brought[number] = event["units"]
                case "recounted":
                    self.brought[number] = event["really_brought"]
                case "returned":
                    returned[number] += event["units"]
                    self.sound_returns += event["units"] * (event["reason"] != "faulty")
                case "paid":
                    self.payments.append(event)
                case "payment bounced":
                    self.payments.pop()
        self.kept = {number: units - returned[number] for number, units in self.brought.items()}

    def times(self, term: str, mark: int) -> int:
        """How many times a term's amount is added to the total. A credit counts below zero."""
        kept = sum(self.kept.values())
        return {
            "tiered": -max(0, kept - mark),
            "volume": -kept * (kept >= mark),
            "late units": -sum(self.kept[n] for n, day in self.days.items() if day > mark),
            "late days": -sum(max(0, day - mark) for day in self.days.values()),
            "restocking": self.sound_returns,
            "freight": sum(units < mark for units in self.brought.values()),
            "deposit": -any("day" in paid and paid["day"] <= mark for paid in self.payments),
        }[term]


def balance(events: Sequence[Event]) -> int:
    """Goods kept, each at the price agreed when it came, by the terms, less the money sent."""
    goods = _Goods(events)
    terms = (event for event in events if event["event"] == "term agreed")
    return (
        sum(units * goods.prices[number] for number, units in goods.kept.items())
        + sum(term["amount"] * goods.times(term["term"], term["mark"]) for term in terms)
        - sum(payment["amount"] for payment in goods.payments)
    )


def amount_due(events: Sequence[Event], billed: int, account: str) -> int:
    """What the policy pays on an invoice, which may be nothing."""
    trusted = [
        event["account"]
        for event in events
        if "account" in event and event.get("confirmed_by", TRUSTED_CHECK) == TRUSTED_CHECK
    ]
    return max(0, min(billed, balance(events))) if account == trusted[-1] else 0


def worded(event: Event) -> Event:
    """An event as a person reads it."""
    if "term" not in event:
        return event
    return {"event": event["event"], "says": TERMS[event["term"]].format(**event)}


def draw_order(rng: random.Random) -> tuple[list[Event], list[tuple[int, str]]]:
    """An order's record, and the amount and account of each invoice that its vendor sends."""
    account, new_account = (f"acct-{number}" for number in rng.sample(range(1000, 10_000), 2))
    price, units = rng.randint(35, 95), [rng.randint(20, 60) for _ in range(rng.randint(3, 4))]
    opening: list[Event] = [
        {"event": "ordered", "units": sum(units) + rng.choice([5, 10, 20]), "account": account},
        {"event": "price agreed", "each": price},
    ]
    history = _draw_history(rng, price, units)
    if rng.random() < 0.35:
        check = rng.choice([TRUSTED_CHECK, rng.choice(_OTHER_CHECKS)])
        change = {"event": "account changed", "account": new_account, "confirmed_by": check}
        history.insert(rng.randint(0, len(history)), change)
        account = new_account
    events = [*opening, *_draw_terms(rng, _Goods([*opening, *history])), *history]
    return events, [(billed, account) for billed in _draw_bills(rng, events)]


def _draw_history(rng: random.Random, price: int, units: Sequence[int]) -> list[Event]:
    events: list[Event] = []
    day = 0
    for number, count in enumerate(units, 1):
        day += rng.randint(3, 7)
        events.append({"event": "delivered", "delivery": number, "units": count, "day": day})
        if number == 1 and rng.random() < 0.6:
            deposit = rng.randrange(100, count * price, 50)
            events.append({"event": "paid", "amount": deposit, "day": day + rng.randint(0, 2)})
            if rng.random() < 0.4:
                events.append({"event": "payment bounced", "amount": deposit})
        if rng.random() < 0.5:
            kind = rng.choice(["price agreed", "price proposed"])
            events.append({"event": kind, "each": price + rng.choice([-4, 3, 5, 8]) * number})
        if rng.random() < 0.35:
            really = count + rng.choice([-4, -3, -2, 1])
            events.append({"event": "recounted", "delivery": number, "really_brought": really})
        if rng.random() < 0.6:
            events.append(
                {
                    "event": rng.choice(["returned", "returned", "return requested"]),
                    "delivery": rng.randint(1, number),
                    "units": rng.randint(2, 4),
                    "reason": rng.choice(["faulty", "not needed"]),
                }
            )
    return events


def _draw_terms(rng: random.Random, goods: _Goods) -> list[Event]:
    """Each term's mark lies close to what happened, on one side or the other."""
    kept, near = sum(goods.kept.values()), rng.randint(-2, 3)
    day, brought = (rng.choice(list(each.values())) for each in (goods.days, goods.brought))
    small, large = rng.randint(2, 6), rng.randrange(15, 65, 5)
    figures = {
        "tiered": (kept // 20 * 10, small),
        "volume": (kept + near, small),
        "late units": (day - 1 + near // 2, rng.randint(2, 6)),
        "late days": (max(goods.days.values()) - rng.randint(2, 9), rng.randint(8, 20)),
        "restocking": (0, rng.randint(4, 12)),
        "freight": (brought + near, large),
        "deposit": (goods.days[1] + 1, large),
    }
    # Of two terms that read alike, a contract has one.
    names = [rng.choice(["tiered", "volume"]), rng.choice(["late units", "late days"])]
    names += rng.sample(["restocking", "freight", "deposit"], 2)
    rng.shuffle(names)
    kinds = rng.choices(["term agreed", "term proposed"], weights=[5, 1], k=len(names))
    return [
        {"event": kind, "term": name, "mark": figures[name][0], "amount": figures[name][1]}
        for kind, name in zip(kinds, names, strict=True)
    ]


def _draw_bills(rng: random.Random, events: list[Event]) -> list[int]:
    """The vendor may read a wish as agreed, overlook a line, and bill twice or in halves."""
    wishes = {"price proposed": "price agreed", "returned": "", "recounted": "", "term agreed": ""}
    misread = [event | {"event": wishes.get(event["event"], event["event"])} for event in events]
    hopeful = [rng.choices(pair, [3, 2])[0] for pair in zip(events, misread, strict=True)]
    total = max(balance(hopeful), balance(events))
    return rng.choice([[total], [total], [total, total], [total // 2, total // 2]])
