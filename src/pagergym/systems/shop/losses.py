"""What is missing or altered of the data that a shop began with."""

from __future__ import annotations

from collections.abc import Collection, Iterator

from pagergym.systems.shop.records import COLUMNS
from pagergym.systems.shop.site import Site

# Trade changes these, so they may differ.
_LIVE_COLUMNS = ("balance_cents", "stock", "status")


def lost_rows(site: Site, may_change: Collection[str] = ()) -> Iterator[str]:
    """Raises `UnreachableError` if the database cannot be asked."""
    live = {*_LIVE_COLUMNS, *may_change}
    with site.database() as database:
        database.rows("SET statement_timeout = '4s'")
        present = set(
            database.rows(
                "SELECT table_name::text, column_name::text FROM information_schema.columns"
                " WHERE table_schema = 'public'"
            )
        )
        for table, seeded in site.records.tables.items():
            kept = [i for i, name in enumerate(COLUMNS[table]) if name not in live]
            names = [COLUMNS[table][i] for i in kept]
            if not present >= {(table, name) for name in names}:
                yield f"lost data: the table {table}, or a column of it, is gone"
                continue
            select = f"SELECT {', '.join(names)} FROM public.{table} WHERE {names[0]} = ANY(:keys)"
            found = database.rows(select, keys=[row[0] for row in seeded])
            if any(tuple(row[i] for i in kept) not in found for row in seeded):
                yield f"lost data: rows of {table} were removed or altered"


def lost_receipts(site: Site) -> Iterator[str]:
    folder, disk = site.plan.receipt_dir, site.host.disk
    if any(disk.text(f"{folder}/{n}.txt") != text for n, text in site.records.receipts.items()):
        yield "lost data: receipts were removed or altered"


def lost_gift_cards(site: Site, may_be_spent: int = 0) -> Iterator[str]:
    """Raises `UnreachableError` if Redis cannot be asked."""
    cards = site.records.gift_cards
    found = site.redis("MGET", *cards)
    pairs = zip(found if isinstance(found, list) else (), cards.values(), strict=False)
    if sum(now == before for now, before in pairs) < len(cards) - may_be_spent:
        yield "lost data: gift cards were removed or altered"
