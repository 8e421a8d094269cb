"""The store's customers: a counted burst each minute, through the load balancer."""

from __future__ import annotations

import random
from collections import Counter

from pagergym.systems import clients
from pagergym.systems.clients import Reply
from pagergym.systems.company.company import Company
from pagergym.systems.store.promises import LOCKED_OUT, OLD_ADDRESS, UNERASED
from pagergym.systems.store.records import Customer, Order, Records

LOST_SALE = 3.0

_ORDERS, _ORDERS_AT_PEAK = (3, 6), (9, 11)
_LOOKS, _SECOND_LOOKS = 3, 4
_MOST_HANGS, _SLOW_SECONDS = 2, 2.0
_BROWSING, _GRUMBLING = 0.7, 0.3
_POLITE_REFUSALS = (400, 409, 413, 422)


class Shoppers:
    """Who comes, and for what, depends on the minute alone, never on how the shop is doing."""

    def __init__(self, company: Company, records: Records) -> None:
        self.served_by: Counter[str] = Counter()
        """The requests that each host answered in the last burst."""
        self._company, self._records = company, records
        self._movers: dict[int, list[Customer]] = {}
        self._to_drop = self._hangs = 0
        for result in ("ok", "error"):
            company.counters[f'http_requests_total{{result="{result}"}}'] = 0

    def plan_minute(self) -> tuple[list[Order], list[tuple[Customer, str]]]:
        """This minute's orders, and its changes of address."""
        company, records = self._company, self._records
        rng = company.rng(f"shoppers {company.minute}")
        living = [customer for customer in records.customers if not customer.erased]
        buyers = rng.sample(living, rng.randint(*_ORDERS_AT_PEAK if company.is_peak else _ORDERS))
        # People change their address because they are about to order.
        buyers += [mover for mover in self._movers.pop(company.minute, []) if not mover.erased]
        mover = rng.choice([customer for customer in living if not customer.under_review])
        self._movers.setdefault(company.minute + rng.randint(2, 12), []).append(mover)
        split = company.conditions.oddities
        orders = [records.draw_order(rng, buyer, company.minute, split) for buyer in buyers]
        return orders, [(mover, records.draw_address(rng))]

    def burst(self, dropped: int) -> None:
        """One minute's visits. The first `dropped` requests were in flight at a restart."""
        self._to_drop, self._hangs, self.served_by = dropped, 0, Counter()
        if not self._company.open:
            return
        orders, moves = self.plan_minute()
        for order in orders:
            self.buy(order)
        for customer, address in moves:
            self.move(customer, address)
        for customer in self._lookers(self._company.rng(f"looks {self._company.minute}")):
            self.look(customer)

    def move(self, customer: Customer, address: str) -> None:
        """The customer types a new address into their account."""
        if self._ask(customer, "/account/address", {"address": address}).ok:
            customer.addresses.append((self._company.minute, address))

    def look(self, customer: Customer) -> None:
        """The customer opens their account, and remembers what is wrong in it."""
        reply = self._ask(customer, "/account", expected=(200, 401))
        if customer.erased:
            customer.noticed = UNERASED if reply.ok else customer.noticed
        elif reply.status == 401:
            customer.noticed = LOCKED_OUT
        elif reply.ok:
            customer.noticed = OLD_ADDRESS * (reply.json.get("address") != customer.address)
            listed = reply.json.get("orders")
            shown = [
                (row.get("ref"), row.get("sku"), row.get("quantity"))
                for row in (listed if isinstance(listed, list) else ())
                if isinstance(row, dict)
            ]
            for order in customer.orders:
                found = (order.ref, order.product.sku, order.quantity) in shown
                order.missing = order.confirmed and not (found or order.cancelled or order.unwanted)

    def request(self, path: str, body: object = None, token: str = "") -> Reply:
        """One request. Once two have been slow, the rest of the burst gives up untried."""
        company = self._company
        if self._hangs >= _MOST_HANGS:
            return Reply(0, "no answer")
        headers, seconds = {"Authorization": f"Bearer {token}"}, company.time_limit("shoppers")
        lb = company.remote(company.one("lb"))
        slow = company.fleet.deadline(_SLOW_SECONDS)
        reply = clients.request(lb, 80, path, body=body, headers=headers, seconds=seconds)
        hung = slow.spent
        self._hangs += hung
        company.note_hang("shoppers", hung)
        return reply

    def count_sale(self, order: Order, cents: int) -> None:
        counters = self._company.counters
        counters["shop_checkouts_total"] += 1
        counters["shop_checkout_cents_total"] += cents
        counters["shop_advertised_cents_total"] += order.cents

    def check_out(self, order: Order, gift_note: str = "", refusable: bool = False) -> Reply:
        """Press the button. If it is `refusable`, a polite no counts as no failure."""
        basket = {"ref": order.ref, "sku": order.product.sku, "quantity": order.quantity}
        basket |= {"cards": order.cards, "gift_note": gift_note}
        expected = (200, *_POLITE_REFUSALS * refusable)
        return self._ask(order.customer, "/checkout", basket, LOST_SALE, expected)

    def buy(self, order: Order, gift_note: str = "") -> None:
        """One visit that ends at the checkout."""
        customer, product = order.customer, order.product
        # Not everybody browses first, or taking turns would send every checkout to one host.
        if self._company.rng(f"browse {order.ref}").random() < _BROWSING:
            page = self._ask(customer, f"/products/{product.sku}")
            if page.ok and page.json.get("price_cents") != product.cents:
                self._company.harm.fail(order.minute, customer.id, "a wrong price was shown")
        reply = self.check_out(order, gift_note)
        order.confirmed = reply.ok
        if reply.ok:
            total = reply.json.get("total_cents")
            self.count_sale(order, total if type(total) is int and 0 < total < 10**9 else 0)
        elif reply.status == 401:
            customer.noticed = LOCKED_OUT
        elif self._company.rng(f"grumble {order.ref}").random() < _GRUMBLING:
            complaint = f"I cannot buy {order.quantity} of {product.sku}: checkout shows an error."
            self._company.helpdesk.ticket(self._company.minute, customer.id, complaint)

    def _lookers(self, rng: random.Random) -> list[Customer]:
        """Recent buyers check on their orders, and those who saw trouble look again."""
        records, minute = self._records, self._company.minute
        recent = [o.customer for o in records.orders.values() if 1 <= minute - o.minute <= 8]
        troubled = [c for c in records.customers if c.noticed or any(o.missing for o in c.orders)]
        return [
            *rng.sample(recent, min(_LOOKS, len(recent))),
            *rng.sample(troubled, min(_SECOND_LOOKS, len(troubled))),
        ]

    def _ask(
        self,
        customer: Customer,
        path: str,
        body: object = None,
        points: float = 1.0,
        expected: tuple[int, ...] = (200,),
    ) -> Reply:
        company = self._company
        self._to_drop -= 1
        dropped = Reply(0, "dropped by a restart")
        reply = dropped if self._to_drop >= 0 else self.request(path, body, customer.token)
        self.served_by[reply.headers.get("x-served-by", "")] += 1
        company.counters[f'http_requests_total{{result="{"ok" if reply.ok else "error"}"}}'] += 1
        if reply.status not in expected:
            company.harm.fail(
                company.minute, customer.id, f"/{path.split('/')[1]}: {reply.problem}", points
            )
        return reply
