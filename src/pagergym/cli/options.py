"""Options that several commands share."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass
from functools import wraps
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, get_type_hints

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
EnvOptions = Annotated[
    list[str] | None,
    typer.Option(
        "--option", metavar="KEY=VALUE", help="One of the environment's options. May be repeated."
    ),
]


def grouped(command: Callable[..., None]) -> Callable[..., None]:
    """Let each parameter of a command whose type is a dataclass stand for its fields, as flags."""
    hints = get_type_hints(command, include_extras=True)
    groups: dict[str, Any] = {name: kind for name, kind in hints.items() if is_dataclass(kind)}
    defaults: dict[str, Any] = {}
    for name, parameter in signature(command).parameters.items():
        if name in groups:
            hints |= get_type_hints(hints.pop(name), include_extras=True)
            defaults |= {field.name: field.default for field in fields(groups[name])}
        else:
            defaults[name] = parameter.default

    @wraps(command)
    def run(**flags: Any) -> None:
        for name, kind in groups.items():
            flags[name] = kind(**{field.name: flags.pop(field.name) for field in fields(kind)})
        command(**flags)

    flat = [Parameter(name, Parameter.KEYWORD_ONLY, default=d) for name, d in defaults.items()]
    run.__annotations__ = hints
    vars(run)["__signature__"] = Signature(flat)
    return run


@dataclass
class EnvFlags:
    """The flags for an environment's own options."""

    option: EnvOptions = None
    corpus: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Short for --option corpus=DIR.")
    ] = None
    skills: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Short for --option skills=DIR.")
    ] = None

    def overrides(self) -> dict[str, Any]:
        """Keyword arguments for `make`."""
        return overrides(**vars(self))


@dataclass
class EpisodeFlags(EnvFlags):
    """The flags for all that `make` takes."""

    roles: Roles = None
    max_steps: Annotated[
        int | None, typer.Option(metavar="N", help="Replace the task's step budget.")
    ] = None
    reward_mode: Annotated[
        str | None, typer.Option(metavar="MODE", help="outcome (the default) or shaped.")
    ] = None


def overrides(option: list[str] | None = None, **flags: object) -> dict[str, Any]:
    """Keyword arguments for `make`, from `--option` and the flags that were given."""
    chosen: dict[str, Any] = {
        name: str(value) if isinstance(value, Path) else value
        for name, value in flags.items()
        if value is not None
    }
    for pair in option or ():
        key, equals, text = pair.partition("=")
        name = key.strip().lower().replace("-", "_")
        if not equals or not name.isidentifier() or name == "task":
            raise InputError(f"--option takes KEY=VALUE, as in noise_rate=0, not {pair[:80]!r}.")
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
