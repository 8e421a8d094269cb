"""An agent's YAML as plain data, with every scalar left as text, as Go's parser leaves it."""

from __future__ import annotations

from typing import Any

from pagergym.core.yaml_tree import Node, read_tree


def load(text: str) -> Any:
    """Raises `Flaw`. Nulls are left out of lists and mappings."""
    return _plain(read_tree(text.encode()))


def _plain(node: Node) -> Any:
    if node.pairs is not None:
        return {key.text: _plain(value) for key, value in node.pairs if not value.is_null}
    if node.items is not None:
        return [_plain(item) for item in node.items if not item.is_null]
    return node.text
