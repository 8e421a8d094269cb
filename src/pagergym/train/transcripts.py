"""Read the chat transcripts that `pagergym export sft` writes."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field, ValidationError

from pagergym.core.errors import InputError
from pagergym.core.messages import explain
from pagergym.core.text import encoding_of
from pagergym.train.tasks import refuse_unless_train

MAX_LINE_CHARS = 50_000_000


class _Function(BaseModel):
    name: str
    arguments: str | dict[str, Any] = "{}"


class _Call(BaseModel):
    id: str = ""
    type: str = "function"
    function: _Function


class _Message(BaseModel):
    role: Literal["system", "user", "assistant", "tool"]
    content: str | None = None
    tool_calls: list[_Call] | None = None
    tool_call_id: str | None = None


class _Spec(BaseModel):
    name: str
    description: str = ""
    parameters: dict[str, Any] = Field(default_factory=dict)


class _Tool(BaseModel):
    type: str = "function"
    function: _Spec


class _Transcript(BaseModel):
    messages: list[_Message]
    tools: list[_Tool] | None = None
    task: str | None = None


def read_transcripts(path: Path) -> list[dict[str, Any]]:
    """Each has `messages`, and may have `tools` and `task`."""
    transcripts = []
    for number, line in enumerate(_lines(path), start=1):
        if line.strip():
            try:
                transcripts.append(_parse(line))
            except InputError as error:
                raise InputError(f"{path}, line {number}: {error}") from None
    if not transcripts:
        raise InputError(f"{path} holds no transcripts. `pagergym export sft` writes them.")
    return transcripts


def _lines(path: Path) -> Iterator[str]:
    """PowerShell writes a redirected export as UTF-16."""
    if path.is_fifo() or path.is_char_device():  # opening it could wait for ever
        raise InputError(f"{path} is a pipe or a device, and a plain file is needed.")
    try:
        with path.open("rb") as file:
            text = io.TextIOWrapper(file, encoding_of(file))
            yield from iter(partial(text.readline, MAX_LINE_CHARS + 1), "")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _parse(line: str) -> dict[str, Any]:
    if len(line) > MAX_LINE_CHARS:
        raise InputError(f"it is longer than {MAX_LINE_CHARS} characters")
    try:
        transcript = _Transcript.model_validate_json(line)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    roles = [message.role for message in transcript.messages]
    if "assistant" not in roles or "user" not in roles[: roles.index("assistant")]:
        raise InputError("it needs a user's message and then an assistant's")
    refuse_unless_train(transcript.task or "")
    return transcript.model_dump(exclude_none=True)
