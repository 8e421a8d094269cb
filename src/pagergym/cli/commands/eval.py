"""Run agents on tasks, and score them."""

from __future__ import annotations

import os
import secrets
import sys
import time
from collections import Counter
from contextlib import ExitStack, redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from pagergym.adapters import extras
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.factory import AgentFactory, load_agent
from pagergym.agents.llm import ChatAgents
from pagergym.cli import models, options
from pagergym.cli.output import note, progress, say, say_json
from pagergym.cli.scoreboard import dollars, show_run
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.threads import usable_cores
from pagergym.runs.forecast import Forecast, forecast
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
    context: typer.Context,
    selectors: Annotated[
        list[str],
        typer.Argument(metavar="SELECTOR", help="A task id, its prefix, a scenario file or quick."),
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
    api: models.Api = "chat",
    base_url: models.BaseUrl = None,
    api_key_env: models.ApiKeyEnv = None,
    tool_calls: models.ToolCalls = ChatAgents.tool_calls,
    temperature: models.Temperature = None,
    max_tokens: models.MaxTokens = ChatAgents.max_tokens,
    reasoning_effort: models.ReasoningEffort = None,
    extra_body: models.ExtraBody = None,
    system_prompt: models.SystemPrompt = None,
    price: models.Prices = None,
    timeout: models.Timeout = Endpoint.timeout,
    retries: models.Retries = Endpoint.retries,
    agent_command: Annotated[
        str | None, typer.Option(metavar="CMD", help="An outside program, run for each episode.")
    ] = None,
    agent_name: Annotated[
        str | None, typer.Option(metavar="NAME", help="That program's name in the run.")
    ] = None,
    agent_timeout: Annotated[
        float, typer.Option(metavar="SECONDS", help="That program's time for an episode.")
    ] = 1800.0,
    proxy: Annotated[
        bool, typer.Option("--proxy", help="Count that program's calls to --model at --base-url.")
    ] = False,
    max_cost: Annotated[
        float | None, typer.Option(metavar="DOLLARS", help="Stop when the run has cost this much.")
    ] = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Count the episodes and guess their cost. Play none.")
    ] = False,
    tier: options.Tiers = None,
    split: options.Split = None,
    limit: options.Limit = None,
    repeats: Annotated[int, typer.Option(metavar="K", help="Episodes of each task.")] = 1,
    jobs: options.Jobs = None,
    server: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Play on this `pagergym serve`. May be repeated."),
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
    The exit status is 1 if most of an agent's episodes are unscored, or --max-cost stops the run.
    """
    if server is not None and ray is not None:
        raise InputError("Give --server or --ray, not both.")
    chosen = models.ModelOptions.among(context.params)
    if ray is not None and model and not chosen.base_url and agent_command is None:
        raise InputError("Ray's workers cannot use a local model. Serve it, and give --base-url.")
    agents: list[AgentFactory] = [load_agent(name) for name in agent or ()]
    if agent_command is not None:
        if max_cost is not None and not proxy:
            raise InputError("--max-cost needs --proxy, to see what --agent-command spends.")
        agents += _command_agents(agent_command, agent_name, agent_timeout, proxy, model, chosen)
    elif proxy or agent_name:
        raise InputError("--proxy and --agent-name go with --agent-command.")
    else:
        agents += [_model_agents(name, chosen) for name in model or ()]
    if not agents:
        raise InputError(
            "Say who plays: --agent oracle, --model NAME --base-url URL or --agent-command CMD."
        )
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
    room = _MODEL_JOBS if model or agent_command else usable_cores()
    if server is None:
        tasks = select(selectors, tiers=tier, split=split, limit=limit)
    else:
        from pagergym.adapters.client import Client
        from pagergym.adapters.remote import RemoteVenue

        venue = remote = RemoteVenue(Client(server), panels=True)
        tasks = remote.select(selectors, tiers=tier, split=split, limit=limit)
        agents = [remote.seat(each) for each in agents]
    if dry_run:
        _show_forecast(forecast(tasks, agents, folder, repeats), as_json)
        return
    with ExitStack() as held:
        if ray is not None:
            extras.require("ray", "ray")
            from pagergym.adapters.ray import RayVenue

            held.enter_context(redirect_stdout(sys.stderr))  # Ray prints news of lost nodes
            cluster = RayVenue(
                ray, cpus=_MODEL_CPUS if model else 1, variables=[chosen.key_variable]
            )
            venue, room = held.enter_context(cluster), cluster.capacity()
        with Run(
            tasks,
            agents,
            folder,
            repeats=repeats,
            overrides=overrides,
            venue=venue,
            max_cost=max_cost,
        ) as run:
            _play(run, jobs or room)
    _report(run, as_json)


def _command_agents(
    command: str,
    name: str | None,
    timeout: float,
    proxy: bool,
    model: list[str] | None,
    chosen: models.ModelOptions,
) -> list[AgentFactory]:
    """The program with each of the models, or alone."""
    extras.require("mcp", "mcp")
    from pagergym.adapters.command import CommandAgents

    if proxy and not model:
        raise InputError("--proxy needs --model and --base-url.")
    if chosen.reasoning_effort or chosen.extra_body or chosen.temperature is not None:
        raise InputError(
            "An outside program makes its own requests. Set the temperature, the reasoning effort "
            "and extra fields in its own options."
        )
    if chosen.price and not proxy:
        raise InputError("--price needs --proxy, to count the tokens of --agent-command.")
    return [
        CommandAgents(
            command,
            name=name or "",
            model=each,
            proxy=chosen.endpoint(each) if proxy else None,
            timeout=timeout,
            system_prompt=chosen.prompt(),
        )
        for each in model or [""]
    ]


def _model_agents(name: str, chosen: models.ModelOptions) -> AgentFactory:
    """Only a folder runs here, so that a forgotten --base-url never starts a huge download."""
    if chosen.base_url:
        return chosen.agents(name)
    if not os.path.isdir(os.path.expanduser(name)):
        raise InputError(
            "--model needs --base-url, such as http://127.0.0.1:8000/v1, or the folder of a model "
            f"or an adapter. There is no folder {name}."
        )
    from pagergym.train.local import LocalModel

    if chosen.reasoning_effort or chosen.extra_body or chosen.price:
        raise InputError("--reasoning-effort, --extra-body and --price need --base-url.")
    model = LocalModel(
        name,
        tool_calls=chosen.tool_calls,
        temperature=chosen.temperature,
        max_tokens=chosen.max_tokens,
    )
    return replace(model.agents(), system_prompt=chosen.prompt())


def _show_forecast(found: dict[str, Forecast], as_json: bool) -> None:
    if as_json:
        say_json({name: each.model_dump(mode="json") for name, each in found.items()})
        return
    for name, each in found.items():
        span = " to ".join(dict.fromkeys(map(dollars, (each.cost_low, each.cost_high))))
        cost = f"roughly {span}, by {each.basis}" if each.basis else "with no known price"
        say(f"{name}: {each.episodes} episodes to play, {cost}.")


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


def _report(run: Run, as_json: bool) -> None:
    ledger = run.ledger
    summary = ledger.summary()
    show_run(ledger, as_json=as_json)
    try:
        note(f"Report: {write_report(ledger.folder)}")
    except InfrastructureError as error:  # the scores stand without it
        note(str(error))
    if unscored := sum(score.unscored for score in summary.values()):
        note(f"{unscored} unscored. To retry, run the same command with --out {ledger.folder}")
    if run.capped:
        note(f"Stopped: {run.capped}. To resume, run it again with --out {ledger.folder}")
    if run.capped or any(score.unscored > score.episodes / 2 for score in summary.values()):
        raise typer.Exit(1)
