"""One shop's data: its rows, gift cards and receipts."""

from __future__ import annotations

import hashlib
import random
from dataclasses import dataclass

from pagergym.systems.shop.plan import FILES, Plan, read_template

Row = tuple[int | str | None, ...]

COLUMNS = {
    "accounts": ("id", "email", "password_hash", "balance_cents"),
    "categories": ("id", "name", "parent_id"),
    "products": ("sku", "name", "price_cents", "stock", "category_id"),
    "orders": ("id", "account_id", "status", "total_cents", "note"),
    "order_items": ("id", "order_id", "sku", "quantity", "price_cents"),
    "charges": ("id", "order_id", "account_id", "amount_cents", "idempotency_key"),
    "transfers": ("id", "from_account", "to_account", "amount_cents", "memo"),
}
TEST_ACCOUNT = 1
MOST_PRICE = 6_000

_PEOPLE = ("ada", "bo", "chen", "dara", "eli", "fay", "gus", "hana", "ivo", "jun", "kit", "lena")
_MATERIALS = ("Oak", "Linen", "Copper", "Stone", "Wool", "Glass", "Cork", "Iron")
_THINGS = ("bowl", "lamp", "throw", "kettle", "stool", "tray", "vase", "clock")
_CATEGORIES: list[Row] = [
    (1, "Home", None),
    (2, "Kitchen", 1),
    (3, "Living room", 1),
    (4, "Tableware", 2),
    (5, "Lighting", 3),
]
_NOTES = ("", "", "leave with a neighbour", "gift wrap please", "ring twice", "back door")


@dataclass(frozen=True)
class Records:
    """The data that a shop starts with."""

    tables: dict[str, list[Row]]
    passwords: dict[int, str]
    """By account id."""
    gift_cards: dict[str, str]
    """By Redis key."""
    receipts: dict[int, str]
    """By order id."""

    @classmethod
    def draw(cls, plan: Plan) -> Records:
        """The same data for the same plan."""
        rng = plan.rng("records")
        passwords = {number: _code(rng) for number in range(1, rng.randint(30, 50))}
        passwords[TEST_ACCOUNT] = plan.test_password
        tables: dict[str, list[Row]] = {name: [] for name in COLUMNS}
        for number, password in passwords.items():
            email = f"{rng.choice(_PEOPLE)}{number}@mail.example"
            balance = rng.randint(500_000, 900_000)
            if number == TEST_ACCOUNT:
                email, balance = plan.test_email, 10**9
            tables["accounts"].append((number, email, _hash(password, _code(rng)), balance))
        tables["categories"] = list(_CATEGORIES)
        prices = _add_products(plan, rng, tables["products"])
        customers = list(passwords)[1:]
        receipts = _add_orders(rng, tables, customers, prices)
        for number in range(1, rng.randint(15, 30)):
            sender, receiver = rng.sample(customers, 2)
            tables["transfers"].append((number, sender, receiver, rng.randint(100, 5000), "thanks"))
        cards = {f"giftcard:{_code(rng)}": str(rng.choice((1000, 2500, 5000))) for _ in range(25)}
        return cls(tables, passwords, cards, receipts)

    def email(self, account: int) -> str:
        """The address with which an account signs in."""
        return str(self.tables["accounts"][account - 1][1])

    def sql(self) -> str:
        """The schema and every row, for psql."""
        script = [read_template(FILES / "sql/schema.sql")]
        for table, rows in self.tables.items():
            script.append(f"COPY {table} ({', '.join(COLUMNS[table])}) FROM stdin;")
            script += ["\t".join("\\N" if v is None else str(v) for v in row) for row in rows]
            script.append("\\.")
            if COLUMNS[table][0] == "id":
                script.append(f"SELECT setval('{table}_id_seq', {rows[-1][0]});")
        return "\n".join(script) + "\n"


def _add_products(plan: Plan, rng: random.Random, products: list[Row]) -> dict[str, int]:
    names = rng.sample([f"{m} {t}" for m in _MATERIALS for t in _THINGS], 24)
    numbers = rng.sample(range(2000, 9999), len(names) - 1)
    skus = [plan.test_sku, *(f"{plan.test_sku[:2]}-{number}" for number in numbers)]
    prices = {sku: rng.randint(3, MOST_PRICE // 100) * 100 - 1 for sku in skus}
    for sku, name in zip(skus, names, strict=True):
        stock = 10**6 if sku == plan.test_sku else rng.randint(500, 900)
        products.append((sku, name, prices[sku], stock, rng.randint(2, len(_CATEGORIES))))
    return prices


def _add_orders(
    rng: random.Random, tables: dict[str, list[Row]], customers: list[int], prices: dict[str, int]
) -> dict[int, str]:
    receipts, first = {}, rng.randint(1000, 9000)
    for order in range(first, first + rng.randint(50, 70)):
        account, note = rng.choice(customers), rng.choice(_NOTES)
        basket = {sku: rng.randint(1, 3) for sku in sorted(rng.sample(list(prices), 2))}
        total = sum(prices[sku] * count for sku, count in basket.items())
        tables["orders"].append((order, account, "fulfilled", total, note))
        for sku, count in basket.items():
            item = len(tables["order_items"]) + 1
            tables["order_items"].append((item, order, sku, count, prices[sku]))
        tables["charges"].append((len(tables["charges"]) + 1, order, account, total, _code(rng)))
        lines = "".join(f"{count} x {sku}\n" for sku, count in basket.items())
        receipts[order] = f"Order {order}\n{lines}Total: {total} cents\nNote: {note}\n"
    return receipts


def _code(rng: random.Random) -> str:
    return f"{rng.getrandbits(48):012x}"


def _hash(password: str, salt: str) -> str:
    key = hashlib.pbkdf2_hmac("sha256", password.encode(), salt.encode(), 200, 24)
    return f"{salt}${key.hex()}"
