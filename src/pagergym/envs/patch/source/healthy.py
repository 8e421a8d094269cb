"""The shop's healthy source, against which every diff is written."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from pathlib import Path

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
    """The shop's code, and what a checkout has besides."""
    besides = ("README.md", "tests/test_shop.py")
    return application_source() | {name: read_template(FILES / "source" / name) for name in besides}


def service_of(path: str) -> str:
    """The service that runs a file, by the file's usual name. `app` if several may."""
    owners = {entry: service for service, entry in ENTRY_POINTS.items()}
    return owners.get(path, "api" if path.startswith("api/") else "app")
