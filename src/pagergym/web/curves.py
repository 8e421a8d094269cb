"""The curves in a training run's metrics.jsonl, which may be read while it is written."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any

from pagergym.core.errors import InputError
from pagergym.core.text import valid_unicode

FILE_NAME = "metrics.jsonl"
MAX_FILE_BYTES = 256 * 2**20
MAX_POINTS = 600
MAX_CURVES = 400

Point = tuple[float, float]

_LARGEST = 1e100


def read_curves(path: Path) -> dict[str, Any]:
    """Every number against `step`. Those in an object, such as `reward_by_family`, are one group.

    A step that comes again, as after a resume, replaces the earlier one.
    """
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if status.st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES // 2**20} MB, too large to plot.")
    return _curves(path, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=4)  # the page asks every few seconds
def _curves(path: Path, _size: int, _changed_at: int) -> dict[str, Any]:
    values: dict[tuple[str, str | None], dict[float, float]] = {}
    steps: set[float] = set()
    unreadable = 0
    for line in _lines(path):
        update = _update(line)
        if update is None:
            unreadable += line.endswith(b"\n")  # the last line may be half written
            continue
        step = update.pop("step")
        steps.add(step)
        for key, number in _numbers(update):
            if key in values or len(values) < MAX_CURVES:
                values.setdefault(key, {})[step] = number
    curves: dict[str, list[Point]] = {}
    groups: dict[str, dict[str, list[Point]]] = {}
    for (name, member), by_step in values.items():
        points = _thinned(sorted(by_step.items()))
        if member is None:
            curves[name] = points
        else:
            groups.setdefault(name, {})[member] = points
    return {"updates": len(steps), "unreadable": unreadable, "curves": curves, "groups": groups}


def _lines(path: Path) -> Iterator[bytes]:
    try:
        with path.open("rb") as lines:
            yield from (line for line in lines if line.strip())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


def _update(line: bytes) -> dict[str, Any] | None:
    try:
        update = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return update if isinstance(update, dict) and _is_number(update.get("step")) else None


def _numbers(update: dict[str, Any]) -> Iterator[tuple[tuple[str, str | None], float]]:
    for name, value in update.items():
        members = value if isinstance(value, dict) else {None: value}
        for member, number in members.items():
            if _is_number(number):
                yield (valid_unicode(name), member and valid_unicode(member)), number


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST


def _thinned(points: list[Point]) -> list[Point]:
    """At most `MAX_POINTS`, each the mean of its neighbours."""
    size = math.ceil(len(points) / MAX_POINTS)
    runs = (points[start : start + size] for start in range(0, len(points), size))
    return [(run[-1][0], fmean(value for _, value in run)) for run in runs]
