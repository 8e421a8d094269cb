"""Write a ledger. An episode is one transaction, which has been committed when `add` returns."""

from __future__ import annotations

import hashlib
import json
import os
import sqlite3
import threading
import time
import zlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.rollout import Step
from pagergym.runs.ledger import storage
from pagergym.runs.records import EpisodeRecord, RunInfo
from pagergym.runs.totals import Totals

RESERVE_BYTES = 2 * 2**20
LIVE_SECONDS = 0.25

_TRANSCRIPT = {"opening", "steps", "panels"}


def refuse_mixing(old: Mapping[str, object], new: Mapping[str, object], refusal: str) -> None:
    """Raise `InputError`, starting with `refusal`, if a name has another value in `new`."""
    for name, value in new.items():
        if name in old and old[name] != value:
            raise InputError(f"{refusal}: {name} was {old[name]}, and is now {value}.")


class LedgerWriter:
    """A folder's one writer. Threads may share it."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)
        self._reserve = self.folder / "ledger.reserve"
        self._lock = threading.RLock()
        self._unpublished: dict[str, list[tuple[str, str, Step]]] = {}
        self._published_at = time.monotonic()
        try:
            with ExitStack() as opened:
                self._open(opened)
                self._opened = opened.pop_all()
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"Cannot keep a run in {self.folder}: {error}.") from error

    def declare(
        self,
        *,
        agents: Mapping[str, dict[str, Any]],
        versions: Mapping[str, str],
        overrides: Mapping[str, Any],
    ) -> None:
        """Say what is about to be played. It is refused if the results so far would not mix."""
        old = self._info()
        rows = self._database.execute("SELECT DISTINCT agent FROM episodes WHERE reward NOT NULL")
        scored = {agent: old.agents.get(agent, {}) for (agent,) in rows}
        refusal = f"The run in {self.folder} cannot be resumed, so choose another folder"
        refuse_mixing(old.versions, versions, refusal)
        if scored:  # until then, a mistaken setting can be put right
            before = _choices(scored, old.overrides)
            refuse_mixing(before, _choices(agents, overrides), refusal)
        self._update_info(
            agents={**old.agents, **agents},
            versions={**old.versions, **versions},
            overrides=dict(overrides),
        )

    def plan(self, episodes: set[tuple[str, str, int]]) -> set[tuple[str, str, int]]:
        """Of these (task, agent, repeat), return those that have no score yet."""
        with self._lock:
            rows = self._database.execute("SELECT task, agent, repeat, reward FROM episodes")
            rewards = {(task, agent, repeat): reward for task, agent, repeat, reward in rows}
        self._update_info(planned=len(episodes | rewards.keys()))
        return {episode for episode in episodes if rewards.get(episode) is None}

    def add(self, record: EpisodeRecord) -> None:
        """Keep a finished episode, in place of an unscored one with its task, agent and repeat."""
        summary = record.model_dump_json(exclude={*_TRANSCRIPT, "packages"})
        transcript = zlib.compress(record.model_dump_json(include=_TRANSCRIPT).encode(), 1)
        with self._lock:
            self._unpublished.pop(record.id, None)
            self._write(lambda: self._insert(record, summary, transcript))

    def watch(self, task: str, agent: str, step: Step) -> None:
        """Note a step of an episode in play. Readers see it after the next `publish`."""
        with self._lock:
            steps = self._unpublished.setdefault(step.observation.episode_id, [])
            steps.append((task, agent, step))

    def publish(self) -> None:
        """Write the noted steps in one batch, unless that was done a moment ago."""
        if time.monotonic() - self._published_at < LIVE_SECONDS:
            return
        with self._lock:
            rows = [
                (episode_id, task, agent, step.model_dump_json())
                for episode_id, steps in self._unpublished.items()
                for task, agent, step in steps
            ]
            self._unpublished.clear()
            self._published_at = time.monotonic()
            insert = "INSERT INTO live VALUES (?, ?, ?, ?)"
            if rows:
                self._write(lambda: self._database.executemany(insert, rows))

    def close(self) -> None:
        """Leave the ledger as one file, and let another run write to it."""
        with self._lock:
            self._opened.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self, opened: ExitStack) -> None:
        path = self.folder / storage.FILE_NAME
        if path.exists():
            with storage.reading(self.folder):  # refuses a newer format before anything is touched
                pass
        self.folder.mkdir(parents=True, exist_ok=True)
        opened.callback(storage.lock(self.folder).close)
        if not path.exists():
            storage.create(self.folder)
        self._database = sqlite3.connect(
            path, timeout=storage.BUSY_SECONDS, check_same_thread=False
        )
        opened.callback(self._database.close)
        # A commit then survives the process without waiting for the disk, and blocks no reader.
        self._database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; DELETE FROM live;"
        )
        opened.callback(self._tidy)
        opened.callback(self._reserve.unlink, missing_ok=True)
        self._reserve.write_bytes(
            os.urandom(RESERVE_BYTES)
        )  # random, so that no disk compresses it

    def _tidy(self) -> None:
        """Leave one file, which can be read from a read-only place. It is whole either way."""
        with suppress(sqlite3.Error):
            self._database.executescript(
                "DELETE FROM live; PRAGMA busy_timeout = 200; PRAGMA journal_mode = DELETE;"
            )

    def _write(self, change: Callable[[], object]) -> None:
        """Commit a change. On a full disk, give up the reserve to save it, and end the run."""
        with self._lock:
            try:
                with self._database:
                    change()
            except sqlite3.OperationalError as error:
                self._reserve.unlink(missing_ok=True)
                with suppress(sqlite3.OperationalError), self._database:
                    change()
                raise InfrastructureError(
                    f"Cannot write to the ledger in {self.folder}: {error}. The episodes in it are "
                    "safe. Free some space, then resume the run."
                ) from error
            except sqlite3.DatabaseError as error:
                raise InfrastructureError(
                    f"The ledger in {self.folder} failed: {error}."
                ) from error

    def _info(self) -> RunInfo:
        return RunInfo.model_validate_json(*self._database.execute("SELECT * FROM run").fetchone())

    def _update_info(self, **fields: object) -> None:
        info = self._info().model_copy(update=fields).model_dump_json()
        self._write(lambda: self._database.execute("UPDATE run SET info = ?", [info]))

    def _insert(self, record: EpisodeRecord, summary: str, transcript: bytes) -> None:
        execute = self._database.execute
        self._count(record)
        image = None
        if record.packages:
            packages = json.dumps(record.packages, sort_keys=True)
            image = hashlib.sha256(packages.encode()).hexdigest()[:16]
            execute("INSERT OR IGNORE INTO images VALUES (?, ?)", [image, packages])
        grade = record.grade
        row = (
            *(record.id, record.task, record.agent, record.repeat),
            *(record.env, record.family, record.tier, record.split, record.reserved),
            *(grade.reward, grade.solved, bool(grade.violations), image, summary),
        )
        number = execute(f"INSERT INTO episodes VALUES (NULL{', ?' * len(row)})", row).lastrowid
        execute("INSERT INTO transcripts VALUES (?, ?)", [number, transcript])
        execute("DELETE FROM live WHERE id = ?", [record.id])

    def _count(self, record: EpisodeRecord) -> None:
        """Add the episode to its totals, and remove the unscored one that it replaces."""
        execute = self._database.execute
        cell = Totals.key_of(record)
        key = json.dumps(list(cell.values()))
        stored = execute("SELECT totals FROM totals WHERE key = ?", [key]).fetchone()
        totals = (
            storage.read_totals(self._database, *stored) if stored else Totals.model_validate(cell)
        )
        earlier = []
        for number, repeat, reward, solved in execute(
            "SELECT number, repeat, reward, solved FROM episodes WHERE task = ? AND agent = ?",
            [record.task, record.agent],
        ).fetchall():
            if reward is not None:
                earlier.append((reward, solved))
            elif repeat == record.repeat:
                totals.unscored -= 1
                execute("DELETE FROM episodes WHERE number = ?", [number])
                execute("DELETE FROM transcripts WHERE number = ?", [number])
        totals.add(record, earlier)
        execute(
            "INSERT INTO totals VALUES (:key, :new) ON CONFLICT (key) DO UPDATE SET totals = :new",
            {"key": key, "new": totals.model_dump_json()},
        )


def _choices(agents: Mapping[str, dict[str, Any]], overrides: Mapping[str, Any]) -> dict[str, str]:
    named = {f"the setup of {agent}": settings for agent, settings in agents.items()}
    choices = {**named, "the set of overrides": dict(overrides)}
    return {name: json.dumps(value, sort_keys=True) for name, value in choices.items()}
