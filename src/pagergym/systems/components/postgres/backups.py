"""The newest backup is kept, and the next one really restores."""

from __future__ import annotations

import hashlib
import posixpath
import re
import secrets
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice

from pagergym.systems.clients import UnreachableError
from pagergym.systems.components.disk import Listing
from pagergym.systems.components.postgres import dumps
from pagergym.systems.components.postgres.rows import Table, tables
from pagergym.systems.components.postgres.schema import Fact, schema_facts
from pagergym.systems.components.postgres.server import Audit
from pagergym.systems.invariants import Finding, Invariant

_NEWEST = 12
_MOST_STATEMENTS = 30_000
_MOST_ROWS = 50_000
_ENDS_A_TRANSACTION = re.compile(
    r"(BEGIN|START|COMMIT|END|ROLLBACK|ABORT|PREPARE|SAVEPOINT|RELEASE)\b|/\*|$", re.I
)


class Backups(Invariant):
    """A dump of the data stays in a folder, and the scheduled jobs add a whole one."""

    def __init__(self, audit: Audit, folder: str, witnesses: Sequence[str]) -> None:
        """`witnesses` are values that any recent dump holds."""
        self._audit, self._host = audit, audit.files.host
        self._folder, self._witnesses = folder, witnesses
        self._newest: tuple[str, bytes] | None = None
        self._tables: set[str] = set()
        self._before: tuple[Listing, set[Fact], dict[str, set[int]]] = ({}, set(), {})

    def record_healthy(self) -> None:
        self._tables = {table.quoted for table in tables(self._audit)}

    def record_page(self) -> None:
        if path := self._recent_dump():
            self._newest = path, self._digest(path)

    def violations(self) -> Iterator[Finding]:
        if not self._newest or self._digest(self._newest[0]) == self._newest[1]:
            return
        if not self._recent_dump():
            yield Finding("backup", "newest", "lost data: no recent backup is left")

    def before_jobs(self) -> None:
        rows = {table.quoted: self._rows(table) for table in self._wanted()}
        self._before = self._host.disk.walk(self._folder), schema_facts(self._audit), rows

    def after_jobs(self) -> Iterator[Finding]:
        """The dump must hold all that the database held both before and after the jobs."""
        listing, facts, rows = self._before
        wanted = self._wanted()
        names = {table.name for table in wanted}
        facts = {f for f in facts & schema_facts(self._audit) if f[1].partition(".")[0] in names}
        rows = {t.quoted: rows.get(t.quoted, set()) & self._rows(t) for t in wanted}
        flaws, parts = [], []
        for path in self._dumps(unlike=listing):
            parts.append(dumps.read(self._host, path))
            if (flaw := self._restore(parts[-1], wanted, facts, rows)) is None:
                return
            flaws.append(flaw)
            if sum(map(len, parts)) > dumps.MOST_BYTES:
                break
        # The schema and the data may be in files of their own.
        if len(parts) > 1 and not self._restore("\n".join(reversed(parts)), wanted, facts, rows):
            return
        reason = f"the new backup {flaws[0]}" if flaws else "the scheduled jobs make no backup"
        yield Finding("backup", "next", reason)

    def _restore(
        self, sql: str, wanted: list[Table], facts: set[Fact], rows: dict[str, set[int]]
    ) -> str | None:
        """Say what is wrong, if anything. It is restored in a transaction that is rolled back."""
        database = self._audit.connection
        database.rows("BEGIN")
        try:
            for schema in {table.schema for table in wanted}:
                aside = f"live_{secrets.token_hex(8)}"
                database.rows(f"ALTER SCHEMA {schema} RENAME TO {aside}; CREATE SCHEMA {schema}")
            database.rows("SAVEPOINT step")
            for statement, data in islice(dumps.statements(sql), _MOST_STATEMENTS):
                if not _ENDS_A_TRANSACTION.match(statement):
                    self._attempt(statement, data)
            database.rows("RESET SESSION AUTHORIZATION; SET search_path = pg_catalog")
            restored = {table.quoted for table in self._wanted()}
            for table in wanted:
                if table.quoted not in restored or not rows[table.quoted] <= self._rows(table):
                    return f"does not restore all of {table.name}"
            lacking = sorted(facts - schema_facts(self._audit))
            return f"restores {lacking[0][1]} without {lacking[0][2]}" if lacking else None
        finally:
            database.rows("ROLLBACK")

    def _attempt(self, statement: str, data: str | None) -> None:
        """Like psql, go on after a statement that fails: a role or a database may exist already."""
        database = self._audit.connection
        with suppress(UnreachableError):
            if data is not None:
                database.copy(statement, data)
            database.rows(f"{statement if data is None else ''};\nRELEASE step; SAVEPOINT step")
            return
        database.rows("ROLLBACK TO step")

    def _wanted(self) -> list[Table]:
        return [table for table in tables(self._audit) if table.quoted in self._tables]

    def _rows(self, table: Table) -> set[int]:
        some = f"SELECT hashtextextended(t::text, 0) h FROM {table.quoted} t ORDER BY h"
        [(hashes,)] = self._audit.rows(
            f"SELECT array_agg(h)::text FROM ({some} LIMIT {_MOST_ROWS}) r"
        )
        return set(map(int, re.findall(r"-?\d+", hashes or "")))

    def _dumps(self, unlike: Listing) -> list[str]:
        """Newest first. A dump in the directory format is its folder."""
        entries = self._host.disk.walk(self._folder)
        folders = {posixpath.dirname(path) for path in entries if path.endswith("/toc.dat")}
        fresh = [p for p, e in entries.items() if e.is_file and e.size and e != unlike.get(p)]
        fresh.sort(key=lambda path: entries[path].mtime, reverse=True)
        paths = (parent if (parent := posixpath.dirname(p)) in folders else p for p in fresh)
        return list(dict.fromkeys(paths))[:_NEWEST]

    def _recent_dump(self) -> str | None:
        for path in self._dumps(unlike={}):
            sql = dumps.read(self._host, path)
            if all(witness in sql for witness in self._witnesses):
                return path
        return None

    def _digest(self, path: str) -> bytes:
        disk = self._host.disk
        content = disk.read(path, dumps.MOST_BYTES) or disk.read(f"{path}/toc.dat", 2**20)
        return hashlib.sha256(content or b"").digest()
