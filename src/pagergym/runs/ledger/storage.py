"""The ledger's files: their format, how they are made, and the lock of their one writer."""

from __future__ import annotations

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from importlib.resources import files
from pathlib import Path

import pagergym
from pagergym.core.errors import InputError
from pagergym.runs.records import EpisodeSummary, RunInfo
from pagergym.runs.totals import Totals

FILE_NAME = "ledger.sqlite"
FORMAT = 1
BUSY_SECONDS = 60

_APPLICATION_ID = int.from_bytes(b"PGYM")
_LOCK_NAME = "ledger.lock"


@contextmanager
def reading(folder: Path) -> Iterator[sqlite3.Connection]:
    """A read-only connection to a ledger of a format that we know."""
    path = folder / FILE_NAME
    if not os.path.isfile(path):
        raise InputError(f"{folder} holds no run: it has no {FILE_NAME}. `eval --out` makes one.")
    uri = f"{path.resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=BUSY_SECONDS)) as database:
            if database.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
                raise InputError(f"{path} is not a pagergym ledger.")
            if (found := database.execute("PRAGMA user_version").fetchone()[0]) > FORMAT:
                raise InputError(
                    f"{path} is in format {found}, and this pagergym reads up to format {FORMAT}. "
                    "Upgrade pagergym. The ledger has not been changed."
                )
            yield database
    except sqlite3.Error as error:
        raise InputError(f"{path} cannot be read as a ledger: {error}.") from error


def read_totals(database: sqlite3.Connection, stored: str) -> Totals:
    """A row of `totals`. If it was written without the tally of failures, that is made up for."""
    totals = Totals.model_validate_json(stored)
    if totals.lacks_failures():
        rows = database.execute(
            "SELECT summary FROM episodes "
            "WHERE (agent, env, family, tier, split) = (?, ?, ?, ?, ?)",
            [totals.agent, totals.env, totals.family, totals.tier, totals.split],
        )
        totals.count_failures(EpisodeSummary.model_validate_json(summary) for (summary,) in rows)
    return totals


def create(folder: Path) -> None:
    """Make an empty ledger. It appears whole or not at all."""
    draft = folder / f"{FILE_NAME}.new"
    draft.unlink(missing_ok=True)
    schema = (files(__package__) / "files" / "schema.sql").read_text(encoding="utf-8")
    info = RunInfo(created_at=time.time(), pagergym=pagergym.__version__)
    with closing(sqlite3.connect(draft, isolation_level=None)) as database:
        database.executescript(
            f"PRAGMA journal_mode = OFF; BEGIN; PRAGMA application_id = {_APPLICATION_ID};"
            f"PRAGMA user_version = {FORMAT}; {schema}"
        )
        database.execute("INSERT INTO run VALUES (?)", [info.model_dump_json()])
        database.execute("COMMIT")
    draft.replace(folder / FILE_NAME)


def lock(folder: Path) -> sqlite3.Connection:
    """Become the folder's writer, until the connection closes or the process dies.

    An open SQLite transaction is a lock that works on every system, and between threads too.
    """
    holder = sqlite3.connect(folder / _LOCK_NAME, timeout=1, check_same_thread=False)
    try:
        holder.execute("PRAGMA journal_mode = OFF")
        holder.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        holder.close()
        if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
            raise
        raise InputError(
            f"Another run is writing to {folder}. Wait for it, or choose another folder."
        ) from None
    return holder


def is_locked(folder: Path) -> bool:
    """Whether the folder has a writer."""
    uri = f"{(folder / _LOCK_NAME).resolve().as_uri()}?mode=ro"
    try:
        with closing(sqlite3.connect(uri, uri=True, timeout=0)) as probe:
            probe.execute("SELECT count(*) FROM sqlite_master")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_BUSY
    return False
