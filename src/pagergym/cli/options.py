"""Options that several commands share."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from pagergym.core.errors import InputError

Selectors = Annotated[
    list[str] | None,
    typer.Argument(
        metavar="SELECTOR", help="A task id, its prefix, a scenario file or folder, or quick."
    ),
]
Tiers = Annotated[
    list[str] | None,
    typer.Option("--tier", metavar="TIER", help="Only this tier. May be repeated."),
]
Split = Annotated[
    str | None,
    typer.Option("--split", metavar="SPLIT", help="train, public (the default) or heldout."),
]
Limit = Annotated[int | None, typer.Option("--limit", metavar="N", help="At most N tasks in all.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Jobs = Annotated[
    int | None,
    typer.Option("--jobs", "-j", metavar="N", min=1, max=1024, help="Episodes at a time."),
]
Roles = Annotated[
    str | None,
    typer.Option("--roles", metavar="A,B", help="The roles to play. Scripts fill the others."),
]
MaxSteps = Annotated[
    int | None, typer.Option("--max-steps", metavar="N", help="Replace the task's step budget.")
]
RewardMode = Annotated[
    str | None,
    typer.Option("--reward-mode", metavar="MODE", help="outcome (the default) or shaped."),
]
EnvOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--option", metavar="KEY=VALUE", help="One of the environment's options. May be repeated."
    ),
]
Corpus = Annotated[
    Path | None, typer.Option("--corpus", metavar="DIR", help="Short for --option corpus=DIR.")
]
Skills = Annotated[
    Path | None, typer.Option("--skills", metavar="DIR", help="Short for --option skills=DIR.")
]


def overrides(options: list[str] | None = None, **flags: object) -> dict[str, Any]:
    """Keyword arguments for `make`, from `--option` and the flags that were given."""
    chosen: dict[str, Any] = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in flags.items()
        if value is not None
    }
    for option in options or ():
        key, equals, text = option.partition("=")
        name = key.strip().lower().replace("-", "_")
        if not equals or not name.isidentifier() or name == "task":
            raise InputError(f"--option takes KEY=VALUE, as in noise_rate=0, not {option[:80]!r}.")
        if name in chosen:
            raise InputError(f"The option {name} is given twice.")
        chosen[name] = _value(name, text)
    return chosen


def _value(name: str, text: str) -> object:
    """Lists and mappings are JSON. The rest stays text, which the option's own type converts."""
    if not text.lstrip().startswith(("[", "{")):
        return text
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"--option {name}: the value is not valid JSON ({error}).") from None
