"""Episodes with one played role, for frameworks that have one agent and an event loop."""

from __future__ import annotations

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any

from pagergym.adapters.client import Client, RemoteEpisode
from pagergym.agents import chat
from pagergym.core.episode import Episode
from pagergym.core.errors import EpisodeError, InputError
from pagergym.core.messages import Grade, Observation
from pagergym.core.threads import in_thread
from pagergym.envs import registry

AnyEpisode = Episode | RemoteEpisode

_client = cache(Client)  # one for each address, so that it knows the servers' loads


def make_solo(task: str, server: str | None, overrides: Mapping[str, Any]) -> AnyEpisode:
    """An episode in this process, or on the `pagergym serve` at the URL `server`."""
    make = _client(server).make if server else registry.make
    episode: AnyEpisode = make(task, **overrides)
    if len(episode.roles) > 1:
        episode.close()
        raise InputError(f"One role can be played here, not {' and '.join(episode.roles)}.")
    return episode


@asynccontextmanager
async def playing(
    task: str, server: str | None, overrides: Mapping[str, Any]
) -> AsyncIterator[AnyEpisode]:
    """An episode that is made and closed without blocking the event loop."""
    episode = await in_thread(lambda: make_solo(task, server, overrides))
    try:
        yield episode
    finally:
        await in_thread(episode.close)


async def settle(episode: AnyEpisode) -> Grade:
    """The grade. An agent that stopped early, or met a limit, is graded on what it had done."""
    if not episode.done:
        with suppress(EpisodeError):  # a step in another thread has just ended it
            await in_thread(episode.finish)
    return episode.grade or Grade(reward=None, unscored="the episode was cut off as it started")


def briefing_text(first: Observation, *, with_tools: bool) -> str:
    """The system prompt and the first observation in one piece."""
    return "\n\n".join(
        said["content"] for said in chat.chat_messages(first, (), native=not with_tools)
    )
