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

from pagergym.adapters import extras
from pagergym.adapters.mcp.task_queue import TaskQueue
from pagergym.cli import options
from pagergym.cli.commands._serving import ServerFlags
from pagergym.cli.output import note
from pagergym.core.errors import InputError
from pagergym.core.grading import summary_line
from pagergym.runs.selection import select

_ENDING_SIGNALS = (signal.SIGTERM, signal.SIGINT)


@options.grouped
def command(
    *,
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
    serving: ServerFlags,
    episode_flags: options.EpisodeFlags,
) -> None:
    """Page any agent that speaks MCP, and grade what it does.

    Each session plays the next task. One that ends early is graded as it stands.
    """
    extras.require("mcp", "mcp")
    from pagergym.adapters.mcp import server

    if not 0 < serving.idle_timeout < math.inf:
        raise InputError(f"The idle time-out must be above 0, not {serving.idle_timeout}.")
    task_queue = TaskQueue(
        select(selectors or (), tiers=tier, split=split, limit=limit),
        agent=agent,
        overrides=episode_flags.overrides(),
        folder=out,
        on_episode=lambda record: note(f"{record.task}: {summary_line(record.grade)}"),
    )
    with closing(task_queue):
        if not task_queue.waiting:
            raise InputError(f"Every one of these tasks has been played in {out}.")
        if http:
            app = server.create_app(
                task_queue, max_episodes=serving.max_episodes, idle_seconds=serving.idle_timeout
            )
            serving.serve(app, "/mcp")
        else:
            # Its reader of standard input cannot be interrupted, so a signal is answered here.
            def leave(*signalled: object) -> None:
                for name in _ENDING_SIGNALS:
                    signal.signal(name, signal.SIG_IGN)
                task_queue.close()
                os._exit(0)

            for name in _ENDING_SIGNALS:
                signal.signal(name, leave)
            asyncio.run(server.serve_stdio(task_queue))
            # Clients send this soon after they close our input, when a grade may be on its way.
            for name in _ENDING_SIGNALS:
                signal.signal(name, signal.SIG_IGN)
