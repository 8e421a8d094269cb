"""The shop's healthy source, against which every diff is written."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pagergym.envs.patch.source.diffs import apply_diff
from pagergym.systems.shop.layout import application_source
from pagergym.systems.templates import read_template

FILES = Path(__file__).parents[1] / "files"
ENTRY_POINTS = {
    "api": "api/server.js",
    "payments": "services/payments.py",
    "worker": "services/worker.py",
}


@cache
def healthy_source() -> Mapping[str, str]:
    """The shop's code, with the features that only this environment needs."""
    root = FILES / "source"
    added = {
        path.relative_to(root).as_posix(): read_template(path)
        for path in sorted(root.rglob("*"))
        if path.suffix in (".js", ".py", ".md")
    }
    return apply_diff(application_source() | added, read_template(FILES / "features.diff"))


def service_of(path: str) -> str:
    """The service that runs a file, by the file's usual name. `app` if several may."""
    owners = {entry: service for service, entry in ENTRY_POINTS.items()}
    return owners.get(path, "api" if path.startswith("api/") else "app")
