"""Turn a family's function into the program that one spec asks for, with no trace of the others."""

from __future__ import annotations

import ast
import inspect
import sys
from collections.abc import Callable
from functools import cache
from typing import Any

from pagergym.envs.code.family import Spec


def fold(solve: Callable[..., Any], spec: Spec) -> str:
    """The body of `solve` as indented source, with every `spec.rule` and dead branch gone."""
    function = _Folder(spec).visit(ast.parse(source_of(solve)).body[0])
    return _tidied(ast.unparse(function)).partition("\n")[2]


def fold_module(source: str, spec: Spec) -> str:
    """A whole module, folded in the same way."""
    tree = ast.fix_missing_locations(_Folder(spec).visit(ast.parse(source)))
    return f"{_tidied(ast.unparse(tree))}\n"


@cache
def source_of(solve: Callable[..., Any]) -> str:
    """The source of a family's function."""
    return inspect.getsource(solve)


def imports_for(solve: Callable[..., Any], code: str) -> list[str]:
    """The lines that import what `code` needs, of all that `solve`'s module imports."""
    needed = {node.id for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Name)}
    lines = []
    for module, name in _standard_imports(solve.__module__):
        if (name or module) in needed:
            lines.append(f"from {module} import {name}" if name else f"import {module}")
    return lines


@cache
def _standard_imports(module: str) -> list[tuple[str, str | None]]:
    found: list[tuple[str, str | None]] = []
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(node, ast.Import):
            found += [(alias.name, None) for alias in node.names]
        elif isinstance(node, ast.ImportFrom) and node.module:
            found += [(node.module, alias.name) for alias in node.names]
    return [pair for pair in found if pair[0].partition(".")[0] in sys.stdlib_module_names]


class _Folder(ast.NodeTransformer):
    def __init__(self, spec: Spec) -> None:
        self._spec = spec

    def visit(self, node: ast.AST) -> Any:
        match self.generic_visit(node):
            case ast.Attribute(value=ast.Name(id="spec"), attr=rule):
                return ast.Constant(getattr(self._spec, rule))
            case ast.Compare(
                left=ast.Constant(value=left),
                ops=[ast.Eq() | ast.NotEq() as operator],
                comparators=[ast.Constant(value=right)],
            ):
                return ast.Constant((left == right) == isinstance(operator, ast.Eq))
            case ast.UnaryOp(op=ast.Not(), operand=ast.Constant(value=value)):
                return ast.Constant(not value)
            case ast.BoolOp() as condition:
                return _simplified(condition)
            case ast.If(test=ast.Constant(value=value)) as choice:
                return choice.body if value else choice.orelse
            case ast.IfExp(test=ast.Constant(value=value)) as expression:
                return expression.body if value else expression.orelse
            case unchanged:
                return unchanged


def _simplified(condition: ast.BoolOp) -> ast.expr:
    """Drop True from an `and` and False from an `or`, or settle the whole condition."""
    neutral = isinstance(condition.op, ast.And)
    first = condition.values[0]
    if isinstance(first, ast.Constant):
        if bool(first.value) != neutral:
            return first
        condition.values[0] = ast.Constant(neutral)
    rest = [v for v in condition.values if not (isinstance(v, ast.Constant) and v.value is neutral)]
    if len(rest) > 1:
        return ast.BoolOp(condition.op, rest)
    return rest[0] if rest else ast.Constant(neutral)


def _tidied(source: str) -> str:
    """`ast.unparse` writes `any((x for x in y))`, which the linter would hold against us."""
    if "((" not in source:
        return source
    doubled = set()
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(args=[ast.GeneratorExp(end_col_offset=int(end)) as inner], keywords=[]):
                doubled |= {(inner.lineno, inner.col_offset), (inner.lineno, end - 1)}
    return "\n".join(
        bytes(byte for at, byte in enumerate(line.encode()) if (row, at) not in doubled).decode()
        for row, line in enumerate(source.split("\n"), 1)
    )
