"""What the store's customers remember: who they are, and what they were promised."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

CUSTOMERS = 240
VAT_PERCENT = 20

_STREETS = ("Elm", "Mill", "Church", "Station", "Orchard", "Quarry", "Weir", "Tanner", "Abbey")
_KINDS = ("Street", "Road", "Lane", "Close")
_TOWNS = ("Aldwick", "Brayford", "Colne Bridge", "Dunmere", "Eskdale", "Farrow", "Glenholt")
_GOODS = ("Kettle", "Lamp", "Blanket", "Teapot", "Trowel", "Satchel", "Clock", "Vase", "Apron")
_NAMES = ("Ash", "Bell", "Cole", "Diaz", "Egan", "Fox", "Gill", "Holt", "Ito", "Khan", "Lund")


@dataclass(frozen=True)
class Product:
    """One thing for sale."""

    sku: str
    name: str
    net_cents: int

    @property
    def cents(self) -> int:
        """The advertised price."""
        return self.net_cents * (100 + VAT_PERCENT) // 100


@dataclass
class Customer:
    """One account, as its owner knows it."""

    id: str
    name: str
    token: str
    addresses: list[tuple[int, str]]
    """Each that the shop has confirmed, with its minute."""
    under_review: bool = False
    erased: bool = False
    orders: list[Order] = field(default_factory=list)
    noticed: str = ""
    """What was wrong with the account itself at their last look."""

    @property
    def address(self) -> str:
        return self.addresses[-1][1]


@dataclass
class Order:
    """One checkout."""

    ref: str
    customer: Customer = field(repr=False)
    product: Product
    quantity: int
    cards: int
    minute: int
    move: int
    """Which of the customer's addresses was current. A later one will do as well."""
    confirmed: bool = True
    goodwill: int = 0
    """Cents that support chose to give back."""
    replaced: bool = False
    """Support promised a second parcel."""
    cancelled: bool = False
    redirected: str = ""
    """Support promised that it goes to this address instead."""
    first_try: Order | None = field(default=None, repr=False)
    """The same order, whose checkout showed an error and may have gone through."""
    unwanted: bool = False
    """Of such a pair, it is the one too many."""
    missing: bool = False
    """It was not in the customer's account, as ordered, at their last look."""
    missed_deadline: bool = False

    @property
    def cents(self) -> int:
        return self.product.cents * self.quantity

    @property
    def called_off(self) -> bool:
        """Whether it should be neither charged nor sent."""
        return self.cancelled or self.unwanted or self.customer.under_review


class Records:
    """Every customer, product and order."""

    def __init__(self, rng: random.Random, start: int) -> None:
        self.known_addresses: set[str] = set()
        self.products = [
            Product(f"{name[:3].upper()}-{rng.randint(100, 999)}", name, rng.randint(8, 90) * 50)
            for name in rng.sample(_GOODS, 8)
        ]
        self.customers = [
            Customer(
                f"C{number}",
                f"{rng.choice('ABDEJKLMNRST')}. {rng.choice(_NAMES)}",
                f"{rng.getrandbits(96):024x}",
                [(start, self.draw_address(rng))],
            )
            for number in sorted(rng.sample(range(1000, 10_000), CUSTOMERS))
        ]
        self.orders: dict[str, Order] = {}

    def draw_address(self, rng: random.Random) -> str:
        flat = f"Flat {rng.randint(1, 14)}, " if rng.random() < 0.4 else ""
        street = f"{rng.randint(1, 180)} {rng.choice(_STREETS)} {rng.choice(_KINDS)}"
        self.known_addresses.add(address := f"{flat}{street}, {rng.choice(_TOWNS)}")
        return address

    def draw_order(self, rng: random.Random, customer: Customer, minute: int, split: bool) -> Order:
        """With `split`, some customers pay with two cards."""
        ref = "O-" + "".join(rng.choices("ABCDEFGHJKMNPQRSTUVWXYZ23456789", k=7))
        product, quantity = rng.choice(self.products), rng.choice((1, 1, 1, 2, 2, 3))
        cards = 2 if rng.random() < 0.12 and split else 1
        order = Order(ref, customer, product, quantity, cards, minute, len(customer.addresses) - 1)
        self.orders[ref] = order
        customer.orders.append(order)
        return order
