"""The hosted tools of a company: its tickets, its change log and its deploy service."""

from __future__ import annotations

import random
from dataclasses import dataclass, field

from pagergym.systems.company.outside import RefusedError, Request
from pagergym.systems.company.timeline import Timeline

ADDRESS = "10.20.0.5"

_MOST_CHANGES = 2000


@dataclass
class Entry:
    """A ticket, or a line of the change log."""

    id: str
    minute: int
    author: str
    text: str
    notes: list[tuple[int, str]] = field(default_factory=list)
    topic: str = ""
    subject: str = ""
    """For a complaint: the kind of wrong, and what it befell. Neither is shown."""


class Helpdesk:
    """Entries may be written ahead. Nobody sees one before its minute."""

    def __init__(self, timeline: Timeline, rng: random.Random) -> None:
        self.minute = 0
        self.tickets: list[Entry] = []
        self.changes: list[Entry] = []
        self.runs: dict[str, str] = {}
        """What each host said of its last configuration run."""
        self.rollout_due = False
        self._timeline = timeline
        # In no order, or an id would tell which entries belong together.
        self._numbers = rng.sample(range(1000, 10_000), 9000)

    def ticket(self, minute: int, author: str, text: str) -> Entry:
        self.tickets.append(Entry(f"T-{self._numbers.pop()}", minute, author, text))
        return self.tickets[-1]

    def change(self, minute: int, author: str, text: str) -> Entry:
        self.changes.append(Entry(f"CHG-{self._numbers.pop()}", minute, author, text))
        return self.changes[-1]

    def __call__(self, request: Request) -> str:
        match request.method, request.path:
            case "GET", "/tickets":
                return self._listing(self.tickets, request)
            case "GET", "/changes":
                return self._listing(self.changes, request)
            case "GET", "/runs":
                return "\n".join(f"{host:<10} {run}" for host, run in sorted(self.runs.items()))
            case "POST", "/changes" if len(self.changes) < _MOST_CHANGES:
                return self.change(self.minute, *request.fields(author=str, text=str)).id
            case "POST", "/runs":
                host, result = request.fields(host=str, result=str)
                if host in self.runs:
                    self.runs[host] = f"{self._timeline.clock(self.minute)} {result}"
                return "noted"
            case "POST", "/rollouts":
                self.rollout_due = True
                return "Every host will converge before this minute's customers arrive."
        raise RefusedError(404, "no such route")

    def _listing(self, entries: list[Entry], request: Request) -> str:
        wanted, stamp = request.query.get("match", "").lower(), self._timeline.stamp
        lines = []
        for entry in sorted(entries, key=lambda entry: entry.minute):
            notes = [f" [{stamp(at)[11:]} {note}]" for at, note in entry.notes if at <= self.minute]
            line = f"{entry.id} {stamp(entry.minute)} {entry.author}: {entry.text}{''.join(notes)}"
            if entry.minute <= self.minute and wanted in line.lower():
                lines.append(line)
        return "\n".join(lines) or "(none)"
