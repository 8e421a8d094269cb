"""Scores and episodes as CSV and JSON. Episodes are streamed, since a run may have millions."""

from __future__ import annotations

import csv
import io
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain, islice

from pagergym.core.text import printable
from pagergym.runs.intervals import Estimate
from pagergym.runs.records import EpisodeSummary
from pagergym.runs.stats import AgentScore, Score
from pagergym.web.payloads import encode, episode_row

_BATCH = 500
_EPISODE_COLUMNS = (
    *("id", "task", "agent", "env", "family", "tier", "split", "reserved", "reward", "solved"),
    *("violations", "unscored", "error", "steps", "seconds", "tokens", "cost"),
)
_COUNTS = (
    *("episodes", "unscored", "violation_rate", "prompt_tokens", "completion_tokens"),
    *("cost", "cost_per_episode", "cost_per_solve"),
)
_SCORE_COLUMNS = (
    *("agent", "part", "reward", "reward_low", "reward_high"),
    *("solve_rate", "solve_rate_low", "solve_rate_high", *_COUNTS),
)


def episodes_csv(episodes: Iterable[EpisodeSummary]) -> Iterator[bytes]:
    """A row for each episode."""
    rows = ([row[name] for name in _EPISODE_COLUMNS] for row in map(episode_row, episodes))
    return _csv(_EPISODE_COLUMNS, rows)


def scores_csv(scores: Mapping[str, AgentScore]) -> Iterator[bytes]:
    """For each agent, a row for the whole and one for each family and tier."""
    rows = (
        [agent, name, *_interval(part.reward), *_interval(part.solve_rate), *_counts(part)]
        for agent, score in scores.items()
        for name, part in _parts(score).items()
        if part
    )
    return _csv(_SCORE_COLUMNS, rows)


def run_json(
    scores: Mapping[str, AgentScore], episodes: Iterable[EpisodeSummary]
) -> Iterator[bytes]:
    """One object, with `summary` and `episodes`."""
    yield b'{"summary":' + encode(scores) + b',"episodes":['
    remaining, comma = iter(episodes), b""
    while batch := list(islice(remaining, _BATCH)):
        yield comma + b",".join(map(encode, batch))
        comma = b","
    yield b"]}\n"


def _parts(score: AgentScore) -> dict[str, Score | None]:
    whole = {"all": score, "unreserved": score.unreserved, "reserved": score.reserved}
    return {**whole, **score.by_family_and_tier}


def _interval(estimate: Estimate | None) -> list[float | None]:
    return [estimate.mean, estimate.low, estimate.high] if estimate else [None] * 3


def _counts(score: Score) -> list[object]:
    return [getattr(score, name) for name in _COUNTS]


def _csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[bytes]:
    remaining = chain([header], rows)
    while batch := list(islice(remaining, _BATCH)):
        text = io.StringIO()
        csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_cell, row) for row in batch)
        yield text.getvalue().encode()


def _cell(value: object) -> object:
    """Text stays on one line, and gets an apostrophe wherever a formula could start.

    That includes after a semicolon, where spreadsheets in many countries begin a new cell.
    """
    if isinstance(value, list):
        value = " | ".join(value)
    if not isinstance(value, str):
        return value
    text = printable(value).replace("\n", "\\n").replace("\t", "\\t")
    return ";".join(f"'{piece}" if _is_formula(piece) else piece for piece in text.split(";"))


def _is_formula(text: str) -> bool:
    return unicodedata.normalize("NFKC", text).lstrip(' "').startswith(("=", "+", "-", "@"))
