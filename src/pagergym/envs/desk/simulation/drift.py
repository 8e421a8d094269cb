"""Schema drift: during a shift, a tool's field is renamed, added or dropped."""

from __future__ import annotations

import copy
import random
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, Literal, NamedTuple

from pydantic import Field, create_model

from pagergym.core.tools import Args
from pagergym.envs.desk.tools import TOOLS, Call

DRIFTING_TOOLS = {
    "it": ("resolve_ticket", "inspect_ticket"),
    "manager": ("allocate", "assign_task"),
    "finance": ("follow_up", "approve_budget"),
}

_NEW_NAMES = {
    "ticket_id": ("ticket_ref", "issue", "case_id"),
    "task_id": ("task_ref", "work_item"),
    "deal_id": ("deal_ref", "opportunity"),
    "request_id": ("request_ref", "requisition"),
    "remedy": ("action", "procedure"),
    "host": ("target", "machine"),
    "engineers": ("staff", "headcount"),
    "move": ("next_step", "activity"),
}
_NEW_FIELDS = {
    "region": ("eu-west", "us-east", "ap-south"),
    "workspace": ("ops", "core", "platform"),
    "cost_centre": ("cc-210", "cc-340", "cc-575"),
}
_DROPPABLE = ("notify", "channel")


class Change(NamedTuple):
    """One field of one tool, changed from `step` on."""

    step: int
    tool: str
    kind: str
    field: str
    to: str = ""
    """A renamed field's new name, or the value that an added field takes."""

    def describe(self) -> str:
        """The change in a sentence."""
        what = {
            "renamed": f"`{self.field}` is now called `{self.to}`",
            "added": f"`{self.field}` is required, with the value {self.to!r}",
            "dropped": f"`{self.field}` is gone and must be left out",
        }[self.kind]
        return f"From step {self.step}, in {self.tool}, {what}."

    def is_ignored_by(self, args: Mapping[str, Any]) -> bool:
        """Whether these arguments were written for the old schema."""
        return (self.field in args) != (self.kind == "added")


def draw_change(rng: random.Random, tool: str, step: int) -> Change:
    """A random change to one of a tool's fields."""
    fields = TOOLS[tool][0].model_fields
    options = {
        "renamed": [(f, name) for f in fields for name in _NEW_NAMES.get(f, ())],
        "added": [(f, value) for f, values in _NEW_FIELDS.items() for value in values],
        "dropped": [(f, "") for f in fields if f in _DROPPABLE],
    }
    kind = rng.choice([kind for kind, choices in options.items() if choices])
    return Change(step, tool, kind, *rng.choice(options[kind]))


@cache
def changed_args(tool: str, kind: str, field: str, to: str) -> type[Args]:
    """The tool's new arguments. A rename is an alias, so the tool's code reads the old name."""
    original = TOOLS[tool][0]
    fields: dict[str, Any] = {
        name: (info.annotation, copy.copy(info)) for name, info in original.model_fields.items()
    }
    if kind == "dropped":
        del fields[field]
    elif kind == "added":
        fields[field] = (Literal[to], Field(description=f"Always {to!r}."))
    else:
        info = original.model_fields[field]
        fields[field] = (info.rebuild_annotation(), Field(alias=to, description=info.description))
    return create_model(original.__name__, __base__=Args, __doc__=original.__doc__, **fields)


def adapt(call: Call, changes: Iterable[Change]) -> Call:
    """Rewrite a call that was written for version 1."""
    for change in changes:
        if change.tool == call.tool:
            args = {name: value for name, value in call.args.items() if name != change.field}
            if change.kind == "added":
                args[change.field] = change.to
            elif change.kind == "renamed":
                args[change.to] = call.args[change.field]
            return Call(call.tool, args)
    return call
