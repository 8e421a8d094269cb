"""The folder that the console shows. A page names what is in it, and can name nothing else."""

from __future__ import annotations

import os
from collections import deque
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from pagergym.core.errors import InputError
from pagergym.core.text import valid_unicode
from pagergym.runs.ledger import FILE_NAME, Ledger

MAX_DEPTH = 4
MAX_FOLDERS = 20_000

_NEVER_RUNS = ("node_modules", "site-packages", "__pycache__")


class NotFound(InputError):
    """A page asked for something that is not there, or is there no longer."""


class RunFolders:
    """A name is a folder's path from the root, and the root's own name is `.`."""

    def __init__(self, root: Path) -> None:
        self.root = root

    def holding(self, file_name: str) -> list[str]:
        """The names of the folders that hold such a file."""
        return [str(name) for name in self._walk() if os.path.isfile(self.root / name / file_name)]

    def file(self, name: str, file_name: str) -> Path:
        """The file in the named folder, or `NotFound`."""
        folder = PurePosixPath(name)
        path = self.root / folder / file_name
        inside = not folder.is_absolute() and ".." not in folder.parts and "\\" not in name
        if not (inside and path.is_relative_to(self.root) and os.path.isfile(path)):
            raise NotFound(f"There is no run named {name[:200]!r} in {self.root}.")
        return path

    def ledger(self, name: str) -> Ledger:
        """The named run, or `NotFound`."""
        return Ledger(self.file(name, FILE_NAME))

    def _walk(self) -> Iterator[PurePosixPath]:
        """The nearest first, so that a huge tree costs a bounded time and hides only deep runs."""
        waiting = deque([PurePosixPath()])
        seen: set[str] = set()
        while waiting and len(seen) < MAX_FOLDERS:
            name = waiting.popleft()
            real = os.path.realpath(self.root / name)
            if real in seen:
                continue
            seen.add(real)
            yield name
            if len(name.parts) < MAX_DEPTH:
                waiting.extend(name / child for child in _subfolders(real))


def _subfolders(path: str) -> list[str]:
    try:
        with os.scandir(path) as entries:
            names = sorted(entry.name for entry in entries if os.path.isdir(entry))
    except OSError:
        return []
    return [
        name
        for name in names
        if not name.startswith(".") and name not in _NEVER_RUNS and valid_unicode(name) == name
    ]
