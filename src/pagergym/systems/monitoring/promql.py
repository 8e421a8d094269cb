"""Which series a PromQL expression may read. It errs only towards naming too many."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

import promql_parser
import re2
from promql_parser import MatchOp

_MAX_TOKENS = 600  # the parser's time is quadratic in an expression's depth, and it can overflow
_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`"""
_GAP = re.compile(rf"({_STRING})|(?:\s|#[^\r\n]*)+", re.DOTALL)
_TOKEN = re.compile(rf"{_STRING}|[\w:]+|\S", re.DOTALL)
_OPERATORS = ((MatchOp.Equal, "="), (MatchOp.NotEqual, "!="), (MatchOp.Re, "=~"))
_QUIET = re2.Options()
_QUIET.log_errors = False


@dataclass(frozen=True)
class Selector:
    """What an expression reads. With no name and no matchers, it is every series."""

    name: str | None = None
    matchers: tuple[tuple[str, str, str], ...] = ()
    """A label, an operator and a value."""

    def may_match(self, name: str, known: Mapping[str, str]) -> bool:
        """Labels that are not `known` could hold anything."""
        return self.name in (None, name) and all(
            _holds(name if label == "__name__" else known[label], operator, value)
            for label, operator, value in self.matchers
            if label in known or label == "__name__"
        )


def compact(expr: str) -> str:
    """The expression on one line, without comments."""
    return _GAP.sub(lambda found: found[1] or " ", expr).strip()


@lru_cache(maxsize=4096)
def selectors(expr: str) -> tuple[Selector, ...]:
    """An expression that is too long to parse, or that the parser refuses, may read anything."""
    text, tokens = _TOKEN.subn(_for_the_parser, compact(expr))
    found: list[Selector] = []

    def visit(node: promql_parser.Expr) -> None:
        if isinstance(node, promql_parser.VectorSelector):
            matchers = tuple(
                (one.name, next((s for op, s in _OPERATORS if op == one.op), "!~"), one.value)
                for one in node.matchers.matchers
            )
            named = (value for *test, value in matchers if test == ["__name__", "="])
            found.append(Selector(node.name or next(named, None), matchers))

    if tokens > _MAX_TOKENS:
        return (Selector(),)
    try:
        promql_parser.walk(promql_parser.parse(text), visit)
    except ValueError:
        return (Selector(),)
    return tuple(dict.fromkeys(found))


def _for_the_parser(token: re.Match[str]) -> str:
    """It reads escapes in raw strings, which Prometheus does not."""
    return json.dumps(token[0][1:-1], ensure_ascii=False) if token[0][0] == "`" else token[0]


@lru_cache(maxsize=65_536)
def _holds(text: str, operator: str, value: str) -> bool:
    if operator in ("=", "!="):
        return (text == value) == (operator == "=")
    if "\n" in text:  # whether a dot matches it depends on Prometheus's version
        return True
    try:
        return bool(re2.fullmatch(value, text, _QUIET)) == (operator == "=~")
    except re2.error:
        return True
