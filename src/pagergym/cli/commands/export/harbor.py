"""Write tasks as Harbor task folders."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pagergym.adapters.harbor import export
from pagergym.cli import options
from pagergym.cli.output import say
from pagergym.envs import registry
from pagergym.runs.selection import select


def command(
    selectors: Annotated[
        list[str], typer.Argument(metavar="SELECTOR", help="A task id or its prefix.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="It gets a folder for each task.")],
    tier: options.Tiers = None,
    split: options.Split = None,
    limit: options.Limit = None,
    privileged: Annotated[
        bool,
        typer.Option(
            "--privileged",
            help="Ask for the privileges that the grader needs under Docker.",
        ),
    ] = False,
) -> None:
    """Write tasks as Harbor task folders, and print their paths.

    Nothing is written if any of the tasks is refused.
    """
    names = select(selectors, tiers=tier, split=split, limit=limit)
    tasks = [registry.resolve(name) for name in names]
    for task in tasks:
        export.check(task, out)
    for task in tasks:
        say(str(export.export(task, out, privileged=privileged)))
