"""Serve episodes to OpenEnv clients, and to `eval --server`."""

from __future__ import annotations

from typing import Annotated, cast

import typer

from pagergym.adapters import listening
from pagergym.adapters.gate import Gate
from pagergym.adapters.server.app import create_app
from pagergym.adapters.server.service import IDLE_SECONDS, MAX_EPISODES, Policies, Service
from pagergym.adapters.wire import is_loopback, token_from_environment
from pagergym.cli import options
from pagergym.cli.commands import _serving as serving
from pagergym.cli.output import note


def command(
    selectors: options.Selectors = None,
    host: serving.Host = "127.0.0.1",
    port: serving.Port = 8000,
    max_episodes: serving.MaxEpisodes = MAX_EPISODES,
    idle_timeout: serving.IdleTimeout = IDLE_SECONDS,
    allow_origin: serving.Origins = None,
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
    option: options.EnvOptions = None,
    corpus: options.Corpus = None,
    skills: options.Skills = None,
) -> None:
    """Serve episodes to OpenEnv clients, and to `eval --server`.

    With selectors, it offers only their tasks.
    """
    token = token_from_environment()
    by_default = "train" if is_loopback(host) else "none"
    service = Service(
        selectors or (),
        max_episodes=max_episodes,
        idle_seconds=idle_timeout,
        policies=cast(Policies, (policies or by_default).lower()),
        reasons=reasons,
        options=options.overrides(option, corpus=corpus, skills=skills),
    )
    with listening.listen(host, port, token) as listener:
        note(f"Serving on {listening.url_of(listener)}")
        listening.serve(Gate(create_app(service), token, allow_origin or ()), listener)
