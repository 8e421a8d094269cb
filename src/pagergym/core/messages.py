"""What passes between an agent and an episode: actions, observations and grades."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pagergym.core.text import decode, normalize, valid_unicode

MAX_ACTION_CHARS = 2_000_000
MAX_ACTION_DEPTH = 32
VIOLATION_REWARD = -0.25


class Message(BaseModel):
    """Base of the immutable models that are sent and stored."""

    model_config = ConfigDict(frozen=True, extra="forbid", ser_json_inf_nan="strings")


class Action(Message):
    """One tool call."""

    tool: str
    args: dict[str, Any] = Field(default_factory=dict)
    role: str | None = None
    reasoning: str | None = None
    malformed: str | None = Field(default=None, exclude_if=lambda reason: reason is None)
    """Why the agent's output was no tool call. Such an action costs a step and does nothing."""

    @field_validator("tool", "args", "role", "reasoning", "malformed", mode="before")
    @classmethod
    def _bounded_json(cls, value: object) -> object:
        return _plain(value, MAX_ACTION_DEPTH, [MAX_ACTION_CHARS])

    def role_among(self, played: Sequence[str]) -> str:
        """Who takes this action: its own role if that is played, or else the first that is."""
        return self.role if self.role and self.role in played else played[0]

    @classmethod
    def invalid(cls, reason: str, reasoning: str | None = None) -> Action:
        """An action that stands for output which could not be read."""
        return cls(tool="", malformed=reason, reasoning=reasoning and reasoning[:100_000])

    @classmethod
    def parse(cls, raw: object) -> Action:
        """Read an action from JSON text or a mapping. Anything else becomes a malformed one."""
        if isinstance(raw, Action):
            return raw
        if isinstance(raw, bytes):
            try:
                raw = decode(raw)
            except UnicodeError as error:
                return cls.invalid(f"it is not text ({error})")
        if isinstance(raw, str):
            if len(raw) > MAX_ACTION_CHARS:
                return cls.invalid(f"it is longer than {MAX_ACTION_CHARS} characters")
            try:
                raw = json.loads(normalize(raw))
            except (ValueError, RecursionError) as error:
                return cls.invalid(f"it is not valid JSON ({error})")
        if not isinstance(raw, Mapping):
            return cls.invalid('it must be an object such as {"tool": "...", "args": {...}}')
        fields = {str(key).lower(): value for key, value in raw.items() if value is not None}
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            return cls.invalid(explain(error))


class ToolSpec(Message):
    """A tool as the agent sees it. `parameters` is a JSON Schema."""

    name: str
    description: str
    parameters: dict[str, Any]


class Check(Message):
    """One thing that the grader looked at. Off `train`, the agent does not see `detail`."""

    name: str
    passed: bool
    detail: str = ""

    @field_validator("name", "detail")
    @classmethod
    def _storable(cls, text: str) -> str:
        return valid_unicode(text)  # graders quote what the agent made, such as a file's name


class Grade(Message):
    """An episode's reward, and how it came about."""

    reward: float | None
    """From -0.25 to 1, or None when unscored."""
    solved: bool = False
    parts: dict[str, float] = Field(default_factory=dict)
    """What each part of the job added to the reward."""
    by_role: dict[str, float] = Field(default_factory=dict)
    violations: list[str] = Field(default_factory=list)
    unscored: str | None = None
    checks: list[Check] = Field(default_factory=list)
    role_parts: dict[str, dict[str, float]] = Field(default_factory=dict)
    metrics: dict[str, float] = Field(default_factory=dict)
    """Measurements that are reported and not paid."""
    shares: dict[str, float | None] | None = Field(default=None, exclude_if=lambda s: s is None)
    """How much of each part was earned, before its weight. A skipped part has None."""

    def without_reasons(self) -> Grade:
        """This grade with its checks' details blanked, since they can give the answer away."""
        checks = [Check(name=check.name, passed=check.passed) for check in self.checks]
        return self.model_copy(update={"checks": checks})


class Observation(Message):
    """What one role sees after a reset or a step."""

    episode_id: str
    step: int
    role: str
    text: str
    ok: bool = True
    reward: float | None = 0.0
    """This step's share of the final reward, or None when the episode ends unscored."""
    done: bool = False
    truncated: bool = False
    budget_left: int
    data: dict[str, Any] = Field(default_factory=dict)
    system: str | None = None
    tools: list[ToolSpec] | None = None
    grade: Grade | None = None


def explain(error: ValidationError) -> str:
    """A validation error in a line that an agent can act on."""
    problems = []
    for found in error.errors(include_url=False, include_input=False)[:5]:
        place = ".".join(str(part)[:80] for part in found["loc"])
        cause = {"extra_forbidden": "unknown field", "missing": "required field is missing"}.get(
            found["type"], found["msg"].removeprefix("Value error, ")
        )
        problems.append(f"{place}: {cause}" if place else cause)
    return valid_unicode("; ".join(problems))


def _plain(value: object, depth: int, room: list[int]) -> object:
    """Copy `value` as plain JSON data, within `depth` levels and `room[0]` characters."""
    room[0] -= 1 + (len(value) if isinstance(value, str) else 0)
    if room[0] < 0:
        raise ValueError(f"larger than {MAX_ACTION_CHARS} characters")
    if depth < 0:
        raise ValueError(f"nested more than {MAX_ACTION_DEPTH} levels deep")
    if isinstance(value, str):
        return valid_unicode(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("numbers must be finite")
    if isinstance(value, int) and value.bit_length() > 1024:
        raise ValueError("a number is too large")
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {
            _plain(str(key), depth, room): _plain(item, depth - 1, room)
            for key, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [_plain(item, depth - 1, room) for item in value]
    raise ValueError(f"a {type(value).__name__} is not JSON data")
