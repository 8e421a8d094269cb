"""Answers a submission's calls to the in-house library. No jail holds its code or its data."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from pagergym.envs.code.library.definition import PAGE_SIZE, Library


class _NoRecord(Exception):
    pass


class LibraryServer:
    """Answers calls to a library, and notes the reports that they make."""

    def __init__(self, library: Library) -> None:
        self.reports: list[tuple[str, str]] = []
        self._library = library
        self._names = names = library.names
        stage = names["staging"] if library.stage_has_default else inspect.Parameter.empty
        first_page = 1 if library.numbered_pages else None
        self._functions: dict[str, tuple[Any, inspect.Signature]] = {
            names["lookup"]: (self._look_up, _signature(names["key"], names["stage"], stage)),
            names["legacy"]: (self._read_snapshot, _signature(names["key"])),
            names["listing"]: (self._list, _signature("team", names["position"], first_page)),
            names["report"]: (self._report, _signature(names["key"], names["reason"])),
        }

    def reset(self) -> None:
        """Forget the reports."""
        self.reports.clear()

    def describe(self, name: str) -> str | None:
        """Whether a name is a function, an error or a record, or None if it does not exist."""
        if name in self._functions:
            return "function"
        if name == self._names["error"]:
            return "error"
        records = (self._names[role] for role in ("record", "entry", "page"))
        return "record" if name in records else None

    def invoke(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        """Make one call, and return its value or its error as a message."""
        try:
            if name not in self._functions:
                raise TypeError("no such function")
            function, signature = self._functions[name]
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            values = list(bound.arguments.values())
            if not isinstance(values[0], str):
                raise TypeError("the first argument must be a string")
            return {"value": function(*values)}
        except _NoRecord as error:
            return {"raised": self._names["error"], "message": f"no record of {error}"}
        except TypeError as error:
            # Python's own message would spell out the parameters, which only the manual may do.
            return {"raised": type(error).__name__, "message": f"bad arguments for {name[:80]}"}

    def _look_up(self, name: str, stage: object) -> dict[str, Any] | None:
        if stage not in (self._names["production"], self._names["staging"]):
            raise TypeError
        return self._record(name, current=stage == self._names["production"])

    def _read_snapshot(self, name: str) -> dict[str, Any] | None:
        return self._record(name, current=False)

    def _record(self, name: str, *, current: bool) -> dict[str, Any] | None:
        service = self._library.services.get(name)
        if service is None or service.figure is None:
            if self._library.raises_on_missing:
                raise _NoRecord(name[:80])
            return None
        form = str if self._library.figure_is_text else int
        return self._build(
            "record",
            field=form(service.figure if current else service.wrong_figure),
            decoy_field=form(service.wrong_figure),
        )

    def _list(self, team: str, position: object) -> dict[str, Any]:
        library = self._library
        members = library.members(team)
        starts = range(0, len(members) or 1, PAGE_SIZE)
        positions: list[object] = [None, *(f"after:{members[at - 1].name}" for at in starts[1:])]
        if library.numbered_pages:
            positions = list(range(1, len(starts) + 1))
        if position not in positions:
            raise TypeError
        index = positions.index(position)
        following = positions[index + 1] if index + 1 < len(positions) else None
        entries = [
            self._build(
                "entry",
                entry_name=member.name,
                entry_flag=member.retired == library.flag_when_retired,
            )
            for member in members[starts[index] :][:PAGE_SIZE]
        ]
        link = following is not None if library.numbered_pages else following
        return self._build("page", page_items=entries, page_link=link)

    def _report(self, name: str, reason: object) -> None:
        if reason not in (self._names["gap_code"], self._names["other_code"]):
            raise TypeError
        self.reports.append((name[:80], str(reason)))

    def _build(self, kind: str, **fields: object) -> dict[str, Any]:
        named = {self._names[role]: value for role, value in fields.items()}
        return {"__record__": self._names[kind], **named}


def _signature(
    first: str, keyword: str | None = None, default: object = inspect.Parameter.empty
) -> inspect.Signature:
    parameters = [inspect.Parameter(first, inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    if keyword:
        parameters += [inspect.Parameter(keyword, inspect.Parameter.KEYWORD_ONLY, default=default)]
    return inspect.Signature(parameters)
