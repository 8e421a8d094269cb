"""A customer who tries each of the shop's functions, with values that nobody could have guessed."""

from __future__ import annotations

import random
from collections.abc import Callable
from typing import Any

from pagergym.systems.clients import Reply
from pagergym.systems.shop import FUNCTIONS
from pagergym.systems.shop.running import RunningShop


class FailedError(Exception):
    """What went wrong for the customer, in words that hold nothing of the host's own."""


class Customer:
    """Each function's method returns if it worked, and raises `FailedError` if not."""

    def __init__(
        self,
        site: RunningShop,
        seconds: float = 5,
        wait_seconds: float = 2,
        rng: random.Random | None = None,
    ) -> None:
        """`seconds` is the patience for one request, and `wait_seconds` for the worker.

        A grader leaves `rng` out, so that its customer cannot be foreseen.
        """
        self._site, self._seconds, self._wait_seconds = site, seconds, wait_seconds
        draw = rng or random.SystemRandom()
        self.account, self.friend = draw.sample(list(site.records.passwords)[2:], 2)
        self.product = draw.choice(site.records.tables["products"][1:])
        self.mark = f"{draw.getrandbits(64):016x}"
        """Goes into searches, memos and notes, so that logs and stores can be searched for it."""
        self.order: int | None = None
        self._amount = draw.randint(1, 99)
        # Customers who signed in earlier still hold tokens while login is down.
        self._token = site.plan.token(self.account)
        self._address = f"127.{draw.randint(1, 250)}.{draw.randint(1, 250)}.{draw.randint(2, 250)}"

    def failures(self, functions: tuple[str, ...] = FUNCTIONS) -> dict[str, str]:
        """Try `functions` in order, and say what went wrong with each that failed."""
        failed = {}
        for name in functions:
            use: Callable[[], None] = getattr(self, name)
            try:
                use()
            except FailedError as error:
                failed[name] = str(error)
        return failed

    def website(self) -> None:
        """Load the home page and its styles."""
        for path, expected in (("/", self._site.plan.title), ("/assets/site.css", "font-family")):
            expect(expected in self._ask(path).text, f"{path} is not the shop's own")

    def login(self) -> None:
        """Sign in, and see one's own account."""
        records = self._site.records
        login = {"email": records.email(self.account), "password": records.passwords[self.account]}
        token = self._ask("/api/login", login).json.get("token")
        expect(
            isinstance(token, str) and token.isascii() and token.isprintable(), "no token came back"
        )
        self._token = str(token)
        expect(self._ask("/api/me").json.get("id") == self.account, "signed in as someone else")

    def catalog(self) -> None:
        """Find a product in the list, and open it."""
        sku, name, price, *_ = self.product
        listed: Any = self._ask(f"/api/products?from={self.mark}").json.get("products")
        expect(isinstance(listed, list) and str(sku) in str(listed), "a product is missing")
        shown = self._ask(f"/api/products/{sku}").json
        expect((shown.get("name"), shown.get("price_cents")) == (name, price), "wrong product")

    def transfers(self) -> None:
        """Send a friend some credit."""
        transfer = {"to": self.friend, "amount_cents": self._amount, "memo": self.mark}
        expect(self._ask("/api/transfers", transfer).json.get("memo") == self.mark, "wrong reply")

    def checkout(self) -> None:
        """Buy the product."""
        basket = {"items": [{"sku": self.product[0], "quantity": 1}], "note": self.mark}
        order = self._ask("/api/orders", basket).json
        expect(type(order.get("id")) is int and order.get("note") == self.mark, "wrong order")
        self.order = order["id"]

    def fulfilment(self) -> None:
        """Wait for the order's receipt."""
        expect(self.order is not None, "no order could be placed")

        def has_receipt() -> bool:
            reply = self.attempt(f"/api/orders/{self.order}/receipt")
            return reply.ok and self.mark in reply.text

        expect(self._site.host.wait_for(has_receipt, self._wait_seconds), "no receipt came")

    def attempt(self, path: str, body: object = None) -> Reply:
        """Any request, as this customer."""
        return self._site.https(
            path, body, token=self._token, source=self._address, seconds=self._seconds
        )

    def _ask(self, path: str, body: object = None) -> Reply:
        reply = self.attempt(path, body)
        expect(reply.ok, reply.problem)
        return reply


def expect(condition: object, problem: str) -> None:
    """Raise `FailedError` unless the condition holds."""
    if not condition:
        raise FailedError(problem)
