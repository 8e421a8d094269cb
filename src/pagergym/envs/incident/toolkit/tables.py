"""What faults in the shop's tables have in common."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import ORDERING
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.records import COLUMNS
from pagergym.systems.shop.site import Site

WRITTEN_TABLES = ("order_items", "charges", "transfers")
"""Those that grow with trade, and whose ids no other table refers to."""
NEW_COLUMNS = ("region_id", "channel_id", "campaign_id")
"""What a release's migrations may add."""

_ROOM = 10_000
_SHORT_OF_IDS = """
    SELECT 1 FROM pg_sequence, pg_sequence_last_value(seqrelid) AS last,
        LATERAL (SELECT last::numeric + seqincrement * CAST(:room AS numeric) AS far) ahead
    WHERE seqrelid = to_regclass(pg_get_serial_sequence('{table}', 'id')) AND (
        far NOT BETWEEN seqmin AND seqmax
        OR EXISTS (SELECT FROM {table} WHERE id > last AND id <= far OR id < last AND id >= far))
"""


def migration(plan: Plan, number: int, table: str, column: str) -> tuple[str, str]:
    """The path and the text of a release's file that adds a column."""
    sql = f"ALTER TABLE {table} ADD COLUMN {column} integer NOT NULL DEFAULT 1;\n"
    return f"{plan.release_dir}/migrations/{number:03}_{column}.sql", sql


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


def id_problems(site: Site, table: str) -> Iterator[str]:
    """Dropping the key also makes the inserts work, and so does room for a few more."""
    if site.rows(_SHORT_OF_IDS.format(table=table), room=_ROOM):
        yield f"{table} will soon run out of free ids again"
    if site.rows(f"SELECT 1 FROM {table} GROUP BY id HAVING count(*) > 1 LIMIT 1"):
        yield f"two rows of {table} share an id"
