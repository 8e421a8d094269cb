"""Typed tools: a pydantic model of the arguments, and a function that takes it."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pydantic import BaseModel, ConfigDict

from pagergym.core.messages import ToolSpec


class Args(BaseModel):
    """Base of a tool's arguments. The subclass's docstring is what the agent reads about it."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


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
        return _spec(self.name, self.args).model_copy(deep=True)

    def price(self, args: Args) -> int:
        return self.cost if isinstance(self.cost, int) else self.cost(args)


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
