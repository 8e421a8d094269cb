"""The calls of an episode in play, on disk, so that a client cannot undo them by killing us."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from pathlib import Path

from pagergym.core.errors import our_failure
from pagergym.core.messages import Action


class Journal:
    """It exists from the moment that the agent sees the task until the episode is recorded."""

    def __init__(self, folder: Path, task: str, agent: str) -> None:
        name = hashlib.sha256(repr((task, agent)).encode()).hexdigest()[:16]
        self._path = folder / f"begun-{name}.jsonl"

    def write(self, action: Action | None = None) -> None:
        """Note a call before it runs. Without one, note only that the episode has begun."""
        with our_failure(f"Cannot write {self._path}"), self._path.open("ab") as file:
            file.write(f"{action.model_dump_json()}\n".encode() if action else b"")

    def read(self) -> list[Action] | None:
        """The calls of an episode that was left unrecorded, or None if there is none."""
        with suppress(FileNotFoundError):
            # A last line without its end was never run.
            return [Action.parse(line) for line in self._path.read_bytes().split(b"\n")[:-1]]
        return None

    def remove(self) -> None:
        """The episode has been recorded."""
        self._path.unlink(missing_ok=True)
