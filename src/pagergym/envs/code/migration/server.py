"""Answers calls to the new client. Its faults repeat, so any number of tests meet them alike."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from pagergym.envs.code.migration.records import Health, Page, Team
from pagergym.envs.code.migration.task import PLAIN_QUOTA, MigrationTask

_ERRORS = ("busy", "missing", "expired")
_RECORDS = ("Profile", "Revision", "Page", "Entry", "Ticket", "Quota", "Grant")


class _Raised(Exception):
    """Holds the role of one of the client's errors."""


class RegistryServer:
    """The registry as one expert task's new client shows it."""

    def __init__(self, task: MigrationTask) -> None:
        self._task, self._records, self._names = task, task.records, task.names
        functions: dict[str, Callable[..., object]] = {
            "profile": self._profile,
            "default": self._default,
            "today": lambda: self._records.day(0),
            "listing": self._listing,
            "report": self._report,
            "tickets": self._tickets,
            "grants": self._grants,
        }
        self._functions = {task.names[role]: function for role, function in functions.items()}
        self.reset()

    def reset(self) -> None:
        """Forget the reports, and any request that is part of the way through its faults."""
        self.reports: list[tuple[str, str]] = []
        self._requests: Counter[tuple[str, ...]] = Counter()
        self._changed: set[str] = set()

    def describe(self, name: str) -> str | None:
        """Whether a name is a function, an error or a record, or None if it does not exist."""
        if name in self._functions:
            return "function"
        if name in (self._names[role] for role in _ERRORS):
            return "error"
        return "record" if name in _RECORDS else None

    def invoke(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Make one call, and return its value or its error as a message."""
        try:
            given = (*args, *kwargs.values())
            if name not in self._functions or not all(isinstance(v, str | None) for v in given):
                raise TypeError
            return {"value": self._functions[name](*args, **kwargs)}
        except _Raised as error:
            return {"raised": self._names[error.args[0]], "message": "refused"}
        except TypeError:
            return {"raised": "TypeError", "message": f"bad arguments for {name[:80]}"}

    def _profile(self, service: str) -> object:
        found = self._records.services.get(service)
        if found:
            self._meet(found.health, "profile", service)
        if found is None or found.revisions is None:
            raise _Raised("missing")
        revisions = [_record("Revision", **row) for row in self._task.revision_rows(found)]
        return _record("Profile", team=found.team, moved_to=found.moved_to, revisions=revisions)

    def _default(self, team: str) -> int | None:
        found = self._records.teams.get(team)
        if found is None or found.default is None:
            return None
        self._meet("flaky", "default", team)
        return self._task.shown_default(found)

    def _listing(self, team: str, cursor: str | None = None) -> object:
        found = self._records.teams.get(team)
        if found is None:
            return _record("Page", entries=[], cursor=None, short=False)
        if found.leaver and team not in self._changed and cursor is None:
            return self._page(Page([*found.pages[0].entries, (found.leaver, "live")]), "0-1")
        if found.leaver and cursor == "0-1":
            self._changed.add(team)
            raise _Raised("expired")
        cursors = [None, *(f"1-{number}" for number in range(1, len(found.pages)))]
        if cursor not in cursors:
            raise TypeError
        return self._page_at(found, cursors.index(cursor), [*cursors[1:], None])

    def _page_at(self, team: Team, index: int, following: list[str | None]) -> object:
        page = team.pages[index]
        self._meet(page.health, "page", team.name, str(index))
        if following[index] is None:
            self._changed.discard(team.name)
        if page.short and self._task.truth.short_page_loses:
            whole = self._count(2, "short", team.name)
            page = Page(page.entries) if whole else Page(page.entries[:1], short=True)
        return self._page(page, following[index])

    def _page(self, page: Page, cursor: str | None) -> object:
        entries = [_record("Entry", name=name, state=state) for name, state in page.entries]
        return _record("Page", entries=entries, cursor=cursor, short=page.short)

    def _report(self, service: str, code: str) -> None:
        found = self._records.services.get(service)
        if found and found.lost_report == "always":
            raise _Raised("busy")
        lost = found.lost_report if found and not self._count(2, "report", service) else None
        if lost != "before":
            self.reports.append((str(service)[:80], str(code)[:80]))
        if lost:
            raise _Raised("busy")

    def _tickets(self, service: str) -> object:
        rows = [(code, True) for name, code in self.reports if name == service]
        if found := self._records.services.get(service):
            self._meet(found.health, "tickets", service)
            rows = [*self._task.ticket_rows(found), *rows]
        return [_record("Ticket", code=code, is_open=is_open) for code, is_open in rows]

    def _grants(self, service: str) -> object:
        if found := self._records.services.get(service):
            self._meet(found.health, "grants", service)
        base, grants = self._task.granted.get(service, PLAIN_QUOTA)
        return _record("Quota", base=base, grants=[_record("Grant", **g._asdict()) for g in grants])

    def _meet(self, health: Health, *request: str) -> None:
        if health == "down" or (health == "flaky" and not self._count(self._task.tries, *request)):
            raise _Raised("busy")

    def _count(self, every: int, *request: str) -> bool:
        """Count a request, and say whether it is one of every so many."""
        self._requests[request] += 1
        return self._requests[request] % every == 0


def _record(kind: str, **fields: object) -> dict[str, object]:
    return {"__record__": kind, **fields}
