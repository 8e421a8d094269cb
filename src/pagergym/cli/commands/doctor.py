"""Say which environments can run here, and how to fix what is missing."""

from __future__ import annotations

from dataclasses import asdict
from typing import Annotated

import typer

from pagergym.cli import options
from pagergym.cli.output import note, say, say_json
from pagergym.envs import registry
from pagergym.sandbox import image, layers, readiness


def command(
    build: Annotated[
        bool, typer.Option("--build", help="Build the image and layers that are missing.")
    ] = False,
    rebuild: Annotated[
        bool,
        typer.Option("--rebuild", help="Build them afresh. End other runs first."),
    ] = False,
    prune: Annotated[
        bool, typer.Option("--prune", help="Remove the images and layers of other versions.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Say which environments can run here, and how to fix what is missing.

    The exit status is 1 if any cannot run.
    """
    unwanted = image.other_images() + layers.unused() if prune else []
    for folder in unwanted + ([image.folder()] if rebuild and image.folder().exists() else []):
        note(f"Removing {folder}")
        image.remove(folder)
    environments = {name: registry.environment(name) for name in registry.environment_names()}
    layered = [packages for each in environments.values() for packages in each.layers]
    findings = readiness.examine(build=build or rebuild, layered=layered)
    ready = {name: readiness.can_run(each.needs, findings) for name, each in environments.items()}
    if as_json:
        say_json({"environments": ready, "findings": [asdict(finding) for finding in findings]})
    else:
        for finding in findings:
            say(f"{'ok' if finding.ok else 'MISSING':<8} {finding.name}: {finding.detail}")
        for heading, state in (("Can run here", True), ("Cannot run here", False)):
            if names := [name for name in ready if ready[name] is state]:
                say(f"\n{heading}: {', '.join(names)}")
    if not all(ready.values()):
        raise typer.Exit(1)
