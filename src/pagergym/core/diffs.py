"""Say how files differ."""

from __future__ import annotations

import difflib
from collections.abc import Mapping

NO_FILE = "/dev/null"


def changed_paths(before: Mapping[str, object], after: Mapping[str, object]) -> list[str]:
    """The paths that were added, removed or changed, in order."""
    return sorted(path for path in {*before, *after} if before.get(path) != after.get(path))


def make_diffs(before: Mapping[str, str], after: Mapping[str, str]) -> dict[str, str]:
    """A unified diff for each file that differs."""
    diffs = {}
    for path in changed_paths(before, after):
        old, new = lines_of(before.get(path, "")), lines_of(after.get(path, ""))
        names = (
            f"a/{path}" if path in before else NO_FILE,
            f"b/{path}" if path in after else NO_FILE,
        )
        if len(old) * len(new) > 1_000_000:  # comparing is quadratic, and an agent wrote one side
            diffs[path] = f"{path}: {len(old)} lines became {len(new)}, too many to compare\n"
        else:
            lines = difflib.unified_diff(old, new, *names, lineterm="")
            diffs[path] = "".join(f"{line}\n" for line in lines)
    return diffs


def replacement(before: str, after: str) -> tuple[str, str]:
    """A short run of lines that occurs once in `before`, and what turns that into `after`."""
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    shorter = min(len(old), len(new))
    head = next((n for n in range(shorter) if old[n] != new[n]), shorter)
    tail = next((n for n in range(shorter - head) if old[~n] != new[~n]), shorter - head)
    while True:
        found = "".join(old[head : len(old) - tail])
        if (found.strip() and occurs_once(found, before)) or not (head or tail):
            return found, "".join(new[head : len(new) - tail])
        head, tail = max(0, head - 1), max(0, tail - 1)


def occurs_once(part: str, text: str) -> bool:
    """Unlike `str.count`, it sees matches that overlap."""
    return 0 <= text.find(part) == text.rfind(part)


def lines_of(text: str) -> list[str]:
    """The lines, split at line feeds only, unlike `str.splitlines`."""
    return text.removesuffix("\n").split("\n") if text else []
