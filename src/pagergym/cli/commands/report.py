"""Print a run's scores, and write its report."""

from __future__ import annotations

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from pagergym.cli import options
from pagergym.cli.output import note
from pagergym.cli.scoreboard import show_run
from pagergym.runs.ledger import Ledger
from pagergym.runs.rescore import rescored
from pagergym.web.report import FILE_NAME, write_report


def command(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A run's folder.")],
    weights: Annotated[
        str | None,
        typer.Option(metavar="PART=W,...", help="Score the run again with these weights."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=f"By default DIR/{FILE_NAME}.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print a run's scores, and write its report.

    With --weights the report is DIR/report-weighted.html, and the run itself stays as it is.
    """
    ledger = Ledger(folder)
    home = ledger.folder
    with tempfile.TemporaryDirectory(prefix="pagergym-report-") as scratch:
        if weights is not None:
            ledger = rescored(ledger, weights, Path(scratch, home.resolve().name))
            out = out or home / "report-weighted.html"
        show_run(ledger, as_json=as_json, folder=home)
        note(f"Report: {write_report(ledger.folder, out)}")
