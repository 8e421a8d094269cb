"""Compare two runs or two agents, task by task."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

import typer

from pagergym.cli import options
from pagergym.cli.output import note, say, say_json, say_table
from pagergym.cli.scoreboard import estimate
from pagergym.core.errors import InputError
from pagergym.runs.compare import Difference, compare
from pagergym.runs.ledger import Ledger

_PACKAGES_SHOWN = 5


def command(
    first: Annotated[Path, typer.Argument(metavar="DIR", help="The run to compare with.")],
    second: Annotated[
        Path | None, typer.Argument(metavar="OTHER", help="The other run, if it is not the same.")
    ] = None,
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="Once for both sides, or once for each."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Compare two runs or two agents, task by task."""
    before, after = Ledger(first), Ledger(second or first)
    names = agent or ([] if second else list(before.info().agents))
    if len(names) > 2 or (second is None and len(names) != 2):
        raise InputError("Give two runs, or one run and two agents: --agent A --agent B.")
    result = compare(before, after, *(names * 2)[:2])
    if result.packages:
        changes = [f"{name} {old} -> {new}" for name, (old, new) in result.packages.items()]
        note(
            f"Warning: the sandbox images differ in {len(changes)} packages, which may explain a "
            f"difference: {'; '.join(changes[:_PACKAGES_SHOWN])}"
        )
    if as_json:
        say_json(result.model_dump(mode="json"))
        return
    parts: dict[str, Difference | None] = {
        **result.by_family,
        "all reserved": result.reserved,
        "all": result,
    }
    say(f"{result.second} in {after.folder}, less {result.first} in {before.folder}")
    header = ["", "tasks", "reward [95%]", "solved [95%]", "better", "worse"]
    say_table(header, [[name, *_cells(part)] for name, part in parts.items() if part])
    if result.unpaired:
        say(f"Left out, since only one side has a score: {result.unpaired}")


def _cells(part: Difference) -> list[str]:
    differences = [estimate(part.reward, "+.2f"), estimate(part.solve_rate, "+.0%")]
    return [str(part.tasks), *differences, str(part.better), str(part.worse)]
