"""An agent's YAML as plain data, with every scalar left as text, as Go's parser leaves it."""

from __future__ import annotations

import re
from itertools import accumulate
from typing import Any

from pagergym.core.text import normalize
from pagergym.core.yaml_tree import Node, read_tree

_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))|(?<=^\.\.\.\n)(?!---)", re.MULTILINE)
_MAX_DOCUMENTS = 100


def load(text: str) -> Any:
    """Raises `Flaw`. Nulls are left out of lists and mappings."""
    return _plain(read_tree(text.encode()))


def documents(text: str) -> list[str]:
    """A file's YAML documents, each on its own lines so that errors point at the right ones."""
    parts = _DOCUMENT_START.split(normalize(text), _MAX_DOCUMENTS)
    starts = accumulate((part.count("\n") for part in parts), initial=0)
    found = ["\n" * start + part for start, part in zip(starts, parts, strict=False)]
    return found[1:] if len(found) > 1 and is_blank(found[0]) else found


def is_blank(text: str) -> bool:
    """Whether a document holds nothing but comments and markers."""
    lines = (line.partition("#")[0].strip(" \t") for line in text.splitlines())
    return all(line in ("", "---", "...") or line.startswith("%YAML") for line in lines)


def _plain(node: Node) -> Any:
    if node.pairs is not None:
        return {key.text: _plain(value) for key, value in node.pairs if not value.is_null}
    if node.items is not None:
        return [_plain(item) for item in node.items if not item.is_null]
    return node.text
