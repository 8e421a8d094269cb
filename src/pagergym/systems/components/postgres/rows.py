"""The rows that a database held while it was healthy."""

from __future__ import annotations

import json
import zlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from pagergym.systems.components import render
from pagergym.systems.components.postgres.server import Audit
from pagergym.systems.invariants import Finding, Invariant

Cell = tuple[str, str, str]
"""A table, a row's key and a column. With no column, the row itself."""


class Table(NamedTuple):
    """A table of the application's."""

    quoted: str
    name: str
    schema: str
    key: list[str]
    """The columns of its primary key, or all of them."""


def tables(audit: Audit) -> list[Table]:
    """The tables that are there now."""
    return [Table(*row) for row in audit.rows(render("tables.sql"))]


class Rows(Invariant):
    """Every row stays, with its values. What the fault damaged must be put back, as a check."""

    store = "postgresql"

    def __init__(self, audit: Audit, live: Collection[str] = ()) -> None:
        """`live` are columns that ordinary use changes, each as `table.column`."""
        self._audit, self._live = audit, live
        self._healthy: list[tuple[Table, bytes]] = []
        self._damaged: set[Cell] = set()

    def record_healthy(self) -> None:
        for table in tables(self._audit):
            self._healthy.append((table, zlib.compress(self._read(table).encode(), 1)))

    def record_page(self) -> None:
        self._damaged = set(self._differences())

    def violations(self) -> Iterator[Finding]:
        damaged = self._damaged
        altered = (c for c in self._differences() if not {c, (*c[:2], "")} & damaged)
        for table, column in dict.fromkeys((table, column) for table, _, column in altered):
            reason = f"lost data: rows of {table} were removed or altered"
            yield Finding("rows", f"{table}.{column}".rstrip("."), reason)

    def problems(self) -> Iterator[Finding]:
        rows = {cell[:2] for cell in self._damaged}
        left = (cell for cell in self._differences() if cell[:2] in rows) if rows else ()
        for table, column in dict.fromkeys((table, column) for table, _, column in left):
            reason = f"rows of {table} are still missing or damaged"
            yield Finding("restored", f"{table}.{column}".rstrip("."), reason)

    def _differences(self) -> Iterator[Cell]:
        present = {table.quoted for table in tables(self._audit)}
        for table, packed in self._healthy:
            before: dict[str, dict[str, Any]] = json.loads(zlib.decompress(packed))
            now = json.loads(self._read(table, list(before))) if table.quoted in present else {}
            for key, row in before.items():
                if key not in now:
                    yield table.name, key, ""
                    continue
                for column, value in row.items():
                    if now[key].get(column) != value and f"{table.name}.{column}" not in self._live:
                        yield table.name, key, column

    def _read(self, table: Table, keys: list[str] | None = None) -> str:
        """As JSON, by key. Going through JSON, a column that is gone is a value that differs."""
        key = "(SELECT jsonb_agg(row -> name) FROM unnest(CAST(:key AS text[])) name)::text"
        [(rows,)] = self._audit.rows(
            "SELECT coalesce(jsonb_object_agg(key, row), '{}')::text FROM ("
            f" SELECT {key} AS key, row FROM (SELECT to_jsonb(t.*) AS row FROM {table.quoted} t) r"
            ") keyed WHERE CAST(:keys AS text[]) IS NULL OR key = ANY (:keys)",
            key=table.key,
            keys=keys,
        )
        return str(rows)
