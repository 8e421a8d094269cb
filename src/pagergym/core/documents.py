"""Read a YAML or JSON document as people save it, into a pydantic model.

Each value is read as the type of the field that it fills. So `no` and `1.10` stay as written
where text is expected, and `"3"` is a number where a number is.
"""

from __future__ import annotations

import math
import re
from collections import abc
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

from pydantic import BaseModel, ConfigDict, RootModel, ValidationError

from pagergym.core.errors import InputError, unknown
from pagergym.core.text import printable
from pagergym.core.yaml_tree import MAX_BYTES, Flaw, Node, read_tree

__all__ = ["MAX_BYTES", "Document", "parse_document"]

M = TypeVar("M", bound=BaseModel)
Place = tuple[Any, ...]

_MAX_PROBLEMS = 5
_SEPARATORS = re.compile(r"[-_\s]")
_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,99}(_[0-9]{3}){0,30})")
_DECIMAL = re.compile(r"[-+]?((0|[1-9][0-9]{0,99})(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]{1,3})?")
_AMBIGUOUS_NUMBERS = {
    re.compile(r"[-+]?0[0-9]+"): "a leading zero can mean octal; leave it out",
    re.compile(r"[-+]?[0-9.]+,[0-9.,]+"): "leave out thousands separators, and use . for decimals",
    re.compile(r"[0-9]+:[0-9:]+"): "write one plain number",
}


class Document(BaseModel):
    """Base of a user file's model and of its sections. Set `extra="ignore"` to skip other keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


def parse_document(content: bytes, source: str, model: type[M]) -> M:
    """Read `content` as a `model`, or raise an `InputError` with `source`, the line and the cause.

    >>> class Pool(Document):
    ...     max_size: int
    >>> parse_document(b'Max-Size: "3"', "pool.yaml", Pool)
    Pool(max_size=3)
    """
    reader = _Reader()
    try:
        return model.model_validate(reader.read(read_tree(content), model, ()))
    except Flaw as flaw:
        flaws = [flaw]
    except ValidationError as error:
        flaws = reader.locate(error)
    except Exception as error:  # a model's own validator met a value that it did not expect
        flaws = [Flaw(None, f"it cannot be read ({type(error).__name__}: {str(error)[:200]})")]
    lines = [f"{source}{f', line {flaw.line}' if flaw.line else ''}: {flaw}" for flaw in flaws]
    raise InputError(printable("\n".join(lines)))


class _Reader:
    """Turns a tree into plain data for pydantic, and remembers where each value stood."""

    def __init__(self) -> None:
        self._lines: dict[Place, int] = {}

    def read(self, node: Node, annotation: Any, place: Place) -> Any:
        self._lines.setdefault(place, node.line)
        kinds = _alternatives(annotation)
        if node.pairs is not None:
            return self._mapping(node.pairs, kinds, place)
        if node.items is not None:
            expected = _item_types(kinds, len(node.items))
            return [self.read(item, expected[i], (*place, i)) for i, item in enumerate(node.items)]
        return _scalar(node, kinds, place)

    def locate(self, error: ValidationError) -> list[Flaw]:
        flaws = []
        for found in error.errors(include_url=False, include_input=False)[:_MAX_PROBLEMS]:
            place: Place = ()
            for part in found["loc"]:  # pydantic also lists the members of unions that it tried
                if (*place, part) in self._lines:
                    place = (*place, part)
            cause = found["msg"].removeprefix("Value error, ")[:1000]
            if found["type"] == "missing":
                cause = f"{found['loc'][-1]!r} is required and missing"
            elif found["type"] in ("model_type", "dict_type", "model_attributes_type"):
                cause = "expected `key: value` pairs"
            elif found["type"] in ("list_type", "tuple_type", "set_type", "frozen_set_type"):
                cause = "expected a list, such as [a, b]"
            flaws.append(_flaw(self._lines[place], place, cause))
        return flaws

    def _mapping(self, pairs: list[tuple[Node, Node]], kinds: list[Any], place: Place) -> Any:
        if models := [kind for kind in kinds if _is_subclass(kind, BaseModel)]:
            return self._fields(pairs, max(models, key=lambda model: _fit(model, pairs)), place)
        typed = (get_args(kind) for kind in kinds if _is_subclass(get_origin(kind), abc.Mapping))
        key_type, value_type = next((args for args in typed if len(args) == 2), (str, Any))
        data: dict[Any, Any] = {}
        for key, value in pairs:
            name = _scalar(Node(key.line, key.text, quoted=True), _alternatives(key_type), place)
            self._claim(name, key, place)
            data[name] = self.read(value, value_type, (*place, name))
        return data

    def _fields(self, pairs: list[tuple[Node, Node]], model: type[BaseModel], place: Place) -> Any:
        fields = {info.alias or name: info for name, info in model.model_fields.items()}
        names = {_fold(name): name for name in fields}
        data = {}
        for key, value in pairs:
            written = str(key.text)
            name = names.get(_fold(written), written)
            self._claim(name, key, place)
            if name in fields:
                left_blank = value.is_null and (
                    not value.text or NoneType not in _alternatives(fields[name].annotation)
                )
                if not left_blank or fields[name].is_required():
                    data[name] = self.read(value, fields[name].annotation, (*place, name))
            elif model.model_config.get("extra") == "allow":
                data[name] = self.read(value, Any, (*place, name))
            elif model.model_config.get("extra") != "ignore":
                raise _flaw(key.line, place, unknown("key", written, fields))
        return data

    def _claim(self, name: Any, key: Node, place: Place) -> None:
        if first := self._lines.get((*place, name)):
            cause = f"the key {str(key.text)[:80]!r} is given twice, first on line {first}"
            raise _flaw(key.line, place, cause)
        self._lines[(*place, name)] = key.line


def _scalar(node: Node, kinds: list[Any], place: Place) -> Any:
    if node.is_null:
        return None
    text = str(node.text)
    if matches := _matching_choices(text, kinds):
        return matches[0]
    if Any in kinds or object in kinds:
        kinds = [str, bool, int, float]
    if str in kinds and node.quoted:
        return text
    word = text.strip().lower()
    if bool in kinds and word in ("true", "false"):
        return word == "true"
    if int in kinds or float in kinds:
        if _INTEGER.fullmatch(word):
            return int(word)
        if _DECIMAL.fullmatch(word) and math.isfinite(float(word)):
            return float(word)
        if str not in kinds:
            raise _flaw(node.line, place, _why_no_number(text))
    if all(_choices(kind) or kind is NoneType for kind in kinds):
        known = [str(choice) for kind in kinds for choice in _choices(kind)]
        raise _flaw(node.line, place, unknown("value", text, known))
    return text


def _why_no_number(text: str) -> str:
    for pattern, advice in _AMBIGUOUS_NUMBERS.items():
        if pattern.fullmatch(text.strip()[:200]):
            return f"{text[:80]!r} is ambiguous: {advice}"
    return f"expected a number, not {text[:80]!r}"


def _choices(kind: Any) -> list[Any]:
    values = list(kind) if _is_subclass(kind, Enum) else []
    if get_origin(kind) is Literal:
        values = list(get_args(kind))
    return [value.value if isinstance(value, Enum) else value for value in values]


def _matching_choices(text: str, kinds: list[Any]) -> list[Any]:
    choices = [choice for kind in kinds for choice in _choices(kind)]
    exact = [choice for choice in choices if str(choice) == text]
    return exact or [choice for choice in choices if _spelling(str(choice)) == _spelling(text)]


def _fit(model: type[BaseModel], pairs: list[tuple[Node, Node]]) -> tuple[int, int]:
    """How well a mapping suits one model of a union: by its tags, then by its keys."""
    fields = {_fold(info.alias or name): info for name, info in model.model_fields.items()}
    known = [(fields[name], value) for key, value in pairs if (name := _fold(key.text)) in fields]
    tags = sum(
        bool(_matching_choices(value.text, _alternatives(info.annotation)))
        for info, value in known
        if value.text
    )
    return tags, len(known)


def _alternatives(annotation: Any) -> list[Any]:
    """The types that an annotation allows, with unions and wrappers opened."""
    origin = get_origin(annotation)
    if origin is Annotated:
        return _alternatives(get_args(annotation)[0])
    if origin in (Union, UnionType):
        return [kind for member in get_args(annotation) for kind in _alternatives(member)]
    if _is_subclass(annotation, RootModel):
        return _alternatives(annotation.model_fields["root"].annotation)
    if type(annotation).__name__ == "TypeAliasType":
        return _alternatives(annotation.__value__)
    return [annotation]


def _item_types(kinds: list[Any], count: int) -> list[Any]:
    for kind in kinds:
        origin, args = get_origin(kind), get_args(kind)
        if origin is tuple and ... not in args:
            return [*args, *[Any] * count]
        if args and _is_subclass(origin, abc.Iterable) and not _is_subclass(origin, abc.Mapping):
            return [args[0]] * count
    return [Any] * count


def _is_subclass(kind: Any, base: type) -> bool:
    return isinstance(kind, type) and get_origin(kind) is None and issubclass(kind, base)


def _fold(name: str | None) -> str:
    return _SEPARATORS.sub("", name or "").casefold()


def _spelling(value: str) -> str:
    return _SEPARATORS.sub("_", value.strip()).casefold()


def _flaw(line: int, place: Place, cause: str) -> Flaw:
    path = "".join(f"[{part}]" if type(part) is int else f".{str(part)[:80]}" for part in place)
    return Flaw(line, f"{path.removeprefix('.')}: {cause}" if path else cause)
