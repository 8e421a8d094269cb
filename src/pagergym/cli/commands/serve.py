"""Serve episodes to OpenEnv clients, and to `eval --server`."""

from __future__ import annotations

from typing import Annotated, cast

import typer

from pagergym.adapters.server.app import create_app
from pagergym.adapters.server.service import Policies, Service
from pagergym.adapters.wire import is_loopback
from pagergym.cli import options
from pagergym.cli.commands._serving import ServerFlags


@options.grouped
def command(
    *,
    selectors: options.Selectors = None,
    serving: ServerFlags,
    policies: Annotated[
        str | None,
        typer.Option(
            metavar="WHERE",
            help="Where clients may have scripted policies played: none, train or all. By default "
            "train on loopback, and otherwise none. Outside train they get only the score.",
        ),
    ] = None,
    reasons: Annotated[
        bool,
        typer.Option(
            "--reasons",
            help="Tell `eval --server` why checks failed outside train too. Use it only if the "
            "agents cannot reach this server.",
        ),
    ] = False,
    env_flags: options.EnvFlags,
) -> None:
    """Serve episodes to OpenEnv clients, and to `eval --server`.

    With selectors, it offers only their tasks.
    """
    by_default = "train" if is_loopback(serving.host) else "none"
    service = Service(
        selectors or (),
        max_episodes=serving.max_episodes,
        idle_seconds=serving.idle_timeout,
        policies=cast(Policies, (policies or by_default).lower()),
        reasons=reasons,
        options=env_flags.overrides(),
    )
    serving.serve(create_app(service))
