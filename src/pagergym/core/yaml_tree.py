"""Bytes of YAML or JSON as a bounded tree of text that remembers its lines.

No scalar is interpreted here. Whether `no` or `1.10` is text depends on the field that it fills.
PyYAML parses. The tree is built here because its composer limits neither nesting nor aliases.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import yaml

from pagergym.core.text import decode, normalize

MAX_BYTES = 4_000_000
MAX_DEPTH = 40
MAX_VALUES = 100_000
"""Like the other two limits, it also holds with every alias written out."""

_STANDARD_TAG = "tag:yaml.org,2002:"
_TAGS = {None, "!"} | {
    _STANDARD_TAG + name for name in ("str", "int", "float", "bool", "null", "seq", "map")
}
_UNPRINTABLE = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x84\x86-\x9f\ufffe\uffff]")
_ESCAPED_PAIR = re.compile(r"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE)


class Flaw(Exception):
    """What is wrong with a document, and on which line."""

    def __init__(self, line: int | None, cause: str) -> None:
        super().__init__(cause)
        self.line = line


@dataclass
class Node:
    """A scalar has `text`, a list has `items`, and a mapping has `pairs`."""

    line: int
    text: str | None = None
    quoted: bool = False
    items: list[Node] | None = None
    pairs: list[tuple[Node, Node]] | None = None
    values: int = field(default=1, repr=False)
    characters: int = field(default=0, repr=False)
    height: int = field(default=1, repr=False)

    @property
    def is_null(self) -> bool:
        """Whether it is blank, `~` or `null`, without quotes."""
        return not self.quoted and self.text in ("", "~", "null", "Null", "NULL")


def read_tree(content: bytes) -> Node:
    """The file's one document, or a `Flaw`."""
    text = _decode(content)
    if found := _UNPRINTABLE.search(text):
        line = text.count("\n", 0, found.start()) + 1
        raise Flaw(line, f"the control character {found[0]!a} cannot be in a YAML file")
    if text.lstrip().startswith(("{", "[")):
        # JSON writes an emoji as two escapes, which YAML does not allow.
        text = _ESCAPED_PAIR.sub(_join_pair, text)
    events = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    try:
        return _TreeBuilder(events).only_document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_flaw(error, text) from None
    except yaml.YAMLError as error:
        raise Flaw(None, f"not valid YAML ({' '.join(str(error).split())})") from None


def _decode(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise Flaw(None, f"larger than the limit of {MAX_BYTES:,} bytes")
    try:
        return normalize(decode(content))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Flaw(line, f"not valid {error.encoding.upper()}; save the file as UTF-8") from None


def _join_pair(found: re.Match[str]) -> str:
    return found[0] if found[0] == "\\\\" else str(json.loads(f'"{found[0].lower()}"'))


def _syntax_flaw(error: yaml.MarkedYAMLError, text: str) -> Flaw:
    cause = f"not valid YAML: {error.problem}"
    if error.context and error.context_mark:
        cause += f" ({error.context} from line {error.context_mark.line + 1})"
    if error.problem_mark is None:
        return Flaw(None, cause)
    index = error.problem_mark.line
    lines = text.split("\n")[max(0, index - 1) : index + 1] or [""]
    if lines[-1].lstrip(" ").startswith("\t"):
        cause += "; indent with spaces, not tabs"
    elif lines[-1].startswith("```"):
        cause += "; remove the ``` lines"
    elif any("\xa0" in line for line in lines):
        cause += "; replace the no-break spaces here with plain ones"
    elif "mapping values are not allowed" in cause:
        cause += "; check the indentation, and put text that holds ': ' in quotes"
    return Flaw(index + 1, cause)


class _TreeBuilder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._anchors: dict[str, Node] = {}

    def only_document(self) -> Node:
        root = None
        documents = (e for e in self._events if isinstance(e, yaml.DocumentStartEvent))
        for count, _ in enumerate(documents):
            node = self._node(next(self._events), depth=1)
            if count > MAX_DEPTH or (root is not None and not node.is_null):
                raise Flaw(node.line, "a second document starts here, and a file holds only one")
            if not node.is_null:
                root = node
        if root is None:
            raise Flaw(None, "it is empty")
        return root

    def _node(self, event: Any, depth: int) -> Node:
        line = event.start_mark.line + 1
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                alias = str(event.anchor)[:80]
                raise Flaw(
                    line, f"*{alias} names no earlier anchor; put it in quotes if it is text"
                )
            node = self._anchors[event.anchor]
            _check_depth(line, depth + node.height - 1)
            return node
        _check_depth(line, depth)
        if event.tag not in _TAGS:
            raise Flaw(line, f"the tag {event.tag[:80]} is not supported; put text in quotes")
        if isinstance(event, yaml.ScalarEvent):
            quoted = bool(event.style) or event.tag in ("!", _STANDARD_TAG + "str")
            node = Node(line, event.value, quoted, characters=len(event.value))
        else:
            node = self._collection(event, line, depth)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _collection(self, start: Any, line: int, depth: int) -> Node:
        node, children = Node(line), []
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            child = self._node(event, depth + 1)
            children.append(child)
            node.values += child.values
            node.characters += child.characters
            node.height = max(node.height, child.height + 1)
            if node.values > MAX_VALUES or node.characters > MAX_BYTES:
                raise Flaw(
                    event.start_mark.line + 1,
                    f"beyond the limit of {MAX_VALUES:,} values or {MAX_BYTES:,} characters, "
                    "with aliases written out",
                )
        if isinstance(start, yaml.SequenceStartEvent):
            node.items = children
        else:
            node.pairs = _merged(list(zip(children[::2], children[1::2], strict=True)))
        return node


def _check_depth(line: int, depth: int) -> None:
    if depth > MAX_DEPTH:
        raise Flaw(line, f"nested deeper than the limit of {MAX_DEPTH} levels")


def _merged(pairs: list[tuple[Node, Node]]) -> list[tuple[Node, Node]]:
    """A mapping's own pairs, then those that `<<` brings in and that it does not override."""
    own, sources = [], []
    for key, value in pairs:
        if key.text is None:
            raise Flaw(key.line, "a key must be text; put a value that starts with { in quotes")
        if key.text == "<<" and not key.quoted:
            sources += [value] if value.items is None else value.items
        else:
            own.append((key, value))
    taken = {key.text for key, _ in own}
    for source in sources:
        if source.pairs is None:
            raise Flaw(source.line, "<< can only merge mappings")
        own += [pair for pair in source.pairs if pair[0].text not in taken]
        taken.update(key.text for key, _ in source.pairs)
    return own
