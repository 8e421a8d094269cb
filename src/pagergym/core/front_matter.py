"""Markdown that starts with YAML front matter."""

from __future__ import annotations

import re
from typing import TypeVar

from frontmatter.default_handlers import YAMLHandler
from pydantic import BaseModel

from pagergym.core.documents import parse_document
from pagergym.core.errors import InputError
from pagergym.core.text import normalize

M = TypeVar("M", bound=BaseModel)

# The library's own fence swallows blank lines, which would shift the line numbers in errors.
_FENCES = YAMLHandler(fm_boundary=re.compile(r"^(?:---|\.\.\.)[ \t]*$", re.M))


def split(text: str) -> tuple[str | None, str]:
    """The front matter, if there is any, and the text from the end of its closing fence."""
    text = normalize(text)
    try:
        return _FENCES.split(text) if text[:3] == "---" and _FENCES.detect(text) else (None, text)
    except ValueError:  # it is never closed
        return None, text


def parse(text: str, source: str, model: type[M]) -> tuple[M, str]:
    """The front matter as a `model`, and the text after it. Without any, an `InputError`."""
    header, body = split(normalize(text).lstrip())
    if header is None:
        raise InputError(f"{source}: it must start with front matter between two lines of ---")
    return parse_document(header.encode(), source, model), body
