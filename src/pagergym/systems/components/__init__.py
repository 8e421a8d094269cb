"""The standard parts of a host. Each owns its files and invariants, and knows no application."""

from __future__ import annotations

from pathlib import Path

from pagergym.sandbox.archive import File
from pagergym.systems.templates import fill, read_template

FILES = Path(__file__).with_name("files")


def render(template: str, /, **values: object) -> str:
    """A file of components/files/, with its placeholders filled."""
    return fill(read_template(FILES / template), values)


def settings(template: str, /, **values: object) -> File:
    """The same, as a file of root's that all may read."""
    return File(render(template, **values), 0o644)
