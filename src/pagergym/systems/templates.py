"""Settings files with `{{placeholders}}`, and what the image already holds."""

from __future__ import annotations

import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from pagergym.sandbox import image
from pagergym.sandbox.archive import File

Files = dict[str, File]
"""By path on the host."""


@cache
def read_template(path: Path) -> str:
    """The text of one of our own files."""
    return path.read_text(encoding="utf-8")


def fill(template: str, values: Mapping[str, object]) -> str:
    """Replace each `{{name}}`. Raises `KeyError` for a name that has no value."""
    return re.sub(r"\{\{(\w+)\}\}", lambda found: str(values[found[1]]), template)


def from_image(path: str) -> str:
    """The text of a file as the image has it."""
    return (image.ensure() / path.lstrip("/")).read_text(encoding="utf-8")


@cache
def packaged_user(name: str) -> tuple[int, int]:
    """The uid and gid of a user that the image has, such as `postgres` or `redis`."""
    rows = (line.split(":") for line in from_image("/etc/passwd").splitlines())
    return next((int(row[2]), int(row[3])) for row in rows if row[0] == name)
