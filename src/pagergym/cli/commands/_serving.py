"""The flags of the commands that listen on a port."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated

import typer
from starlette.types import ASGIApp

from pagergym.adapters import listening
from pagergym.adapters.gate import Gate
from pagergym.adapters.server.service import IDLE_SECONDS, MAX_EPISODES
from pagergym.adapters.wire import token_from_environment
from pagergym.cli.output import note


@dataclass
class ServerFlags:
    """Where a server listens, who may call it, and its limits."""

    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="Any other than loopback needs PAGERGYM_TOKEN.")
    ] = "127.0.0.1"
    port: Annotated[
        int, typer.Option(metavar="P", min=0, max=65535, help="0 takes a free one.")
    ] = 8000
    max_episodes: Annotated[
        int, typer.Option(metavar="N", min=1, help="More at a time than this are refused.")
    ] = MAX_EPISODES
    idle_timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", help="Close an episode that takes no step for so long."),
    ] = IDLE_SECONDS
    allow_origin: Annotated[
        list[str] | None, typer.Option(metavar="URL", help="Let this site's pages call the server.")
    ] = None

    def serve(self, app: ASGIApp, path: str = "") -> None:
        """Print the address, and serve `app` behind a `Gate` until a signal says to stop."""
        token = token_from_environment()
        with listening.listen(self.host, self.port, token) as listener:
            note(f"Serving on {listening.url_of(listener)}{path}")
            listening.serve(Gate(app, token, self.allow_origin or ()), listener)
