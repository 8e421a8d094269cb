"""Read a ledger, even while a run writes to it."""

from __future__ import annotations

import json
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from pagergym.core.errors import InputError, require_known, unknown
from pagergym.core.rollout import Step
from pagergym.runs.ledger import storage
from pagergym.runs.records import EpisodeRecord, EpisodeSummary, LiveEpisode, RunInfo
from pagergym.runs.stats import AgentScore, summarize
from pagergym.runs.totals import Totals

_PAGE = 200
_FILTERS = {
    **{name: name for name in ("task", "agent", "env", "family", "tier", "split")},
    **{name: name for name in ("reserved", "solved", "violated")},
    "unscored": "(reward IS NULL)",
}


class TaskResult(NamedTuple):
    """The means of one agent's scored episodes of one task."""

    family: str
    reserved: bool
    reward: float
    solve_rate: float


class Ledger:
    """It holds nothing open, so threads may share it. A folder with no run raises `InputError`."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        path = Path(folder)
        self.folder = path.parent if path.name == storage.FILE_NAME else path
        self.info()

    def info(self) -> RunInfo:
        """What holds for all of the run's episodes."""
        return RunInfo.model_validate_json(self._rows("SELECT info FROM run")[0][0])

    def agent(self, name: str | None = None) -> str:
        """The name of an agent of this run, checked. Without one, the run must have only one."""
        agents = list(self.info().agents)
        if name is None and len(agents) != 1:
            raise InputError(f"Name one of the agents in {self.folder}: {', '.join(agents)}.")
        if name is not None and name not in agents:
            raise InputError(f"{self.folder}: {unknown('agent', name, agents)}")
        return name or agents[0]

    def is_running(self) -> bool:
        """Whether a run is writing to it."""
        return storage.is_locked(self.folder)

    def totals(self) -> list[Totals]:
        """The running sums of each agent, family, tier and split."""
        with storage.reading(self.folder) as database:
            rows = database.execute("SELECT totals FROM totals ORDER BY rowid").fetchall()
            return [storage.read_totals(database, totals) for (totals,) in rows]

    def packages(self, agent: str) -> dict[str, set[str]]:
        """The versions of each package in the sandbox images that this agent's episodes used."""
        versions: dict[str, set[str]] = {}
        used = "SELECT image FROM episodes WHERE agent = ? AND reward IS NOT NULL"
        for (listed,) in self._rows(f"SELECT packages FROM images WHERE digest IN ({used})", agent):
            for name, version in json.loads(listed).items():
                versions.setdefault(name, set()).add(version)
        return versions

    def summary(self) -> dict[str, AgentScore]:
        """Each agent's score, in a time that does not grow with the number of episodes."""
        scores = summarize(self.totals())
        return {agent: scores[agent] for agent in self.info().agents if agent in scores}

    def page(
        self,
        *,
        after: int | None = None,
        limit: int = _PAGE,
        newest_first: bool = False,
        **where: Any,
    ) -> list[tuple[int, EpisodeSummary]]:
        """Episodes with their numbers. Pass the last number as `after` to go on, or to follow.

        `where` takes task, agent, env, family, tier, split, reserved, solved, violated, unscored.
        """
        for name in where:
            require_known("filter", name, _FILTERS)
        conditions = {f"{_FILTERS[name]} = ?": value for name, value in where.items()}
        conditions["number < ?" if newest_first else "number > ?"] = after
        given = {test: value for test, value in conditions.items() if value is not None}
        rows = self._rows(
            f"SELECT number, summary FROM episodes WHERE {' AND '.join(given) or 'TRUE'} "
            f"ORDER BY number {'DESC' if newest_first else 'ASC'} LIMIT ?",
            *given.values(),
            limit,
        )
        return [(number, EpisodeSummary.model_validate_json(summary)) for number, summary in rows]

    def episodes(self, **where: Any) -> Iterator[EpisodeSummary]:
        """Every episode that matches, without its transcript, in the order of finishing."""
        after = 0
        while page := self.page(after=after, **where):
            yield from (episode for _, episode in page)
            after = page[-1][0]

    def records(self, **where: Any) -> Iterator[EpisodeRecord]:
        """As `episodes`, with transcripts."""
        for episode in self.episodes(**where):
            if record := self.record(episode.id):  # a retry may just have replaced it
                yield record

    def record(self, episode_id: str) -> EpisodeRecord | None:
        """One finished episode with its transcript, or None if there is no such id."""
        rows = self._rows(
            "SELECT summary, content, packages FROM episodes JOIN transcripts USING (number) "
            "LEFT JOIN images ON image = digest WHERE id = ?",
            episode_id,
        )
        if not rows:
            return None
        summary, content, packages = rows[0]
        try:
            fields = json.loads(summary) | json.loads(zlib.decompress(content))
            return EpisodeRecord(**fields, packages=json.loads(packages or "{}"))
        except (zlib.error, ValueError) as error:
            raise InputError(f"{self.folder}: episode {episode_id} is damaged: {error}") from error

    def live(self) -> list[LiveEpisode]:
        """The episodes that are being played, as of half a second ago at most."""
        episodes: dict[str, LiveEpisode] = {}
        query = "SELECT id, task, agent, step FROM live ORDER BY rowid"
        for episode_id, task, agent, step in self._rows(query) if self.is_running() else ():
            if episode_id not in episodes:
                episodes[episode_id] = LiveEpisode(id=episode_id, task=task, agent=agent, steps=[])
            episodes[episode_id].steps.append(Step.model_validate_json(step))
        return list(episodes.values())

    def task_results(self, agent: str) -> dict[str, TaskResult]:
        """The agent's result on each task that has a score."""
        rows = self._rows(
            "SELECT task, env || '/' || family, reserved, avg(reward), avg(solved) FROM episodes "
            "WHERE agent = ? AND reward IS NOT NULL GROUP BY task",
            agent,
        )
        return {task: TaskResult(family, bool(flag), *means) for task, family, flag, *means in rows}

    def _rows(self, query: str, *parameters: object) -> list[Any]:
        with storage.reading(self.folder) as database:
            return database.execute(query, parameters).fetchall()
