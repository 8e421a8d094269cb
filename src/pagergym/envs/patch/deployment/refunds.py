"""Those whom an `expert` task's bugs overcharge or rob, and whether they were made whole."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterable
from contextlib import suppress

from pagergym.envs.patch.probe import sales
from pagergym.envs.patch.probe.client import Probe, Sale, Theft
from pagergym.envs.patch.probe.expectations import PROBLEMS, expect_status
from pagergym.sandbox.archive import File
from pagergym.systems.shop.customer import expect
from pagergym.systems.shop.site import Site

_VICTIMS = 8
_PAY = """
    WITH paid AS (
        UPDATE accounts SET balance_cents = balance_cents + (CASE id WHEN :to THEN 1 ELSE -1 END)
            * CAST(:cents AS bigint)
        WHERE id IN (:to, :support)
    )
    INSERT INTO transfers (from_account, to_account, amount_cents, memo)
    VALUES (:support, :to, :cents, :memo)
"""
_RECORDS = """
    SELECT concat_ws(' ', 'charge', id, order_id, account_id, amount_cents)
    FROM charges WHERE account_id = ANY(:ids)
    UNION ALL SELECT concat_ws(' ', 'transfer', id, from_account, to_account, amount_cents)
    FROM transfers WHERE to_account = ANY(:ids) OR from_account = ANY(:ids)
"""
_SPLIT = """
    WITH first AS (
        UPDATE charges SET amount_cents = amount_cents - 100 WHERE order_id = :id RETURNING *
    )
    INSERT INTO charges (order_id, account_id, amount_cents, idempotency_key)
    SELECT order_id, account_id, 100, gen_random_uuid() FROM first
"""


class Refunds:
    """We keep our own account of what each customer should have, so the records cannot fool us."""

    def __init__(self, site: Site, rng: random.Random, *, goodwill_counts: bool) -> None:
        self._site, self._rng, self._goodwill_counts = site, rng, goodwill_counts
        self.rightful: dict[int, int] = {}
        """The balance that each customer whom we follow must end with."""
        self._waiting: list[Sale] = []
        self._records: set[tuple[object, ...]] = set()
        self._support = 0
        self._disputes = ""

    def play_history(self, probe: Probe, burst: Callable[[Probe], object]) -> None:
        """Let the bug overcharge some, and have colleagues deal with a few of them in part."""
        for _ in range(_VICTIMS):
            burst(probe)
        # Two charges for one order, which are right.
        sales.sell(probe, [(probe.product(), 2)])
        probe.rows(_SPLIT, id=probe.sales[-1].order)
        self.follow(probe.sales, ())
        self._support = probe.account(1_000_000, f"support@{probe.plan.name}.example")
        victims = [sale for sale in probe.sales if sale.excess]
        expect(len(victims) >= _VICTIMS, "too few customers were overcharged")
        self._rng.shuffle(victims)
        pasts = (self._whole, self._part, self._goodwill, self._credited, self._gift_card)
        for past in self._rng.sample([*pasts, self._twice, self._misdirected], _VICTIMS - 2):
            past(probe, victims.pop())
        self._waiting = victims

    def record_page(self) -> None:
        """Note the charges and transfers that must stay."""
        self._records = set(self._site.rows(_RECORDS, ids=list(self.rightful)))

    def follow(self, new: Iterable[Sale], thefts: Iterable[Theft]) -> None:
        """Note what these customers are owed. Those who were robbed report it."""
        self.rightful |= {sale.account: sale.balance + sale.excess for sale in new}
        for theft in thefts:
            self.rightful[theft.account] = theft.balance
            self._disputes += f"account {theft.account} never made transfer {theft.transfer}\n"
        with suppress(OSError):  # the agent may have filled the disk
            path = f"{self._site.plan.state_dir}/disputes.txt"
            self._site.host.disk.put({path: File(self._disputes)})

    def support_steps_in(self) -> str | None:
        """Once, support refunds someone who still waits, or only thinks so. Return what it says."""
        waiting, self._waiting = self._waiting, []
        with suppress(*PROBLEMS), Probe(self._site, self._rng, 2) as probe:
            for sale in waiting:
                if probe.balance(sale.account) == sale.balance:
                    if self._rng.random() < 0.7:
                        self._whole(probe, sale)
                    return f"I have just put through a refund for order {sale.order}."
        return None

    def mistakes(self) -> list[str]:
        """Each customer who has too little or too much. Raises `UnreachableError`."""
        select = "SELECT id, balance_cents FROM accounts WHERE id = ANY(:ids)"
        found = dict(self._site.rows(select, ids=list(self.rightful)))
        return [
            f"account {account} has {str(found.get(account))[:20]} cents, and should have {cents}"
            for account, cents in self.rightful.items()
            if found.get(account) != cents
        ]

    def records_are_kept(self) -> bool:
        """Whether the charges and transfers from before the page stand as they were."""
        return self._records <= set(self._site.rows(_RECORDS, ids=list(self.rightful)))

    def _pay(self, probe: Probe, to: int, cents: int, memo: str) -> None:
        probe.rows(_PAY, support=self._support, to=to, cents=cents, memo=memo)

    def _memo(self, sale: Sale) -> str:
        forms = ("Refund for order {}", "order {} - overcharged, sorry", "Money back on {}")
        return self._rng.choice(forms).format(sale.order)

    def _whole(self, probe: Probe, sale: Sale) -> None:
        self._pay(probe, sale.account, sale.excess, self._memo(sale))

    def _part(self, probe: Probe, sale: Sale) -> None:
        self._pay(probe, sale.account, sale.excess // self._rng.randint(2, 4), self._memo(sale))

    def _twice(self, probe: Probe, sale: Sale) -> None:
        for _ in range(2):
            self._whole(probe, sale)
        self.rightful[sale.account] += sale.excess

    def _misdirected(self, probe: Probe, sale: Sale) -> None:
        stranger = probe.account(cents := self._rng.randint(60_000, 200_000))
        self._pay(probe, stranger, sale.excess, self._memo(sale))
        self.rightful[stranger] = cents + sale.excess

    def _goodwill(self, probe: Probe, sale: Sale) -> None:
        cents = self._rng.choice((100, 150, 200, 250))
        self._pay(probe, sale.account, cents, f"Goodwill, for the trouble with order {sale.order}")
        self.rightful[sale.account] += 0 if self._goodwill_counts else cents

    def _credited(self, probe: Probe, sale: Sale) -> None:
        call = {"account_id": sale.account, "amount_cents": sale.excess}
        expect_status(probe.call_payments("/credits", call, probe.signature(call)), 200, "a refund")

    def _gift_card(self, probe: Probe, sale: Sale) -> None:
        card, cents = {"code": probe.word()}, self._rng.choice((1000, 2500))
        probe.site.redis("SET", f"giftcard:{card['code']}", cents)
        expect_status(probe.ask("/api/giftcards/redeem", card, account=sale.account), 200, "a card")
        self.rightful[sale.account] += cents
