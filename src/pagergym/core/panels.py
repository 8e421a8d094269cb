"""Generic views of an episode, so that no page needs to know an environment by name."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from pagergym.core.messages import Message


class Series(Message):
    """Named lines of (x, y) points that share a unit."""

    kind: Literal["series"] = "series"
    title: str
    x_label: str = "step"
    unit: str = ""
    lines: dict[str, list[tuple[float, float]]]


class Span(Message):
    """A stretch of one lane."""

    start: float
    end: float
    label: str = ""
    tone: Literal["plain", "good", "warn", "bad"] = "plain"


class Lanes(Message):
    """Named rows of spans on one time axis."""

    kind: Literal["lanes"] = "lanes"
    title: str
    x_label: str = "step"
    lanes: dict[str, list[Span]]


class Diff(Message):
    """A unified diff for each changed file."""

    kind: Literal["diff"] = "diff"
    title: str
    files: dict[str, str]


class Table(Message):
    """Rows under headings."""

    kind: Literal["table"] = "table"
    title: str
    columns: list[str]
    rows: list[list[str | float]]


class Note(Message):
    """Plain text."""

    kind: Literal["note"] = "note"
    title: str
    text: str


Panel = Annotated[Series | Lanes | Diff | Table | Note, Field(discriminator="kind")]
