"""Run agents on tasks, and score them."""

from __future__ import annotations

import secrets
import sys
import time
from collections import Counter
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from pagergym.adapters import extras
from pagergym.agents.factory import load_agent
from pagergym.cli import options
from pagergym.cli.models import ModelFlags, ProgramFlags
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


@options.grouped
def command(
    *,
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
    model_flags: ModelFlags,
    program: ProgramFlags,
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
    episode_flags: options.EpisodeFlags,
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
    has_program = program.agent_command is not None
    if ray is not None and model and not model_flags.base_url and not has_program:
        raise InputError("Ray's workers cannot use a local model. Serve it, and give --base-url.")
    if has_program and max_cost is not None and not program.proxy:
        raise InputError("--max-cost needs --proxy, to see what --agent-command spends.")
    agents = [*map(load_agent, agent or ()), *program.agents(model or [], model_flags)]
    if not agents:
        raise InputError(
            "Say who plays: --agent oracle, --model NAME --base-url URL or --agent-command CMD."
        )
    overrides = episode_flags.overrides()
    folder = out or Path("runs", f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}")
    venue: Venue | None = None
    room = _MODEL_JOBS if model or has_program else usable_cores()
    if server is None:
        tasks = select(selectors, tiers=tier, split=split, limit=limit)
    else:
        from pagergym.adapters.client import Client
        from pagergym.adapters.remote import RemoteVenue

        venue = remote = RemoteVenue(Client(server), panels=True)
        tasks = remote.select(selectors, tiers=tier, split=split, limit=limit)
        agents = [remote.agent_for(each) for each in agents]
    if dry_run:
        _show_forecast(forecast(tasks, agents, folder, repeats), as_json)
        return
    with ExitStack() as held:
        if ray is not None:
            extras.require("ray", "ray")
            from pagergym.adapters.ray import RayVenue

            held.enter_context(redirect_stdout(sys.stderr))  # Ray prints news of lost nodes
            cluster = RayVenue(
                ray, cpus=_MODEL_CPUS if model else 1, variables=[model_flags.key_variable]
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
