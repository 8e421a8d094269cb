"""Which series a PromQL expression may read. It errs only towards naming too many."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`"""
_GAP = re.compile(rf"({_STRING})|(?:\s|#[^\r\n]*)+", re.DOTALL)
_BRACES = rf"""\{{(?:{_STRING}|[^"'`{{}}])*\}}"""
_SELECTOR = re.compile(
    rf"{_STRING}|[0-9.]+(?:[eE][-+]?[0-9]+|0?[xX][0-9a-fA-F]+|(?:(?:ms|[smhdwy])[0-9]*)+)?"
    rf"|(?P<name>[a-zA-Z_:][\w:]*) ?(?P<own>{_BRACES})?|(?P<bare>{_BRACES})",
    re.DOTALL,
)
_MATCHER = re.compile(rf"(?:(\w+) ?(=~|!~|!=|=) ?)?({_STRING})", re.DOTALL)
# Braces after one of these may be a selector of their own, as in `up and {job="api"}`.
_KEYWORDS = {"and", "or", "unless", "atan2", "bool", "group_left", "group_right"}


@dataclass(frozen=True)
class Selector:
    """What an expression reads."""

    name: str | None = None
    """None stands for any metric."""
    matchers: tuple[tuple[str, bool, str], ...] = ()
    """A label, whether it must equal the value or differ from it, and the value."""

    def may_match(self, name: str, known: Mapping[str, str]) -> bool:
        """Labels that are not `known` could hold anything."""
        return self.name in (None, name) and all(
            (known[label] == value) == equal
            for label, equal, value in self.matchers
            if label in known
        )


def compact(expr: str) -> str:
    """The expression on one line, without comments."""
    return _GAP.sub(lambda found: found[1] or " ", expr).strip()


@lru_cache(maxsize=4096)
def selectors(expr: str) -> tuple[Selector, ...]:
    """Functions and label names come out as metrics too, which is harmless."""
    found = []
    for match in _SELECTOR.finditer(compact(expr)):
        name, braces = match["name"], match["own"] or match["bare"]
        if braces and name and name.lower() in _KEYWORDS:
            name = None
        if name or braces:
            found.append(_selector(name, braces or ""))
    return tuple(dict.fromkeys(found))


def _selector(name: str | None, braces: str) -> Selector:
    matchers = []
    for label, operator, quoted in _MATCHER.findall(braces):
        if operator not in ("=", "!=") or "\\" in quoted:
            continue
        if label != "__name__":
            matchers.append((label, operator == "=", quoted[1:-1]))
        elif operator == "=":
            name = quoted[1:-1]
    return Selector(name, tuple(matchers))
