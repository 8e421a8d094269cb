"""A user's scenario: their own rules and routing, tickets about them, and incidents that tell."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from pagergym.core.documents import Document, parse_document
from pagergym.core.environment import FileFamily
from pagergym.core.errors import InputError, ToolError, unknown
from pagergym.core.tasks import NAME
from pagergym.core.text import printable
from pagergym.envs.alerts.repo.folder import canonical, read_repo
from pagergym.envs.alerts.tools.files import ReplaceInFile, Workspace, WriteFile
from pagergym.envs.scenarios import digest
from pagergym.systems.monitoring import Recording, Series
from pagergym.systems.monitoring.recording import count_samples

MAX_MINUTES = 1440

Name = Annotated[str, Field(min_length=1, max_length=200)]


class Edit(Document):
    """One change to one file of the repo."""

    path: Name = Field(description="The file, such as rules/api.yml.")
    old: str = Field(
        "", description="Text that occurs once in it. Leave it out for the whole file."
    )
    new: str = Field("", description="What takes its place. A file left empty is deleted.")


Fix = Annotated[list[Edit], Field(min_length=1, max_length=20)]


class ScenarioTicket(Document):
    """One item of the agent's queue."""

    id: str = Field(pattern=r"^[\w.-]{1,40}$", description="Such as OPS-1.")
    text: str = Field(min_length=1, max_length=5000, description="What the agent reads.")
    priority: Literal["P1", "P2", "P3"] = Field("P2", description="They weigh 3, 2 and 1.")
    fix: list[Edit] = Field(
        [], max_length=20, description="A right answer. Without one, the ticket needs no change."
    )
    wrong_fixes: list[Fix] = Field(
        [], max_length=5, description="Tempting answers that must fail. Each is a list of edits."
    )
    alerts: list[Name] = Field(
        [], description="Alerts that a right answer may change, besides those that `fix` changes."
    )


class InputSeries(Document):
    """One series, as in the `input_series` of a promtool test."""

    series: str = Field(max_length=2000, description='Such as up{job="api"}.')
    values: str = Field(
        description="One sample a minute from minute 0, such as `1x9 0+5x20 _ stale`."
    )

    @model_validator(mode="after")
    def _readable(self) -> Self:
        Series.parse(self.series, self.values)
        if not 1 <= count_samples(self.values) <= MAX_MINUTES:
            raise ValueError(f"a series needs from 1 to {MAX_MINUTES} samples")
        return self


class Expected(Document):
    """Who must and must not be notified during a stretch of an incident."""

    start: int = Field(0, ge=0, alias="from", description="The first minute.")
    end: int | None = Field(None, ge=0, alias="to", description="The last. By default, the end.")
    paged: list[Name] = Field([], description="Receivers that are notified at some time in it.")
    not_paged: list[Name] = Field([], description="Receivers that are never notified in it.")
    alert: Name | None = Field(None, description="Count only the alert with this name.")

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not self.paged and not self.not_paged:
            raise ValueError("give `paged` or `not_paged`")
        return self


class Incident(Document):
    """Series to replay, and what must come of them."""

    name: Name = Field(description="For reports. The agent does not see it.")
    ticket: Name | None = Field(None, description="The id of the ticket that it tests, if any.")
    shown: bool = Field(False, description="The agent may query it, as its ticket's incident data.")
    series: list[InputSeries] = Field(min_length=1, max_length=500, description="What is scraped.")
    expect: list[Expected] = Field([], max_length=50, description="Who is notified, and when.")

    @property
    def minutes(self) -> int:
        return max(count_samples(one.values) for one in self.series)

    def recording(self, step: int) -> Recording:
        """Its series, with rules evaluated every `step` minutes."""
        series = [Series.parse(one.series, one.values) for one in self.series]
        return Recording(series, self.minutes, step)


class Scenario(Document):
    """An `alerts` scenario file."""

    format: Literal[2] = Field(description="The version of this file's format.")
    env: Literal["alerts"] = Field(description="The environment that plays it.")
    name: str = Field(description="The family's name in reports. The agent does not see it.")
    summary: str = Field("A team's own alert rules.", description="One line, for listings.")
    files: Name = Field(
        "repo",
        description="A folder beside this file: rules/*.yml, alertmanager.yml and any documents.",
    )
    evaluation_minutes: int = Field(1, ge=1, le=10, description="How often rules are evaluated.")
    max_steps: int = Field(60, ge=1, le=1000, description="The agent's budget of tool calls.")
    tickets: list[ScenarioTicket] = Field(min_length=1, max_length=30, description="The queue.")
    incidents: list[Incident] = Field(min_length=1, max_length=60, description="The checks.")

    @field_validator("name")
    @classmethod
    def _usable_in_an_id(cls, name: str) -> str:
        if not NAME.fullmatch(name := re.sub(r"\s+", "-", name.strip().lower())):
            raise ValueError("use at most 64 letters, digits, - and _")
        return name

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _require_unique("ticket", (ticket.id.upper() for ticket in self.tickets))
        _require_unique("incident", (incident.name for incident in self.incidents))
        _require_unique("shown incident for", (i.ticket or "" for i in self.incidents if i.shown))
        for incident in self.incidents:
            self._check(incident)
        for ticket in self.tickets:
            if ticket.fix and not any(i.expect and not i.shown for i in self.about(ticket)):
                raise ValueError(
                    f"no check sees {ticket.id}: give it an incident with `expect`, not shown"
                )
        if not any(ticket.fix and ticket.wrong_fixes for ticket in self.tickets):
            raise ValueError("at least one ticket needs a `fix` and `wrong_fixes`")
        return self

    def about(self, ticket: ScenarioTicket) -> list[Incident]:
        """The incidents that test a ticket."""
        return [incident for incident in self.incidents if incident.ticket == ticket.id]

    def _check(self, incident: Incident) -> None:
        where, ids = f"the incident {incident.name!r}", [ticket.id for ticket in self.tickets]
        if (incident.shown or incident.ticket) and incident.ticket not in ids:
            raise ValueError(f"{where}: {unknown('ticket', incident.ticket or '', ids)}")
        times = range(0, incident.minutes, self.evaluation_minutes)
        for one in incident.expect:
            end = times[-1] if one.end is None else one.end
            if end >= incident.minutes or not any(one.start <= time <= end for time in times):
                raise ValueError(
                    f"{where} runs from minute 0 to {incident.minutes - 1}. An expectation from "
                    f"{one.start} to {end} must lie within that, and hold an evaluation"
                )


@dataclass(frozen=True, kw_only=True, eq=False)
class ScenarioFamily(FileFamily):
    """A scenario with its repo. It holds one task."""

    scenario: Scenario
    files: Mapping[str, str]
    source: str

    def answer(self, wrong: Mapping[str, int] | None = None) -> dict[str, str]:
        """The repo with every fix made. For the ids in `wrong`, that wrong fix is made instead."""
        workspace, wrong = Workspace(self.files), wrong or {}
        for ticket in self.scenario.tickets:
            is_wrong = ticket.id in wrong
            for edit in ticket.wrong_fixes[wrong[ticket.id]] if is_wrong else ticket.fix:
                try:
                    _apply(workspace, edit)
                except ToolError as error:
                    what = "a wrong fix" if is_wrong else "the fix"
                    said = f"{self.source}: {what} of {ticket.id} cannot be made: {error}"
                    raise InputError(printable(said)) from None
        return workspace.files


def load(content: bytes, source: str) -> ScenarioFamily:
    """Read a scenario and its folder. `grading.scenario` then proves it, which needs a sandbox."""
    scenario = parse_document(content, source, Scenario)
    files = read_repo(Path(source), scenario.files)
    family = ScenarioFamily(
        name=scenario.name,
        summary=scenario.summary,
        tiers=("custom",),
        scenario=scenario,
        files=files,
        folders=(scenario.files,),
        digest=digest(files),
        source=source,
    )
    family.answer()
    for ticket in scenario.tickets:
        for number in range(len(ticket.wrong_fixes)):
            family.answer({ticket.id: number})
    return family


def _apply(workspace: Workspace, edit: Edit) -> None:
    path = canonical(edit.path)
    if edit.old:
        workspace.replace_in_file(ReplaceInFile(path=path, old=edit.old, new=edit.new, all=False))
    else:
        workspace.write_file(WriteFile(path=path, content=edit.new))


def _require_unique(kind: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"there is more than one {kind} {name!r}")
