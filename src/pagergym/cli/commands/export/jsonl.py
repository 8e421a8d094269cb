"""Print a run, one episode a line."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pagergym.cli.output import say_json
from pagergym.runs.ledger import Ledger


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")],
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent.")] = None,
) -> None:
    """Print a run, one episode a line."""
    ledger = Ledger(folder)
    for record in ledger.records(agent=agent and ledger.agent(agent)):
        say_json(record.model_dump(mode="json"), indent=None)
