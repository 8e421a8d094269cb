"""Run agents on tasks, and score them."""

from __future__ import annotations

import os
import secrets
import sys
import time
from collections import Counter
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from pagergym.adapters import extras
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.factory import AgentFactory, load_agent
from pagergym.agents.llm import ChatAgents
from pagergym.cli import options
from pagergym.cli.output import note, progress, say_json
from pagergym.cli.scoreboard import show_scores
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.threads import usable_cores
from pagergym.runs.ledger import Ledger
from pagergym.runs.records import EpisodeRecord
from pagergym.runs.runner import Run
from pagergym.runs.selection import select
from pagergym.runs.venue import Venue
from pagergym.web.report import write_report

# A model's episodes mostly wait for it, so more of them fit than there are cores.
_MODEL_JOBS = 8
_MODEL_CPUS = 0.25
_REASONS_SHOWN = 5


def command(
    selectors: Annotated[
        list[str],
        typer.Argument(metavar="SELECTOR", help="A task id, its prefix or a scenario file."),
    ],
    agent: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="oracle, noop, another policy or module:object. May be repeated."
        ),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A model at --base-url, or without it a model's folder. May be repeated.",
        ),
    ] = None,
    base_url: options.BaseUrl = None,
    api_key_env: options.ApiKeyEnv = Endpoint.api_key_env,
    tool_calls: options.ToolCalls = ChatAgents.tool_calls,
    temperature: Annotated[float | None, typer.Option(metavar="T", help="For sampling.")] = None,
    max_tokens: Annotated[
        int, typer.Option(metavar="N", help="The longest reply.")
    ] = ChatAgents.max_tokens,
    timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="The longest wait for a reply.")
    ] = Endpoint.timeout,
    retries: Annotated[
        int, typer.Option(metavar="N", help="Further tries of a request that fails.")
    ] = Endpoint.retries,
    tier: options.Tiers = None,
    split: options.Split = None,
    limit: options.Limit = None,
    repeats: Annotated[int, typer.Option(metavar="K", help="Episodes of each task.")] = 1,
    jobs: options.Jobs = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Play the episodes on this `pagergym serve`.")
    ] = None,
    ray: Annotated[
        str | None,
        typer.Option(metavar="ADDRESS", help="Play on a Ray cluster: auto, or HOST:PORT."),
    ] = None,
    roles: options.Roles = None,
    max_steps: options.MaxSteps = None,
    reward_mode: options.RewardMode = None,
    option: options.EnvOptions = None,
    corpus: options.Corpus = None,
    skills: options.Skills = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="The run's folder; a new one under runs/ by default."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run agents on tasks, and score them.

    The same command with the same --out resumes a run, and retries its unscored episodes.
    The exit status is 1 if no episode has a score.
    """
    if server is not None and ray is not None:
        raise InputError("Give --server or --ray, not both.")
    if ray is not None and model and not base_url:
        raise InputError("Ray's workers cannot use a local model. Serve it, and give --base-url.")
    agents: list[AgentFactory] = [load_agent(name) for name in agent or ()]
    for name in model or ():
        if not base_url:
            agents.append(_local_agents(name, tool_calls, temperature, max_tokens))
            continue
        endpoint = Endpoint(name, base_url, api_key_env, temperature, timeout, retries)
        agents.append(ChatAgents(name, endpoint, tool_calls, max_tokens))
    if not agents:
        raise InputError("Say who plays: --agent oracle, or --model NAME --base-url URL.")
    overrides = options.overrides(
        option,
        roles=roles,
        max_steps=max_steps,
        reward_mode=reward_mode,
        corpus=corpus,
        skills=skills,
    )
    folder = out or Path("runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
    venue: Venue | None = None
    room = _MODEL_JOBS if model else usable_cores()
    if server is None:
        tasks = select(selectors, tiers=tier, split=split, limit=limit)
    else:
        from pagergym.adapters.client import Client
        from pagergym.adapters.remote import RemoteVenue

        venue = remote = RemoteVenue(Client(server), panels=True)
        tasks = remote.select(selectors, tiers=tier, split=split, limit=limit)
        agents = [remote.seat(each) for each in agents]
    with ExitStack() as held:
        if ray is not None:
            extras.require("ray", "ray")
            from pagergym.adapters.ray import RayVenue

            held.enter_context(redirect_stdout(sys.stderr))  # Ray prints news of lost nodes
            cluster = RayVenue(ray, cpus=_MODEL_CPUS if model else 1, variables=[api_key_env])
            venue, room = held.enter_context(cluster), cluster.capacity()
        with Run(tasks, agents, folder, repeats=repeats, overrides=overrides, venue=venue) as run:
            _play(run, jobs or room)
    _report(run.ledger, as_json)


def _local_agents(
    name: str, tool_calls: str, temperature: float | None, max_tokens: int
) -> AgentFactory:
    """Only a folder runs here, so that a forgotten --base-url never starts a huge download."""
    if not os.path.isdir(os.path.expanduser(name)):
        raise InputError(
            "--model needs --base-url, such as http://127.0.0.1:8000/v1, or the folder of a model "
            f"or an adapter. There is no folder {name}."
        )
    from pagergym.train.local import LocalModel

    model = LocalModel(name, tool_calls=tool_calls, temperature=temperature, max_tokens=max_tokens)
    return model.agents()


def _play(run: Run, jobs: int) -> None:
    folder = run.ledger.folder
    done = run.total - len(run.pending)
    note(f"Resuming {folder}: {done} of {run.total} have a score." if done else f"Run: {folder}")
    troubles: Counter[str] = Counter()

    def count(record: EpisodeRecord) -> None:
        if record.grade.unscored or record.error:
            unscored = record.grade.unscored
            trouble = f"Unscored: {unscored}" if unscored else f"The agent failed: {record.error}"
            troubles[trouble] += 1
            if troubles[trouble] == 1 and len(troubles) <= _REASONS_SHOWN:
                note(f"{record.task}, {record.agent}. {trouble}")
        advance()

    try:
        with progress("eval", run.total, done) as advance:
            run.play(jobs, count)
    except KeyboardInterrupt:
        note(f"Stopped. To resume, run the same command with --out {folder}")
        raise


def _report(ledger: Ledger, as_json: bool) -> None:
    summary = ledger.summary()
    if as_json:
        say_json(
            {
                "out": str(ledger.folder),
                "episodes": [episode.model_dump(mode="json") for episode in ledger.episodes()],
                "summary": {name: score.model_dump(mode="json") for name, score in summary.items()},
            }
        )
    else:
        show_scores(summary)
    try:
        note(f"Report: {write_report(ledger.folder)}")
    except InfrastructureError as error:  # the scores stand without it
        note(str(error))
    if unscored := sum(score.unscored for score in summary.values()):
        note(f"{unscored} unscored. To retry, run the same command with --out {ledger.folder}")
    if all(score.reward is None for score in summary.values()):
        raise typer.Exit(1)
