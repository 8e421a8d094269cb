"""Open a shell on a scenario's broken hosts."""

from __future__ import annotations

import re
import sys
from contextlib import suppress
from typing import Annotated, Any

import typer

from pagergym.cli import terminal
from pagergym.cli.output import note, say
from pagergym.core.environment import Task
from pagergym.core.errors import InputError, ToolError, require_known
from pagergym.core.text import normalize
from pagergym.envs import registry
from pagergym.envs.incident.stack.deployment import StackDeployment
from pagergym.envs.incident.stack.family import StackFamily
from pagergym.envs.incident.stack.task import StackTask
from pagergym.runs.check import variants_of
from pagergym.systems.tools import run_for_agent

_HELP = """Each line runs in a new root shell, as an agent's commands do.
`HOST: COMMAND` moves to that host, /checks runs the checks, and Ctrl-D leaves."""


def command(
    file: Annotated[str, typer.Argument(metavar="FILE", help="A scenario, or one of its tasks.")],
    variant: Annotated[str | None, typer.Option(metavar="NAME", help="This variant.")] = None,
    healthy: Annotated[bool, typer.Option("--healthy", help="Leave out the fault.")] = False,
) -> None:
    """Open a shell on a scenario's broken hosts. It opens even if their set-up fails."""
    task: Task[Any] = registry.resolve(file)
    if not isinstance(task.family, StackFamily):
        raise InputError(f"{file} has no `hosts` of its own. Use `pagergym play {file}`.")
    if variant is not None:
        variants = variants_of(task)
        task = variants[require_known("variant", variant.strip().lower(), variants)]
    drawn = StackTask.draw(task)
    with StackDeployment(drawn).start() as stack:
        try:
            stack.set_up()
            if not healthy:
                stack.break_down()
        except InputError as error:
            note(f"Warning: {error}")
        values = "".join(f", {name}={value}" for name, value in drawn.values.items())
        state = "Healthy" if healthy else f"Variant {drawn.variant.name}"
        note(f"{state}{values}. Hosts: {', '.join(stack.fleet.hosts)}.\n{_HELP}")
        terminal.decode_piped_input()
        with suppress(EOFError, KeyboardInterrupt):
            _converse(stack)


def _converse(stack: StackDeployment) -> None:
    hosts, name = stack.fleet.hosts, next(iter(stack.hosts))
    while (line := input(f"{name}# " if sys.stdin.isatty() else "").strip()) != "exit":
        try:
            if moved := re.fullmatch(r"([\w-]+):(\s.*|)", line):
                name, line = require_known("host", moved[1].lower(), hosts), moved[2].strip()
            if line == "/checks":
                for check in stack.check():
                    say(
                        f"FAIL  {check.name}: {check.detail}"
                        if check.detail
                        else f"ok    {check.name}"
                    )
            elif line:
                say(normalize(run_for_agent(stack, stack.task.fill(line), host=hosts[name]).text))
        except (InputError, ToolError) as error:
            note(str(error))
