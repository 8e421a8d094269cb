"""Write a run's episodes as trajectories in Harbor's format, ATIF."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

import typer

from pagergym.adapters.atif import trajectories
from pagergym.cli.output import note, say_json
from pagergym.core.errors import InputError
from pagergym.runs.ledger import Ledger


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder of a run.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write a file for each here, and not a line each."),
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent.")] = None,
) -> None:
    """Write a run's episodes as trajectories in Harbor's format, ATIF."""
    ledger = Ledger(folder)
    count = 0
    for record in ledger.records(agent=agent and ledger.agent(agent)):
        for trajectory in trajectories(record):
            count += 1
            if out is None:
                say_json(trajectory, indent=None)
                continue
            try:
                out.mkdir(parents=True, exist_ok=True)
                name = quote(trajectory["trajectory_id"], safe="")
                (out / f"{name}.json").write_text(json.dumps(trajectory, indent=2) + "\n")
            except OSError as error:
                raise InputError(f"Cannot write to {out}: {error.strerror}.") from None
    note(f"Trajectories: {count}.")
