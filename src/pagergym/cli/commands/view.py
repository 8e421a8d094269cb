"""Open the web console: runs, replays, comparisons, play and training curves."""

from __future__ import annotations

import os
import socket
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from pagergym.adapters import listening
from pagergym.agents.factory import load_agent
from pagergym.cli import options
from pagergym.cli.models import ModelFlags
from pagergym.cli.output import note, say
from pagergym.core.errors import InputError
from pagergym.runs.ledger import FILE_NAME
from pagergym.web.app import create_app

_HOST = "127.0.0.1"
_USUAL_PORT = 8642


@options.grouped
def command(
    *,
    folder: Annotated[
        Path | None,
        typer.Argument(metavar="DIR", help="A run, or a folder of runs. By default, runs/."),
    ] = None,
    port: Annotated[
        int | None,
        typer.Option(metavar="N", min=0, max=65535, help=f"By default {_USUAL_PORT}, or any free."),
    ] = None,
    open_browser: Annotated[
        bool, typer.Option("--open/--no-open", help="Open a browser, if there is a desktop.")
    ] = True,
    agent: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A module:object to offer under Live. May be repeated."),
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A model to offer under Live. May be repeated."),
    ] = None,
    scenario: Annotated[
        list[str] | None,
        typer.Option(metavar="PATH", help="A scenario file or folder to offer. May be repeated."),
    ] = None,
    model_flags: ModelFlags,
) -> None:
    """Open the web console: runs, replays, comparisons, play and training curves.

    It listens on 127.0.0.1 only, and prints its address. Ctrl-C stops it.
    """
    if folder and folder.name == FILE_NAME and os.path.isfile(folder):
        folder = folder.parent
    if folder and not os.path.isdir(folder):
        raise InputError(f"{folder} is not a folder. Name a run, or a folder that holds runs.")
    agents = [*map(load_agent, agent or ()), *map(model_flags.agents, model or ())]
    app = create_app(folder or Path("runs"), agents, scenario or ())
    with _listen(port) as listener, suppress(KeyboardInterrupt):
        address = listening.url_of(listener)
        say(address)
        note("The console is open. Ctrl-C stops it.")
        if open_browser and sys.stdout.isatty() and _has_desktop():
            webbrowser.open(address)
        listening.serve(app, listener)


def _listen(port: int | None) -> socket.socket:
    if port is None:
        with suppress(InputError):
            return listening.listen(_HOST, _USUAL_PORT, token=None)
    return listening.listen(_HOST, port or 0, token=None)


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this terminal."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY")))
