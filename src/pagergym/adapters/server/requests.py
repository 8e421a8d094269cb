"""The requests that a client may send, and how they are read."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pagergym.adapters.server.catalog import Catalog
from pagergym.core.errors import InputError
from pagergym.core.messages import Action, explain

R = TypeVar("R", bound=BaseModel)

MAX_PREFETCH = 1024


class Request(BaseModel):
    """Base of the requests, which refuse unknown fields."""

    model_config = ConfigDict(extra="forbid")


class Reset(Request):
    """Names a task or narrows the choice of one. Other fields are overrides, as for `make`."""

    model_config = ConfigDict(extra="allow")

    task: str | None = None
    env: str | None = None
    family: str | None = None
    tier: str | None = None
    split: str | None = None
    seed: int | None = None
    index: int | None = Field(default=None, ge=0, lt=10**30)
    episode_id: str | None = None
    """OpenEnv's own. It is passed over, since an episode names itself."""
    panels: bool = False

    @field_validator("env", "family", "tier", "split")
    @classmethod
    def _any_case(cls, name: str | None) -> str | None:
        return name and name.strip().lower()

    def choose(self, catalog: Catalog) -> str:
        """The name of the task to play."""
        if self.task is not None:
            narrowing = {"env", "family", "tier", "split", "index"}
            if extra := self.model_dump(include=narrowing, exclude_none=True):
                raise InputError(f"task fixes the task, so leave out {' and '.join(extra)}.")
            return self.task
        listing = catalog.listing(self.split or "train", self.env, self.family, self.tier)
        if self.seed is None and self.index is not None:
            return listing.at(self.index)
        return listing.draw(self.seed, self.index)


class Select(Request):
    """Asks which tasks some selectors pick."""

    selectors: list[str] = Field(default_factory=list, max_length=100_000)
    tiers: list[str] | None = None
    split: str | None = None
    limit: int | None = Field(default=None, le=100_000)


class Describe(Request):
    """Asks about one task."""

    task: str


class Prefetch(Request):
    """Says which tasks are coming."""

    tasks: list[str] = Field(max_length=MAX_PREFETCH)
    copies: int = Field(default=1, ge=1, le=MAX_PREFETCH)


class Script(Request):
    """Asks the server to play a scripted policy."""

    task: str
    policy: str
    overrides: dict[str, Any] = Field(default_factory=dict)


def read(model: type[R], data: object) -> R:
    """A message's data as a `model`, or `InputError`."""
    try:
        return model.model_validate({} if data is None else data)
    except ValidationError as error:
        raise InputError(f"Bad {model.__name__.lower()} request: {explain(error)}") from None


def action_of(data: object) -> Action:
    """Our own form, or OpenEnv's `CallToolAction`. Anything else is a malformed action."""
    if not isinstance(data, Mapping):
        return Action.parse(data)
    fields = {key: value for key, value in data.items() if key != "metadata"}
    if "tool_name" in fields and fields.pop("type", "call_tool") == "call_tool":
        fields["tool"], fields["args"] = fields.pop("tool_name"), fields.pop("arguments", None)
    return Action.parse(fields)
