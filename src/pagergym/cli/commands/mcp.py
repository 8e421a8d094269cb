"""Page any agent that speaks MCP, and grade what it does."""

from __future__ import annotations

import asyncio
import math
import os
import signal
from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from pagergym.adapters import extras, listening
from pagergym.adapters.gate import Gate
from pagergym.adapters.mcp.pager import Pager
from pagergym.adapters.server.service import IDLE_SECONDS, MAX_EPISODES
from pagergym.adapters.wire import token_from_environment
from pagergym.cli import options
from pagergym.cli.commands import _serving as serving
from pagergym.cli.output import note
from pagergym.core.errors import InputError
from pagergym.core.grading import summary_line
from pagergym.runs.selection import select

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT)


def command(
    selectors: options.Selectors = None,
    tier: options.Tiers = None,
    split: options.Split = None,
    limit: options.Limit = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Keep a run here, and offer each task until it is scored."
        ),
    ] = None,
    agent: Annotated[
        str, typer.Option(metavar="NAME", help="The agent's name in the run.")
    ] = "mcp",
    http: Annotated[bool, typer.Option("--http", help="Serve streamable HTTP at /mcp.")] = False,
    host: serving.Host = "127.0.0.1",
    port: serving.Port = 8000,
    max_episodes: serving.MaxEpisodes = MAX_EPISODES,
    idle_timeout: serving.IdleTimeout = IDLE_SECONDS,
    allow_origin: serving.Origins = None,
    roles: options.Roles = None,
    max_steps: options.MaxSteps = None,
    option: options.EnvOptions = None,
    corpus: options.Corpus = None,
    skills: options.Skills = None,
) -> None:
    """Page any agent that speaks MCP, and grade what it does.

    Each session plays the next task. One that ends early is graded as it stands.
    """
    extras.require("mcp", "mcp")
    from pagergym.adapters.mcp import server

    if not 0 < idle_timeout < math.inf:
        raise InputError(f"The idle time-out must be above 0, not {idle_timeout}.")
    chosen = options.overrides(
        option, roles=roles, max_steps=max_steps, corpus=corpus, skills=skills
    )
    pager = Pager(
        select(selectors or (), tiers=tier, split=split, limit=limit),
        agent=agent,
        overrides=chosen,
        folder=out,
        on_episode=lambda record: note(f"{record.task}: {summary_line(record.grade)}"),
    )
    with closing(pager):
        if not pager.waiting:
            raise InputError(f"Every one of these tasks has been played in {out}.")
        if http:
            token = token_from_environment()
            app = server.create_app(pager, max_episodes=max_episodes, idle_seconds=idle_timeout)
            with listening.listen(host, port, token) as listener:
                note(f"Serving on {listening.url_of(listener)}/mcp")
                listening.serve(Gate(app, token, allow_origin or ()), listener)
        else:
            # Its reader of standard input cannot be interrupted, so a signal is answered here.
            def leave(*signalled: object) -> None:
                for name in _ENDING_SIGNALS:
                    signal.signal(name, signal.SIG_IGN)
                pager.close()
                os._exit(0)

            for name in _ENDING_SIGNALS:
                signal.signal(name, leave)
            asyncio.run(server.serve_stdio(pager))
            # Clients send this soon after they close our input, when a grade may be on its way.
            for name in _ENDING_SIGNALS:
                signal.signal(name, signal.SIG_IGN)
