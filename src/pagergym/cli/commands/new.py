"""Write a working scenario to start from."""

from __future__ import annotations

import json
import re
import shlex
import shutil
from pathlib import Path
from typing import Annotated

import typer

from pagergym.cli.output import say
from pagergym.cli.starters import schema_of, starter_of
from pagergym.core.errors import InputError

_FOR_EDITORS = "# yaml-language-server: $schema=schema.json\n"


def command(
    env: Annotated[str, typer.Argument(metavar="ENV", help="incident or alerts.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new or empty folder.")],
) -> None:
    """Write a working scenario to start from, and its JSON Schema for your editor."""
    starter, file = starter_of(env), folder / "scenario.yaml"
    name = "-".join(re.findall("[a-z0-9]+", folder.resolve().name.lower()[:50])) or "mine"
    try:
        if folder.exists() and any(folder.iterdir()):
            raise InputError(f"{folder} is not empty. Name a new folder.")
        litter = shutil.ignore_patterns("__pycache__")
        shutil.copytree(
            starter, folder, ignore=litter, copy_function=shutil.copyfile, dirs_exist_ok=True
        )
        text = re.sub(r"(?m)^name: \S+", f"name: {name}", file.read_text(encoding="utf-8"))
        file.write_text(_FOR_EDITORS + text, encoding="utf-8")
        (folder / "schema.json").write_text(json.dumps(schema_of(env), indent=2) + "\n")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror or error}.") from None
    say(f"Wrote {file}. Prove it with:\n  pagergym check {shlex.quote(str(file))}")
