"""Options that the commands which listen on a port share."""

from __future__ import annotations

from typing import Annotated

import typer

Host = Annotated[
    str,
    typer.Option(metavar="ADDRESS", help="Any other than loopback needs PAGERGYM_TOKEN."),
]
Port = Annotated[int, typer.Option(metavar="P", min=0, max=65535, help="0 takes a free one.")]
Origins = Annotated[
    list[str] | None,
    typer.Option("--allow-origin", metavar="URL", help="Let this site's pages call the server."),
]
MaxEpisodes = Annotated[
    int, typer.Option(metavar="N", min=1, help="More at a time than this are refused.")
]
IdleTimeout = Annotated[
    float, typer.Option(metavar="SECONDS", help="Close an episode that takes no step for so long.")
]
