"""The company's git repository, which holds its code and every host's settings."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from pagergym.systems.company.timeline import Timeline

BARE = "/srv/git/company.git"
CLONE = "/root/company"

Edit = tuple[str, str, str]
"""A path, the text to find there, and what replaces it. With no text to find, it is appended."""


class EditError(Exception):
    """The text to replace is not there."""


@dataclass(frozen=True)
class Commit:
    """One commit on `main`."""

    minute: int
    author: str
    message: str
    files: Mapping[str, str]
    """The whole new text of each file that it changes."""


def apply(files: Mapping[str, str], edits: Iterable[Edit]) -> dict[str, str]:
    """The files that `edits` change, as they are afterwards."""
    changed: dict[str, str] = {}
    for path, old, new in edits:
        text = changed.get(path, files.get(path, ""))
        if old not in text:
            raise EditError(f"{path} does not hold {old!r}")
        changed[path] = text.replace(old, new, 1) if old else text + new
    return changed


def import_stream(commits: Iterable[Commit], timeline: Timeline, *, first: bool) -> bytes:
    """Input for `git fast-import`, which writes a whole history in one process."""

    def data(text: str) -> bytes:
        return b"data %d\n%b\n" % (len(text.encode()), text.encode())

    stream = b"" if first else b"reset refs/heads/main\nfrom refs/heads/main^0\n"
    for commit in commits:
        who = f"{commit.author} <{commit.author.lower()}@company.example>"
        when = int(timeline.epoch(commit.minute))
        stream += f"commit refs/heads/main\ncommitter {who} {when} +0000\n".encode()
        stream += data(commit.message)
        for path, text in commit.files.items():
            stream += f"M 100{mode_of(text):o} inline {path}\n".encode() + data(text)
    return stream


def mode_of(text: str) -> int:
    """Scripts can be run, and other files cannot."""
    return 0o755 if text.startswith("#!") else 0o644


def managed_files(files: Mapping[str, str], roles: Iterable[str]) -> Iterator[tuple[str, str]]:
    """The path and text of each file that `converge` would put on a host with these roles."""
    for source, target, role in manifest_rows(files["manifest"]):
        for path, text in files.items():
            inside = source.endswith("/") and path.startswith(source)
            if role in (*roles, "all") and (inside or path == source):
                yield target + path.removeprefix(source), text


def manifest_rows(manifest: str) -> list[tuple[str, ...]]:
    """Each row's source, target and role."""
    rows = (line.split() for line in manifest.splitlines())
    return [tuple(row[:3]) for row in rows if row and not row[0].startswith("#")]
