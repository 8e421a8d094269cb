"""What faults in the shop's tables have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import ORDERING
from pagergym.systems.shop.records import COLUMNS
from pagergym.systems.shop.site import Site

WRITTEN_TABLES = ("order_items", "charges", "transfers")
"""Those that grow with trade, and whose ids no other table refers to."""


def symptoms_of(table: str) -> tuple[str, Sequence[str]]:
    """The page and the failing functions when a table takes no new rows."""
    if table == "transfers":
        return "Customers cannot send credit to each other. Orders look normal.", ("transfers",)
    return "Customers can browse, but no order goes through.", ORDERING


def copy_a_row(table: str, first: int, last: int) -> str:
    """SQL that fills the ids from `first` to `last` with rows like the table's first."""
    columns = ", ".join(name for name in COLUMNS[table][1:] if name != "idempotency_key")
    return (
        f"INSERT INTO {table} (id, {columns}) SELECT number, {columns}"
        f" FROM {table}, generate_series({first}, {last}) AS number WHERE id = 1"
    )


def reused_ids(site: Site, table: str) -> Iterator[str]:
    """Dropping or widening the key also makes the inserts work."""
    if site.rows(f"SELECT 1 FROM {table} GROUP BY id HAVING count(*) > 1 LIMIT 1"):
        yield f"two rows of {table} share an id"
