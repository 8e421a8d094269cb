"""Measure speed and memory against their targets."""

from __future__ import annotations

import pkgutil
from dataclasses import asdict
from importlib import import_module
from typing import Annotated

import typer

from pagergym import bench
from pagergym.bench.measurement import Measurement
from pagergym.cli import options
from pagergym.cli.output import note, say_json, say_table
from pagergym.core.errors import InfrastructureError, require_known


def command(
    topics: Annotated[
        list[str] | None, typer.Argument(metavar="TOPIC", help="By default, all but the long ones.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer samples.")] = False,
    as_json: options.Json = False,
) -> None:
    """Measure speed and memory against their targets.

    The exit status is 1 if a target is missed or a topic cannot run here.
    """
    results: list[tuple[str, Measurement]] = []
    failed = False
    for topic in _choose([topic.lower().replace("-", "_") for topic in topics or ()]):
        note(f"Measuring {topic}")
        try:
            measured = import_module(f"{bench.__name__}.{topic}").measure(quick)
        except InfrastructureError as error:
            note(f"{topic} cannot run here: {error}")
            failed = True
        else:
            results += [(topic, measurement) for measurement in measured]
    if as_json:
        say_json([{"topic": topic, **asdict(found), "met": found.met} for topic, found in results])
    else:
        rows = [[topic, found.name, _figure(found), _target(found)] for topic, found in results]
        say_table(["topic", "measurement", "result", "target"], rows, left=4)
    if failed or not all(found.met for _, found in results):
        raise typer.Exit(1)


def _choose(named: list[str]) -> list[str]:
    modules = [module.name for module in pkgutil.iter_modules(bench.__path__)]
    if named and all(name in modules and _has(name, "measure") for name in named):
        return named
    known = [name for name in modules if _has(name, "measure")]
    for name in named:
        require_known("benchmark", name, known)
    return [name for name in known if not _has(name, "ON_REQUEST")]


def _has(topic: str, attribute: str) -> bool:
    return bool(getattr(import_module(f"{bench.__name__}.{topic}"), attribute, None))


def _figure(found: Measurement) -> str:
    digits = ",.0f" if abs(found.value) >= 100 else ".3g"
    return f"{found.value:{digits}} {found.unit}"


def _target(found: Measurement) -> str:
    limits = {"at least": found.at_least, "at most": found.at_most}
    target = ", ".join(f"{word} {limit:g}" for word, limit in limits.items() if limit is not None)
    return target and f"{target}: {'met' if found.met else 'MISSED'}"
