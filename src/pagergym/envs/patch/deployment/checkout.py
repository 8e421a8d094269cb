"""The git checkout on the agent's host, read and written from outside."""

from __future__ import annotations

import posixpath
import random
import time
from collections.abc import Mapping, Sequence

from pagergym.core.errors import ToolError
from pagergym.envs.patch import layout
from pagergym.envs.patch.task import Commit
from pagergym.sandbox.archive import File
from pagergym.systems.shop.history import DAY
from pagergym.systems.shop.site import Site

MAX_FILES, MAX_BYTES, MAX_PATH = 200, 2_000_000, 200

_AUTHORS = ("Ada Okafor", "Bo Lindqvist", "Chen Wei", "Dara Byrne", "Hana Sato")
_NOT_SOURCE = {".git", "__pycache__"}


class Checkout:
    """The working tree that the services run from."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self.root = layout.checkout(site.plan)

    def files(self) -> dict[str, bytes] | None:
        """Its regular files, or None if they are past the limits."""
        disk = self._site.host.disk
        found = {
            path.removeprefix(f"{self.root}/"): entry.size
            for path, entry in disk.walk(self.root).items()
            if entry.is_file and not _NOT_SOURCE.intersection(path.split("/"))
        }
        too_long = any(len(path) > MAX_PATH or not path.isprintable() for path in found)
        if len(found) > MAX_FILES or sum(found.values()) > MAX_BYTES or too_long:
            return None
        # No more than was counted: something in the host may be writing.
        return {path: disk.read(f"{self.root}/{path}", size) or b"" for path, size in found.items()}

    def written_after(self, moment: float) -> list[str]:
        """The paths that were last written after `moment`."""
        found = self._site.host.disk.walk(self.root).items()
        return [path.removeprefix(f"{self.root}/") for path, e in found if e.mtime > moment]

    def read(self, path: str) -> bytes:
        """A file's content. `path` is relative to the checkout."""
        content = self._site.host.disk.read(self._inside(path), MAX_BYTES + 1)
        if content is not None and len(content) > MAX_BYTES:
            raise ToolError(f"{path} is too large: the limit is {MAX_BYTES:,} bytes.")
        if content is None:
            raise ToolError(f"There is no file {path!r} in the checkout.")
        return content

    def write(self, path: str, content: bytes) -> None:
        """Create or replace a file."""
        try:
            self._site.host.disk.put({self._inside(path): File(content)})
        except OSError as error:
            raise ToolError(f"{path} cannot be written: {error.strerror}") from None

    def record(self, history: Sequence[Commit], rng: random.Random) -> None:
        """Make the files, which are there already, a repository with this history."""
        moments = sorted(time.time() - rng.uniform(1, 30) * DAY for _ in history)
        stream = []
        for commit, moment in zip(history, moments, strict=True):
            name = rng.choice(_AUTHORS)
            who = f"{name} <{name.split()[0].lower()}@{self._site.plan.name}.example>"
            stream.append(f"commit refs/heads/main\ncommitter {who} {moment:.0f} +0000\n")
            stream.append(f"{_data(commit.message)}deleteall\n")
            stream += [
                f"M 644 inline {path}\n{_data(text)}" for path, text in commit.source.items()
            ]
        commands = "git init -q -b main --template=\ngit fast-import --quiet\ngit read-tree HEAD"
        self._site.sh(f"cd {self.root}\n{commands}", "".join(stream))

    def _inside(self, path: str) -> str:
        full = posixpath.normpath(posixpath.join(self.root, path))
        if not full.startswith(f"{self.root}/") or not path.isprintable():
            raise ToolError(f"{path!r} is not a path inside the checkout, {self.root}.")
        return full


def shipped(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """What of a checkout goes to the grader's host."""
    return {path: content for path, content in files.items() if not path.startswith("tests/")}


def decoded(files: Mapping[str, bytes]) -> dict[str, str]:
    """The files as text, for showing and comparing."""
    return {path: content.decode(errors="replace") for path, content in files.items()}


def _data(text: str) -> str:
    return f"data {len(text.encode())}\n{text}\n"
