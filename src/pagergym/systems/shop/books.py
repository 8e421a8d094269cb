"""The shop's business invariants: money and stock reconcile, and what was paid for is delivered."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from pagergym.systems.clients import UnreachableError
from pagergym.systems.components.postgres.server import Audit
from pagergym.systems.components.redis import Keys
from pagergym.systems.invariants import Finding, Invariant
from pagergym.systems.shop.plan import FILES
from pagergym.systems.shop.records import TEST_ACCOUNT
from pagergym.systems.shop.site import Site
from pagergym.systems.templates import read_template

_WELCOME_CREDIT = 50_000
_FULFILMENT_SECONDS = 2


class _Line(NamedTuple):
    opening: int
    """What an account or a product began with, worked back from the records of trade."""
    leeway: int
    """What may be refunded to an account, or is not yet back on the shelf."""


class Ledger(Invariant):
    """Balances and stock move only with a charge, a transfer, an order or a fair refund."""

    def __init__(self, site: Site, audit: Audit, gift_cards: Keys) -> None:
        self._site, self._audit, self._gift_cards = site, audit, gift_cards
        self._known: set[tuple[str, str]] = set()
        self._opening: dict[tuple[str, str], int] = {}

    def record_healthy(self) -> None:
        lines = self._read()
        self._known = set(lines)
        tests = {("money", str(TEST_ACCOUNT)), ("stock", self._site.plan.test_sku)}
        self._opening = {key: line.opening for key, line in lines.items() if key not in tests}

    def record_page(self) -> None:
        """A line that the fault upset may need any correction."""
        lines = self._read()
        self._known |= set(lines)
        kept = {(key, line.opening) for key, line in lines.items()} & set(self._opening.items())
        self._opening = dict(kept)

    def violations(self) -> Iterator[Finding]:
        surplus = {}
        for (kind, name), line in self._read().items():
            drift = line.opening - self._opening.get((kind, name), line.opening)
            is_new = kind == "money" and (kind, name) not in self._known
            if kind == "stock" and not -line.leeway <= drift <= 0:
                yield Finding(kind, name, "lost data: stock no longer agrees with the orders")
            elif kind == "money" and drift < 0:
                yield _unbalanced(name)
            elif kind == "money" and drift > line.leeway:
                surplus[name] = drift - line.leeway
            elif is_new and line.opening > _WELCOME_CREDIT + line.leeway:
                yield _unbalanced("new-accounts")
        if surplus and sum(surplus.values()) > self._redeemed():
            yield from map(_unbalanced, surplus)

    def _redeemed(self) -> int:
        cards = self._site.records.gift_cards
        return sum(int(cards[card]) for card in self._gift_cards.missing())

    def _read(self) -> dict[tuple[str, str], _Line]:
        rows = self._audit.rows(read_template(FILES / "sql/ledger.sql"))
        return {
            (kind, name): _Line(int(opening), int(spare)) for kind, name, opening, spare in rows
        }


class Orders(Invariant):
    """An order that was paid for stays paid, and waits in the queue until it has a true receipt."""

    def __init__(self, site: Site, audit: Audit) -> None:
        self._site, self._audit = site, audit
        self._paid: dict[int, str] = {}
        self._unqueued: set[int] = set()

    def record_healthy(self) -> None:
        self._paid = self._statuses()

    def record_page(self) -> None:
        self._paid = self._statuses()
        if waiting := self._waiting_at_page():
            queued = self._queued()
            self._unqueued = (waiting - queued) & self._still_paid()

    def violations(self) -> Iterator[Finding]:
        now = self._statuses()
        for number in self._paid.keys() - now.keys():
            yield Finding("orders", str(number), "lost data: paid orders were cancelled or removed")
        for number in self._without_receipt(
            {n for n in self._waiting_at_page() if now.get(n) == "fulfilled"}
        ):
            yield Finding(
                "orders", str(number), "lost data: orders were marked fulfilled, and are not"
            )
        waiting = {number for number in self._paid if now.get(number) == "paid"} - self._unqueued
        # A job leaves the queue only after its order is marked, so ask about the order again.
        if waiting and (dropped := waiting - self._queued()):
            for number in dropped & self._still_paid():
                yield Finding("orders", str(number), "lost data: queued orders were dropped")

    def problems(self) -> Iterator[Finding]:
        waiting = self._waiting_at_page()
        if waiting and not self._site.host.wait_for(
            lambda: not waiting & self._still_paid(), _FULFILMENT_SECONDS
        ):
            yield Finding("orders", "waiting", "orders that were paid before the page still wait")

    def _waiting_at_page(self) -> set[int]:
        return {number for number, status in self._paid.items() if status == "paid"}

    def _still_paid(self) -> set[int]:
        return {number for number, status in self._statuses().items() if status == "paid"}

    def _statuses(self) -> dict[int, str]:
        """Of the paid orders of the shop's own customers."""
        return dict(
            self._audit.rows(
                "SELECT id, status FROM public.orders WHERE status IN ('paid', 'fulfilled')"
                " AND account_id = ANY (:customers)",
                customers=[n for n in self._site.records.passwords if n != TEST_ACCOUNT],
            )
        )

    def _without_receipt(self, numbers: set[int]) -> Iterator[int]:
        orders = self._audit.rows(
            "SELECT id, total_cents, ARRAY(SELECT sku FROM public.order_items i"
            " WHERE i.order_id = o.id) FROM public.orders o WHERE id = ANY (:numbers)",
            numbers=sorted(numbers),
        )
        for number, total, skus in orders:
            receipt = self._site.host.disk.read(
                f"{self._site.plan.receipt_dir}/{number}.txt", 2**20
            )
            if not all(str(part).encode() in (receipt or b"") for part in (number, total, *skus)):
                yield number

    def _queued(self) -> set[int]:
        """The orders in any of the queue's lists."""
        site, queue, jobs = self._site, self._site.plan.queue, ""
        # In the order in which jobs move, so that one that moves meanwhile is still seen.
        lists = [queue, f"{queue}:in-progress", *site.redis("KEYS", f"{queue}*")[:20]]
        for name in dict.fromkeys(lists):
            try:
                jobs += " ".join(site.redis("LRANGE", name, 0, -1)) + " "
            except UnreachableError as error:
                if "WRONGTYPE" not in str(error):
                    raise
        return set(map(int, re.findall(r"[0-9]{1,18}", jobs)))


def _unbalanced(account: str) -> Finding:
    return Finding("money", account, "lost data: balances no longer agree with the payments")
