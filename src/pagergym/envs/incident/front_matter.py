"""Markdown that starts with YAML front matter."""

from __future__ import annotations

import re
from typing import TypeVar

from pydantic import BaseModel

from pagergym.core.documents import parse_document
from pagergym.core.errors import InputError

M = TypeVar("M", bound=BaseModel)

_FENCE = re.compile(r"^---[ \t]*$", re.M)


def split(text: str, source: str, model: type[M]) -> tuple[M, str]:
    """The front matter as a `model`, and the text after it."""
    parts = _FENCE.split(text.lstrip("\ufeff").replace("\r\n", "\n").lstrip(), maxsplit=2)
    if len(parts) != 3 or parts[0]:
        raise InputError(f"{source}: it must start with front matter between two lines of ---")
    return parse_document(parts[1].encode(), source, model), parts[2]
