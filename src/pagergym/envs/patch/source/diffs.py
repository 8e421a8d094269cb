"""Apply unified diffs. Hunks are placed by their text, so line numbers are optional."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from pagergym.core.diffs import NO_FILE, lines_of
from pagergym.core.errors import InputError

Source = dict[str, str]
"""Files' text, by path within the checkout."""

_GIT_NOISE = ("diff ", "index ", "new file mode", "deleted file mode", "\\ No newline")
_PATH = re.compile(r"([\w-][\w.-]{0,99}/){0,8}[\w-][\w.-]{0,99}", re.ASCII)


@dataclass
class _Hunk:
    line: int | None
    old: list[str] = field(default_factory=list)
    new: list[str] = field(default_factory=list)


@dataclass
class _Change:
    path: str
    creates: bool
    deletes: bool
    hunks: list[_Hunk] = field(default_factory=list)


def apply_diff(source: Mapping[str, str], diff: str) -> Source:
    """A changed copy of `source`, or an `InputError` that says which hunk does not fit."""
    changed = dict(source)
    changes = _parse(diff)
    if not any(change.hunks for change in changes):
        raise InputError("it holds no change. A diff has `--- a/PATH`, `+++ b/PATH` and `@@` lines")
    for change in changes:
        if change.creates == (change.path in changed):
            state = "exists already" if change.creates else "is not in the source"
            raise InputError(f"{change.path} {state}")
        lines = lines_of(changed.pop(change.path, ""))
        shift = 0
        for number, hunk in enumerate(change.hunks, 1):
            start = _locate(lines, hunk, shift, f"hunk {number} of {change.path}")
            lines[start : start + len(hunk.old)] = hunk.new
            shift += len(hunk.new) - len(hunk.old)
        if not change.deletes:
            changed[change.path] = "".join(f"{line}\n" for line in lines)
    folders = {path[:at] for path in changed for at, letter in enumerate(path) if letter == "/"}
    if both := folders.intersection(changed):
        raise InputError(f"{min(both)} is both a file and a folder")
    return changed


def paths_in(diff: str) -> list[str]:
    """The files that a diff changes, in its own order."""
    return [change.path for change in _parse(diff)]


def hunks_in(diff: str) -> list[tuple[str, str, str]]:
    """Each hunk's file, and its text before and after."""
    return [
        (change.path, "\n".join([*hunk.old, ""]), "\n".join([*hunk.new, ""]))
        for change in _parse(diff)
        for hunk in change.hunks
    ]


def _parse(diff: str) -> list[_Change]:
    changes: list[_Change] = []
    lines = diff.replace("\r\n", "\n").rstrip("\n").split("\n")
    rows = enumerate(lines)
    for index, line in rows:
        following = lines[index + 1 : index + 3]
        if line.startswith("--- ") and [text[:2] for text in following] == ["++", "@@"]:
            changes.append(_header(line, next(rows)[1]))
        elif not changes or line.startswith(_GIT_NOISE):
            continue
        elif line.startswith("@@"):
            start = re.match(r"@@ -([0-9]{1,9})", line)
            changes[-1].hunks.append(_Hunk(int(start[1]) if start else None))
        elif line[:1] in ("", " ", "-", "+"):
            hunk = changes[-1].hunks[-1]
            hunk.old += [] if line[:1] == "+" else [line[1:]]
            hunk.new += [] if line[:1] == "-" else [line[1:]]
        else:
            raise InputError(f"its line {index + 1} must start with a space, - or +")
    return changes


def _header(minus: str, plus: str) -> _Change:
    old, new = (line[4:].partition("\t")[0].strip() for line in (minus, plus))
    path = re.sub(r"^[ab]/", "", old if new == NO_FILE else new)
    if not _PATH.fullmatch(path):
        raise InputError(f"{path[:80]!r} is not a plain path within the source")
    return _Change(path, creates=old == NO_FILE, deletes=new == NO_FILE)


def _locate(lines: list[str], hunk: _Hunk, shift: int, name: str) -> int:
    starts = list(_occurrences(lines, hunk.old))
    if not starts:
        missing = next((line for line in hunk.old if line not in lines), None)
        detail = "" if missing is None else f": there is no line {missing.strip()[:80]!r}"
        raise InputError(f"{name} does not match the source{detail}")
    if len(starts) == 1:
        return starts[0]
    if hunk.line is not None and (start := hunk.line + shift - bool(hunk.old)) in starts:
        return start
    raise InputError(f"{name} matches in {len(starts)} places; give it more context")


def _occurrences(lines: list[str], wanted: list[str]) -> Iterator[int]:
    for start in range(len(lines) - len(wanted) + 1):
        if lines[start : start + len(wanted)] == wanted:
            yield start
