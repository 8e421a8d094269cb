"""Call a tool of the episode that this program was started for."""

from __future__ import annotations

import json
import os
import sys
import urllib.request
from typing import Annotated
from urllib.parse import urlencode

import typer

from pagergym.cli.output import say
from pagergym.core.errors import EpisodeError, InputError


def command(
    tool: Annotated[str, typer.Argument(metavar="TOOL", help="Or read_page, or end_episode.")],
    arguments: Annotated[
        str, typer.Argument(metavar="JSON", help="An object, or - to read it from standard input.")
    ] = "{}",
) -> None:
    """Call a tool of the episode that this program was started for.

    It is for an agent under `pagergym eval --agent-command` that has only a shell.
    The exit status is 1 if the call failed.
    """
    address = os.environ.get("PAGERGYM_MCP_URL", "")
    if not address.startswith("http://"):
        raise InputError(
            "There is no episode here. `pagergym eval --agent-command` sets PAGERGYM_MCP_URL for "
            "the program that it runs."
        )
    body = sys.stdin.buffer.read() if arguments == "-" else os.fsencode(arguments)
    url = f"{address.removesuffix('/mcp')}/act?{urlencode({'tool': os.fsencode(tool[:200])})}"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with direct.open(url, body) as response:
            result = json.load(response)
    except (OSError, ValueError) as error:
        raise EpisodeError(f"The call did not reach the episode: {error}.") from None
    say(result["text"])
    raise typer.Exit(0 if result["ok"] else 1)
