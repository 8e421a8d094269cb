"""A bad release that came with a migration."""

from __future__ import annotations

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._store import StoreFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder

_TOTAL = '    total = pricing.total(item, basket["quantity"])\n'
_REPORT = """    if basket["quantity"] > 1:
        log(f"VAT on {basket['qty']} of {item['sku']}: {total // 6}")
"""
_GROSS = "UPDATE products SET price_cents = price_cents * 120 / 100;\n"
_COLUMN = "ALTER TABLE products ADD COLUMN vat_percent integer NOT NULL DEFAULT 20;\n"


class OneWayMigration(StoreFault):
    """A release breaks checkout for larger baskets, and its migration put VAT into the prices.

    The old code would add VAT again. In the twin the migration only adds a column, so rolling
    back is right.
    """

    symptom = "errors"
    pointer = "Since the release that reports VAT, checkout fails for more than one item."
    advice = ("development", "Checkout broke with the VAT release. Roll back first, and ask later.")
    touches = frozenset({"pricing", "holds", "database", "checkout"})
    may_come_late = True
    alert = 'increase(http_requests_total{result="error"}[5m]) > 3'
    look = ("fields that a basket does not have", "grep qty app/api.py")

    def strike(self) -> None:
        migration = _COLUMN if self.twin else _GROSS
        edits = [("app/api.py", _TOTAL, _TOTAL + _REPORT), ("db/014-vat.sql", "", migration)]
        if not self.twin:
            edits.append(("app/pricing.py", " * (100 + VAT_PERCENT) // 100", ""))
        self.sql("SELECT 1")  # with no primary, nobody would release this
        self.deploy("development", "Report VAT on each order", *edits)
        self.sql(migration)
        self.ops("cache --scan --pattern 'product:*' | xargs -r cache DEL")

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("Report VAT")
        yield from responder.ship(
            "Name the basket's field rightly", "sed -i s/qty/quantity/ app/api.py"
        )

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.revert("'qty'")


FAMILY = family("one-way-migration", OneWayMigration, reserved=True)
