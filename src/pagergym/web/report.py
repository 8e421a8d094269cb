"""A run as one HTML file, which needs no server and loads nothing."""

from __future__ import annotations

import base64
import hashlib
import html
import os
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from string import Template
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.core.text import printable
from pagergym.runs.ledger import Ledger
from pagergym.runs.records import EpisodeSummary
from pagergym.runs.selection import take_turns
from pagergym.runs.stats import grouped
from pagergym.web import assets, payloads

FILE_NAME = "report.html"
MAX_LISTED = 2000
MAX_TRANSCRIPT_BYTES = 8 * 2**20

_WITHHELD = "The reason is left out, since the task is held out."


def write_report(run_folder: str | os.PathLike[str], path: Path | None = None) -> Path:
    """Write a run's report whole or not at all, by default into its folder. Return its path."""
    ledger = Ledger(run_folder)
    page = render_report(ledger)
    path = path or ledger.folder / FILE_NAME
    draft = path.parent / f".{FILE_NAME}.{uuid.uuid4().hex}"
    try:
        draft.write_bytes(page.encode())
        draft.replace(path)
    except OSError as error:
        draft.unlink(missing_ok=True)
        raise InfrastructureError(f"Cannot write {path}: {error.strerror}.") from error
    return path


def render_report(ledger: Ledger) -> str:
    """The page as HTML."""
    name = printable(ledger.folder.resolve().name)
    run = payloads.run_page(name, ledger, {}, shared=True)
    listed = [episode for _, episode in ledger.page(limit=MAX_LISTED, newest_first=True)]
    data = {
        "run": run,
        "episodes": [_shareable_row(episode) for episode in listed],
        "transcripts": list(_transcripts(ledger, listed)),
    }
    style, script = assets.joined_styles(), assets.joined_script("js/report.js")
    return Template(assets.read("report.html")).substitute(
        title=html.escape(name),
        style=style,
        style_hash=_digest(style),
        script=script,
        script_hash=_digest(script),
        plain_scores="\n".join(_plain_row(agent) for agent in run["scores"]),
        data=_inert(payloads.encode(data).decode()),
    )


def _shareable_row(episode: EpisodeSummary) -> payloads.Payload:
    """A violation or an error may quote the task, so of a held-out one only the fact is kept."""
    row = payloads.episode_row(episode)
    if episode.split == "heldout":
        row["violations"] = row["violations"] and [_WITHHELD]
        row["unscored"] = row["unscored"] and _WITHHELD
        row["error"] = row["error"] and _WITHHELD
    return row


def _transcripts(ledger: Ledger, episodes: Sequence[EpisodeSummary]) -> Iterator[payloads.Payload]:
    """As many as fit, taking in turn from each agent's solves, failures and violations.

    A report is made to be passed on, so it never shows what a held-out task holds.
    """
    shown = (episode for episode in episodes if episode.split != "heldout")
    kinds = grouped(shown, lambda e: (e.agent, e.env, e.grade.solved, not e.grade.violations))
    room = MAX_TRANSCRIPT_BYTES
    for episode in take_turns(kinds.values()):
        if record := ledger.record(episode.id):
            transcript = payloads.finished_episode(record)
            room -= len(payloads.encode(transcript))
            if room < 0:
                return
            yield transcript


def _plain_row(agent: dict[str, Any]) -> str:
    """A row of the leaderboard that is shown where scripts do not run."""
    cells = [
        printable(agent["name"]),
        f"{agent['reward'].mean:.2f}" if agent["reward"] else "-",
        f"{agent['solve_rate'].mean:.0%}" if agent["solve_rate"] else "-",
        str(agent["episodes"]),
        str(agent["unscored"]),
    ]
    return "<tr>" + "".join(f"<td>{html.escape(cell)}</td>" for cell in cells) + "</tr>"


def _inert(json_text: str) -> str:
    """The same JSON, with nothing in it that could end its element or steer a terminal."""
    unsafe = ("<", *map(chr, range(0x7F, 0xA0)))
    return json_text.translate({ord(each): f"\\u{ord(each):04x}" for each in unsafe})


def _digest(text: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()
