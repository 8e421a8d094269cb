"""Typed tools: a pydantic model of the arguments, and a function that takes it."""

from __future__ import annotations

import inspect
import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from pagergym.core.errors import ToolError
from pagergym.core.messages import Action, ToolSpec, explain


class Args(BaseModel):
    """Base of a tool's arguments. The subclass's docstring is what the agent reads about it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


A = TypeVar("A", bound=Args)


@dataclass(frozen=True)
class Result:
    """What a tool call shows the agent."""

    text: str
    ok: bool = True
    data: dict[str, Any] = field(default_factory=dict)
    transient: bool = False
    """It failed by chance, so trying again is no loop."""


@dataclass(frozen=True)
class Tool:
    """Something that an agent can call."""

    name: str
    args: type[Args]
    run: Callable[[Any], Result]
    """Takes an instance of `args`. It raises `ToolError` to refuse."""
    cost: int | Callable[[Any], int] = 1
    """Counts only in a world with a cost budget."""
    waits: bool = False
    """Repeating it is waiting, not looping."""

    @property
    def spec(self) -> ToolSpec:
        """The tool as the agent sees it."""
        return _spec(self.name, self.args).model_copy(deep=True)

    def price(self, args: Args) -> int:
        """What a call with these arguments costs."""
        return self.cost if isinstance(self.cost, int) else self.cost(args)


def parse_args(name: str, model: type[A], given: Mapping[str, Any]) -> A:
    """Check a call's arguments, or raise `ToolError`.

    Two habits of models are understood: a list or object sent as JSON text, and null for a field
    that may be left out.
    """
    try:
        return model.model_validate(_as_meant(dict(given), _spec(name, model).parameters))
    except ValidationError as error:
        raise ToolError(f"Bad arguments for {name}: {explain(error)}") from None


def _as_meant(value: Any, schema: Any) -> Any:
    forms = _forms(schema)
    if isinstance(value, str) and "string" not in forms and None not in forms:
        with suppress(ValueError, RecursionError):
            # Through `Action`, so that the text cannot carry more than the value itself could.
            parsed = Action(tool="", args={"": json.loads(value, strict=False)}).args[""]
            value = parsed if parsed is None or isinstance(parsed, list | dict) else value
    if isinstance(value, list) and "array" in forms:
        return [_as_meant(item, forms["array"].get("items")) for item in value]
    if isinstance(value, dict) and "object" in forms:
        form, meant = forms["object"], {}
        fields = form.get("properties", {})
        for key, item in value.items():
            inner = fields.get(key, form.get("additionalProperties"))
            meant[key] = _as_meant(item, inner)
            optional = key in fields and key not in form.get("required", ())
            if meant[key] is None and optional and "null" not in _forms(inner):
                del meant[key]
        return meant
    return value


def _forms(schema: Any) -> dict[str | None, Any]:
    """A schema's alternatives by JSON type. None stands for any type."""
    if not isinstance(schema, dict):
        return {None: {}}
    return {form.get("type"): form for form in schema.get("anyOf", [schema])}


@lru_cache(maxsize=4096)
def _spec(name: str, args: type[Args]) -> ToolSpec:
    schema = args.model_json_schema()
    definitions = schema.pop("$defs", {})
    schema.pop("description", None)
    description = " ".join(inspect.cleandoc(args.__doc__ or "").split())
    return ToolSpec(name=name, description=description, parameters=_inline(schema, definitions))


def _inline(schema: Any, definitions: dict[str, Any]) -> Any:
    """Resolve references, which many model servers reject, and drop titles, which cost tokens."""
    if isinstance(schema, list):
        return [_inline(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if isinstance(reference := schema.get("$ref"), str):
        schema = definitions[reference.rpartition("/")[2]] | schema
    return {
        key: _inline(value, definitions)
        for key, value in schema.items()
        if not (key in ("title", "$ref") and isinstance(value, str))
    }
