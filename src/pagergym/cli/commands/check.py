"""Prove a scenario file: the fault shows, the fix works and the wrong fixes fail."""

from __future__ import annotations

import os
import textwrap
from dataclasses import replace
from itertools import groupby
from typing import Annotated

import typer

from pagergym.cli import options
from pagergym.cli.output import progress, say
from pagergym.core.errors import InputError, unknown
from pagergym.core.threads import usable_cores
from pagergym.envs import registry
from pagergym.envs.scenarios import find_scenarios, load_scenario
from pagergym.runs.check import Outcome, build_layers, run_trials, trials_of, variants_of

_JOBS_A_CORE = 2  # a trial spends most of its time waiting for checks to settle


def command(
    path: Annotated[str, typer.Argument(metavar="FILE", help="A scenario, or a folder of them.")],
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="Only this variant.")] = None,
    index: Annotated[int, typer.Option(metavar="N", min=0, help="Another draw of the vars.")] = 0,
    jobs: options.Jobs = None,
) -> None:
    """Prove a scenario file: the healthy system passes, and in each variant the fault shows, the
    fix works and the wrong fixes fail.

    The exit status is 1 if any of that is untrue.
    """
    skipped: list[InputError] = []
    is_folder = os.path.isdir(path)
    files = find_scenarios(path, registry.environment, skipped.append) if is_folder else [path]
    if not files and not skipped:
        raise InputError(f"{path} holds no scenario file.")
    for error in skipped:
        say(f"FAIL  {error}")
    failed = len(skipped)
    for file in files:
        task = load_scenario(file, registry.environment)
        task = replace(task, id=replace(task.id, index=index or task.id.index))
        tasks = variants_of(task) or {"": task}
        if variant is not None:
            if (name := variant.strip().lower()) not in tasks:
                raise InputError(f"{file}: {unknown('variant', variant, filter(None, tasks))}")
            tasks = {name: tasks[name]}
        build_layers(task)
        trials = [trial for each in tasks.items() for trial in trials_of(*each)]
        with progress(f"Checking {file}", len(trials)) as advance:
            outcomes = run_trials(trials, jobs or _JOBS_A_CORE * usable_cores(), advance)
        _show(file, outcomes)
        failed += sum(bool(outcome.problems) for outcome in outcomes)
    say(
        f"The check failed in {failed} {'place' if failed == 1 else 'places'}."
        if failed
        else "The check passed."
    )
    if failed:
        raise typer.Exit(1)


def _show(file: str, outcomes: list[Outcome]) -> None:
    for variant, group in groupby(outcomes, lambda outcome: outcome.trial.variant):
        say(f"{file}, variant {variant}" if variant else file)
        for outcome in group:
            say(f"  {'FAIL' if outcome.problems else 'ok  '}  {outcome.trial.claim}")
            for line in outcome.problems or outcome.reasons[:1]:
                say(textwrap.indent(line, " " * 10))
    say()
