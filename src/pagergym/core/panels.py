"""Generic views of an episode, so that no page needs to know an environment by name."""

from __future__ import annotations

from typing import Annotated, Literal

from pydantic import Field

from pagergym.core.messages import Message

Tone = Literal["plain", "good", "warn", "bad"]
Follows = Literal["step", "budget"]
"""What an axis counts, so that it can follow a replay: the steps, or the budget spent."""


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
    tone: Tone = "plain"


class Lanes(Message):
    """Named rows of spans on one time axis."""

    kind: Literal["lanes"] = "lanes"
    title: str
    x_label: str = "step"
    lanes: dict[str, list[Span]]


class Timeline(Message):
    """Lines above lanes, on one time axis. The first line is the episode's own."""

    kind: Literal["timeline"] = "timeline"
    title: str
    x_label: str = "step"
    follows: Follows = "step"
    unit: str = ""
    lines: dict[str, list[tuple[float, float]]]
    lanes: dict[str, list[Span]]


class Node(Message):
    """One thing on a map, such as a host, with its states in order of time."""

    name: str
    note: str = ""
    states: list[Span]


class Map(Message):
    """Named groups of nodes, whose states change over time."""

    kind: Literal["map"] = "map"
    title: str
    x_label: str = "step"
    follows: Follows = "step"
    groups: dict[str, list[Node]]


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


Panel = Annotated[
    Series | Lanes | Timeline | Map | Diff | Table | Note, Field(discriminator="kind")
]
