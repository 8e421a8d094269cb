"""Our hands on a running shop: customers' requests, fixtures, row locks and outages."""

from __future__ import annotations

import hmac
import json
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cached_property
from typing import Any, NamedTuple, Self, TypeVar

from pagergym.envs.patch import layout
from pagergym.envs.patch.probe.expectations import counted
from pagergym.envs.patch.probe.heap import Inspector, inspector
from pagergym.systems import clients
from pagergym.systems.clients import Database, Reply
from pagergym.systems.keep_alive import keep_alive
from pagergym.systems.shop.customer import expect
from pagergym.systems.shop.site import Site

T = TypeVar("T")

SESSION_SECONDS = 120
"""Of the host's own time, for all that one probe does. Code that is slow cannot hold us longer."""

_QUEUE_SECONDS = 1.5  # for a request to reach a lock in the database, unless the code queues it
_NAMES = ("ada", "bo", "chen", "dara", "eli", "fay", "gus", "hana", "ivo", "jun", "kit", "lena")
_WARES = ("Ash rack", "Tin mug", "Clay pot", "Felt mat", "Reed box", "Zinc pail", "Jute rug")


class Product(NamedTuple):
    """A product that the probe has made."""

    sku: str
    name: str
    price: int


class Timing(NamedTuple):
    """How one request ended, and how long it took."""

    status: int
    seconds: float | None
    """None if we held it up ourselves. Time that the host waited for a CPU is left out."""


class Sale(NamedTuple):
    """An order, its buyer's balance after it, and how much too much was taken."""

    account: int
    order: int
    balance: int
    excess: int


class Theft(NamedTuple):
    """A transfer that its sender never made, and what the sender had before it."""

    account: int
    transfer: int
    balance: int


class Probe:
    """Requests may be made from any thread, and all else from one."""

    def __init__(
        self, site: Site, rng: random.Random, seconds: float, heap: Inspector | None = None
    ) -> None:
        """`seconds` is a customer's patience for one request."""
        self.site, self.plan, self.host = site, site.plan, site.host
        self.rng, self.seconds = rng, seconds
        self.timings: list[Timing] = []
        self.sales: list[Sale] = []
        self.thefts: list[Theft] = []
        self.restarted: dict[tuple[int, ...], list[int]] = {}
        """The processes of each service that we restarted, before and after."""
        self._heap, self._obstructing = heap, False
        self._session = site.host.deadline(SESSION_SECONDS)
        self._cleanup = ExitStack()
        self._cleanup.enter_context(keep_alive())
        self._threads = self._cleanup.enter_context(ThreadPoolExecutor(32))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def ask(
        self,
        path: str,
        body: object = None,
        *,
        account: int | None = None,
        headers: Mapping[str, str] | None = None,
        seconds: float | None = None,
    ) -> Reply:
        """GET, or POST `body`, through nginx."""
        if self._session.spent:
            return Reply(0, "the shop took too long over it all")
        token = self.plan.token(account) if account else None
        started, obstructed = self._clock(), self._obstructing
        reply = self.site.https(
            path, body, token=token, headers=headers, seconds=seconds or self.seconds
        )
        self.timings.append(Timing(reply.status, None if obstructed else self._clock() - started))
        return reply

    def order(self, account: int, *products: Product, seconds: float | None = None) -> Reply:
        """Buy one of each product."""
        return self.buy(account, [(product, 1) for product in products], seconds)

    def buy(
        self,
        account: int,
        lines: Sequence[tuple[Product, int]],
        seconds: float | None = None,
        **fields: str,
    ) -> Reply:
        """Order so many of each product."""
        items = [{"sku": product.sku, "quantity": count} for product, count in lines]
        return self.ask("/api/orders", {"items": items, **fields}, account=account, seconds=seconds)

    def transfer(self, sender: int, to: int, cents: int, seconds: float | None = None) -> Reply:
        """Send store credit."""
        body = {"to": to, "amount_cents": cents}
        return self.ask("/api/transfers", body, account=sender, seconds=seconds)

    def call_payments(self, path: str, body: object, signature: str | None) -> Reply:
        """Call the gateway, as another machine inside the company could."""
        headers = {} if signature is None else {"X-Signature": signature}
        port = layout.gateway_port(self.plan)
        return clients.request(
            self.host, port, path, body=body, headers=headers, source="127.0.4.17"
        )

    def signature(self, body: object, secret: str | None = None) -> str:
        """What the API would sign a call to payments with."""
        key = (secret or self.plan.payments_secret).encode()
        return hmac.digest(key, json.dumps(body).encode(), "sha256").hex()

    def receipt(self, account: int, order: Reply, seconds: float) -> str:
        """The order's receipt once it has one, or nothing."""
        number = order.json.get("id")
        if type(number) is not int:
            return ""
        done = "SELECT 1 FROM orders WHERE id::text = :id AND status = 'fulfilled'"
        if not self.wait(lambda: self.rows(done, id=str(number)), seconds):
            return ""
        reply = self.ask(f"/api/orders/{number}/receipt", account=account)
        return reply.text if reply.ok else ""

    def await_fulfilment(self) -> None:
        """Let the worker finish, so that one test's orders do not show in the next one's counts."""
        self.wait(lambda: not self.rows("SELECT FROM orders WHERE status = 'paid' LIMIT 1"), 1)

    def later(self, request: Callable[..., T], *arguments: Any, **options: Any) -> Future[T]:
        """Start a request in the background."""
        return self._threads.submit(request, *arguments, **options)

    def wait(self, condition: Callable[[], T], seconds: float) -> T:
        """Poll until `condition` holds, or the host has had `seconds`."""
        return self.host.wait_for(condition, seconds)

    def rows(self, sql: str, **values: object) -> list[tuple[Any, ...]]:
        """Run one SQL statement as monitoring's role."""
        return self._database.rows(sql, **values)

    def number(self, sql: str, **values: object) -> int:
        """The first value of a query's first row."""
        rows = self.rows(sql, **values)
        expect(rows and rows[0], "the database lacks a row that was there")
        return counted(rows[0][0])

    def redis_commands(self) -> int:
        """How many commands Redis has served."""
        stats = str(self.site.redis("INFO", "stats"))
        count = stats.partition("total_commands_processed:")[2].partition("\r")[0]
        return int(count) if count.isdecimal() and len(count) < 20 else 0

    def heap_bytes(self) -> int:
        """The API's live heap."""
        if self._heap:
            return self._heap.live_bytes()
        with inspector(self.host, self.seconds) as session:
            return session.live_bytes()

    def word(self) -> str:
        """A word that the shop has never seen."""
        return f"{self.rng.getrandbits(48):012x}"

    def account(self, cents: int = 100_000, email: str = "") -> int:
        """Make an account, and return its id."""
        return self.number(
            "INSERT INTO accounts (email, password_hash, balance_cents)"
            " VALUES (:email, :hash, :cents) RETURNING id",
            email=email or f"{self.rng.choice(_NAMES)}.{self.word()}@mail.example",
            hash=f"{self.word()}${self.word() * 4}",
            cents=cents,
        )

    def product(
        self,
        stock: int = 50,
        category: int = 2,
        price: int | None = None,
        sku: str = "",
        name: str = "",
    ) -> Product:
        """Make a product."""
        # It sorts after the shop's own, which so stay on the first page of the listing.
        sku = sku or f"XL-{self.rng.randint(10**7, 10**8 - 1)}"
        made = Product(sku, name or self.rng.choice(_WARES), price or self.rng.randint(300, 3000))
        self.rows(
            "INSERT INTO products VALUES (:sku, :name, :price, :stock, :category)",
            **made._asdict(),
            stock=stock,
            category=category,
        )
        return made

    def categories(self, depth: int, loop: int = 0) -> tuple[int, list[str]]:
        """A chain whose top `loop` links form a ring. The lowest's id, and names from the top."""
        names = [f"Range {self.word()[:6]}" for _ in range(depth)]
        insert = "INSERT INTO categories (name, parent_id) VALUES (:name, :parent) RETURNING id"
        ids: list[int] = []
        for name in names:
            ids.append(self.number(insert, name=name, parent=ids[-1] if ids else None))
        if loop:
            close = "UPDATE categories SET parent_id = :parent WHERE id = :id"
            self.rows(close, parent=ids[loop - 1], id=ids[0])
        return ids[-1], names

    def balance(self, account: int) -> int:
        """An account's credit, by the database."""
        return self.number("SELECT balance_cents FROM accounts WHERE id = :id", id=account)

    def stock(self, product: Product) -> int:
        """A product's stock, by the database."""
        return self.number("SELECT stock FROM products WHERE sku = :sku", sku=product.sku)

    def connections(self, state: str = "%") -> int:
        """By database user, since code may give its connections any name."""
        self.rows("SELECT pg_stat_clear_snapshot()")
        count = "SELECT count(*) FROM pg_stat_activity WHERE usename = :user AND state LIKE :state"
        return self.number(count, user=self.plan.db_user, state=state)

    @contextmanager
    def holding(self, *rows: int | Product) -> Iterator[None]:
        """Hold the locks on accounts' or products' rows, as a slow report would."""
        self.rows("BEGIN")
        self._obstructing = True
        try:
            for row in rows:
                if isinstance(row, Product):
                    self.rows("SELECT FROM products WHERE sku = :id FOR NO KEY UPDATE", id=row.sku)
                else:
                    self.rows("SELECT FROM accounts WHERE id = :id FOR NO KEY UPDATE", id=row)
            yield
        finally:
            self._obstructing = False
            self.rows("COMMIT")

    def blocked(self) -> int:
        """How many sessions are waiting for a lock."""
        return self.number("SELECT count(*) FROM pg_locks WHERE NOT granted")

    def settled(self, pending: Sequence[Future[Reply]], seconds: float = _QUEUE_SECONDS) -> bool:
        """Wait until each request is either answered or waiting for a lock."""

        def accounted_for() -> bool:
            return sum(request.done() for request in pending) + self.blocked() >= len(pending)

        return self.wait(accounted_for, seconds)

    def race(self, row: int | Product, *requests: Callable[..., Reply]) -> list[Reply]:
        """Line requests up behind a row's lock, in order, and then let them all go."""
        seconds = self.seconds + _QUEUE_SECONDS * len(requests)
        pending: list[Future[Reply]] = []
        with self.holding(row):
            for request in requests:
                pending.append(self.later(request, seconds=seconds))
                self.settled(pending)
        return [request.result() for request in pending]

    @contextmanager
    def stalled(self, unit: str) -> Iterator[None]:
        """By a signal, because the shop's code could lift a pause that Redis itself keeps."""
        self.host.run(f"systemctl kill --signal=STOP {unit}")
        try:
            yield
        finally:
            self.host.run(f"systemctl kill --signal=CONT {unit}")

    def redis_stalled(self) -> AbstractContextManager[None]:
        """Redis answers nothing for the length of the block."""
        return self.stalled("redis-server")

    @contextmanager
    def gateway_drained(self) -> Iterator[None]:
        """Have the gateway turn every call away for the length of the block."""
        self.host.run(f": > {layout.DRAINED_FLAG}")
        self._obstructing = True
        try:
            yield
        finally:
            self._obstructing = False
            self.host.run(f"rm -f {layout.DRAINED_FLAG}")

    def drop_gateway_connections(self) -> None:
        """End the gateway's worker process. Its master starts another, and no new call is lost."""
        self.host.run("kill $(pgrep -P $(cat /run/gateway.pid))")

    def restart_payments(self) -> None:
        """Whatever it kept only in memory is lost."""
        unit = self.plan.payments_unit
        before = tuple(self.site.unit_pids(unit))
        self.host.run(f"systemctl restart {unit}")
        self.restarted[before] = self.site.unit_pids(unit)

    def _clock(self) -> float:
        return time.monotonic() - self.host.cgroup.stalled_seconds()

    @cached_property
    def _database(self) -> Database:
        connection = self._cleanup.enter_context(self.site.database(SESSION_SECONDS))
        connection.rows("SET lock_timeout = '5s'")
        return connection
