"""List families without importing them, which takes longer than all the rest of `tasks`."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import fields, replace
from functools import cache
from pathlib import Path
from typing import Any

from pagergym.core.environment import Family
from pagergym.core.user_cache import user_cache

_ENVIRONMENTS = Path(__file__).parent


@cache
def remembered(env: str, load: Callable[[str], Mapping[str, Family]]) -> dict[str, Family]:
    """What `load` gives for a built-in environment, as plain `Family` objects.

    It is kept on disk until one of the environment's files changes.
    """
    folder = _ENVIRONMENTS / env
    path = user_cache() / "families" / f"{env}-{_digest(str(folder))}.json"
    stamp = _stamp(folder)
    with suppress(OSError, ValueError, TypeError, KeyError):
        return _families(json.loads(path.read_bytes())[stamp])
    rows = [{f.name: getattr(each, f.name) for f in fields(Family)} for each in load(env).values()]
    with suppress(OSError):  # a home that cannot be written to costs only time
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({stamp: rows}))
    return _families(rows)


def _families(rows: list[dict[str, Any]]) -> dict[str, Family]:
    return {row["name"]: replace(Family(**row), tiers=tuple(row["tiers"])) for row in rows}


def _stamp(folder: Path) -> str:
    files = sorted([*folder.glob("*.py"), *folder.glob("families/*.*")])
    return _digest(repr([(f.name, (s := f.stat()).st_mtime_ns, s.st_size) for f in files]))


def _digest(text: str) -> str:
    return hashlib.sha256(os.fsencode(text)).hexdigest()[:16]
