"""Play episodes on a `pagergym serve`, from any system.

with Client("http://127.0.0.1:8000").make("desk/it-only/easy/train/0") as episode:
    observation = episode.reset()
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing
from typing import Any

from pagergym.adapters.client.connection import Connection
from pagergym.adapters.client.episode import RemoteEpisode
from pagergym.adapters.client.servers import Servers
from pagergym.adapters.wire import ServerLost, token_from_environment
from pagergym.core.tasks import TaskId
from pagergym.runs.records import EpisodeRecord, TaskInfo

__all__ = ["TRIES", "Client", "RemoteEpisode"]

TRIES = 4
"""How often a request, or a run's episode, is tried when its server is lost."""


class Client:
    """It holds nothing open, so threads may share it.

    `url` may be several, as a list or with commas: episodes are spread over those that answer.
    `token` is PAGERGYM_TOKEN by default. `patience` is how many seconds to wait on a full server.
    """

    def __init__(
        self, url: str | Sequence[str], *, token: str | None = None, patience: float = 1800.0
    ) -> None:
        self._servers = Servers(url, token or token_from_environment(), patience)

    def make(self, task: str | TaskId | None = None, **choices: Any) -> RemoteEpisode:
        """As `pagergym.make`. In place of a task, it takes whatever the server's `reset` does."""
        request = {"task": task and str(task), **_plain(choices)}
        return RemoteEpisode(*self._begin("open", request))

    def prefetch(self, ids: str | Iterable[str], copies: int = 1) -> None:
        """As `pagergym.prefetch`, on the server that is likely to play each task."""
        for task in [ids] if isinstance(ids, str) else map(str, ids):
            with closing(self._servers.connect(task, wait=False)) as connection:
                connection.ask("prefetch", {"tasks": [task], "copies": copies})

    def tasks(
        self,
        selectors: str | Iterable[str] = (),
        *,
        tiers: str | Sequence[str] | None = None,
        split: str | None = None,
        limit: int | None = None,
    ) -> list[TaskInfo]:
        """What `pagergym tasks` lists on the server."""
        given = [selectors] if isinstance(selectors, str) else list(selectors)
        listed = [tiers] if isinstance(tiers, str) else tiers
        found = self._ask("select", selectors=given, tiers=listed, split=split, limit=limit)
        return [TaskInfo.model_validate(info) for info in found["tasks"]]

    def describe(self, task: str) -> TaskInfo:
        """The task's family, tier, split and version on the server."""
        return TaskInfo.model_validate(self._ask("describe", task=task)["info"])

    def packages(self, task: str) -> dict[str, str]:
        """The versions in the server's image, if the task uses it."""
        return dict(self._ask("describe", task=task)["packages"])

    def script(self, task: str, policy: str, **overrides: Any) -> EpisodeRecord:
        """Have the server play a scripted policy. Only on `train` does the record have steps."""
        played = self._ask("script", task=task, policy=policy, overrides=_plain(overrides))
        return EpisodeRecord.model_validate(played)

    def _ask(self, kind: str, **data: Any) -> dict[str, Any]:
        connection, reply = self._begin(kind, data)
        connection.close()
        return reply

    def _begin(self, kind: str, data: dict[str, Any]) -> tuple[Connection, dict[str, Any]]:
        """A connection, and its first reply. No agent has acted yet, so it is safe to repeat."""
        tries = TRIES
        while True:
            connection = self._servers.connect(data.get("task"))
            try:
                return connection, connection.ask(kind, data)
            except BaseException as error:
                connection.close()
                tries -= 1
                if not (tries and isinstance(error, ServerLost)):
                    raise


def _plain(choices: Mapping[str, Any]) -> dict[str, Any]:
    return {
        name: os.fspath(value) if isinstance(value, os.PathLike) else value
        for name, value in choices.items()
        if value is not None
    }
