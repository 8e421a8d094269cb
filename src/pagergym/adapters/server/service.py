"""What all of a server's connections share: its tasks, its limits and what it keeps to itself."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import NoneType
from typing import Any, Literal, get_args, get_origin

from pagergym.adapters.server.catalog import Catalog
from pagergym.adapters.wire import AtCapacity
from pagergym.core.environment import Family, Task
from pagergym.core.errors import InputError, require_known, unknown
from pagergym.envs import registry

MAX_EPISODES = 128
IDLE_SECONDS = 3600.0

Policies = Literal["none", "train", "all"]

_OVERRIDES = ("roles", "reward_mode", "max_steps", "weights")


class Service:
    """`policies` says on which tasks clients may have a scripted policy played for them.

    `options` are environments' own, and apply to every episode of those that have them.
    With `reasons`, a client that asks for panels gets the whole grade, on every split.
    """

    def __init__(
        self,
        selectors: Sequence[str] = (),
        *,
        max_episodes: int = MAX_EPISODES,
        idle_seconds: float = IDLE_SECONDS,
        policies: Policies = "none",
        options: Mapping[str, Any] | None = None,
        reasons: bool = False,
    ) -> None:
        require_known("choice of policies", policies, get_args(Policies))
        if not idle_seconds > 0:
            raise InputError(f"The idle time-out must be above 0, not {idle_seconds}.")
        self.catalog = Catalog(selectors)
        self.max_episodes = max_episodes
        self.idle_seconds = idle_seconds
        self.policies = policies
        self.reasons = reasons
        self.playing = 0
        self._options = dict(options or {})
        self._lock = threading.Lock()
        for name in self._options:
            known = {each for env in self.catalog.environments() for each in _fields(env)}
            if name not in (*known, "weights"):
                raise InputError(unknown("option", name, known))

    @contextmanager
    def slot(self) -> Iterator[None]:
        """Hold a place for one episode, or raise `AtCapacity`."""
        with self._lock:
            if self.playing >= self.max_episodes:
                raise AtCapacity(
                    f"The server is at its limit of {self.max_episodes} episodes at a time. "
                    "Try again when one has ended, or raise --max-episodes."
                )
            self.playing += 1
        try:
            yield
        finally:
            with self._lock:
                self.playing -= 1

    def overrides(self, task: Task[Family], asked: Mapping[str, Any]) -> dict[str, Any]:
        """Arguments for `make`. A path or a URL from a client would be opened with our rights."""
        fields = _fields(task.id.env)
        for name in asked:
            if name in _OVERRIDES and name not in self._options:
                continue
            if name not in (*fields, *_OVERRIDES):
                raise InputError(unknown("option", name, [*_OVERRIDES, *fields]))
            if name in self._options or not _is_plain(fields[name].annotation):
                raise InputError(
                    f"A client cannot set {name}. Start the server with --option {name}=VALUE."
                )
        if not isinstance(asked.get("roles") or [], str | list):
            raise InputError("roles must be a list of names.")
        own = {name: value for name, value in self._options.items() if name in (*fields, "weights")}
        return {**own, **asked}

    def shows_answers(self, task: Task[Family]) -> bool:
        """Whether a client may see the task's panels and a scripted policy's steps."""
        return self.policies != "none" and task.id.split == "train"

    def allow_policies(self, task: Task[Family]) -> None:
        """Raise `InputError` unless clients may have a scripted policy played on this task."""
        if not (self.policies == "all" or self.shows_answers(task)):
            needed = "train" if task.id.split == "train" else "all"
            raise InputError(
                f"This server plays no scripted policy on {task.id.split} tasks. "
                f"Start it with --policies {needed}."
            )


def _fields(env: str) -> dict[str, Any]:
    return registry.environment(env).options.model_fields


def _is_plain(annotation: object) -> bool:
    """Whether the type holds only numbers, switches and fixed choices."""
    if get_origin(annotation) is Literal:
        return True
    if parts := get_args(annotation):
        return all(_is_plain(part) for part in parts if part is not Ellipsis)
    return annotation in (bool, int, float, NoneType)
