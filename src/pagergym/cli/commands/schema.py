"""Print the JSON Schema of scenario files, for an editor."""

from __future__ import annotations

from typing import Annotated

import typer

from pagergym.cli.output import say_json
from pagergym.cli.starters import schema_of


def command(
    env: Annotated[str, typer.Argument(metavar="ENV", help="incident or alerts.")] = "incident",
) -> None:
    """Print the JSON Schema of an environment's scenario files, in format 2."""
    say_json(schema_of(env))
