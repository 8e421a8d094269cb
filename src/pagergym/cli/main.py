"""The `pagergym` program.

A command is a module in `commands/` with a function `command`, and a group of commands is a package
there. The first line of the module's docstring is its entry in `--help`. Only the command that
runs is imported.
"""

from __future__ import annotations

import ast
import pkgutil
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

import pagergym
from pagergym.core.errors import InputError, PagergymError
from pagergym.core.text import printable
from pagergym.core.threads import share_one_heap


class CommandFolder(TyperGroup):
    """The commands in a package. Each is a placeholder, good for `--help`, until it is chosen."""

    def __init__(self, package: str, folder: Path, **settings: Any) -> None:
        super().__init__(rich_markup_mode=None, no_args_is_help=True, **settings)
        self._package = package
        for module in pkgutil.iter_modules([str(folder)]):
            if module.name.startswith("_"):
                continue
            name = module.name.replace("_", "-")
            if module.ispkg:
                inner = folder / module.name
                summary = _summary(inner / "__init__.py")
                group = CommandFolder(f"{package}.{module.name}", inner, name=name, help=summary)
                self.add_command(group)
            else:
                self.add_command(TyperCommand(name, help=_summary(folder / f"{module.name}.py")))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        name, command, rest = super().resolve_command(ctx, args)
        if name is None or command is None or isinstance(command, CommandFolder):
            return name, command, rest
        module = import_module(f"{self._package}.{name.replace('-', '_')}")
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        app.command(name, help=module.command.__doc__ or module.__doc__)(module.command)
        return name, typer.main.get_command(app), rest


def main(argv: Sequence[str] | None = None) -> None:
    """Run a command line. The exit status is 2 for bad input, and 1 for a failure."""
    arguments = list(sys.argv[1:] if argv is None else argv)
    if arguments == ["--version"]:
        print(f"pagergym {pagergym.__version__}")
        return
    if arguments[:1] != ["train"]:  # torch's threads run at once, and would queue for one heap
        share_one_heap()
    program = CommandFolder(
        "pagergym.cli.commands",
        Path(__file__).with_name("commands"),
        name="pagergym",
        help=pagergym.__doc__,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    try:
        with _terminating_like_ctrl_c():
            program.main(arguments, prog_name="pagergym")
    except PagergymError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)


@contextmanager
def _terminating_like_ctrl_c() -> Iterator[None]:
    """Give a scheduler's SIGTERM the same orderly stop."""
    with ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            undo.callback(signal.signal, signal.SIGTERM, before)
        yield


def _summary(source: Path) -> str:
    """The first line of a module's docstring, read without running the module."""
    docstring = ast.get_docstring(ast.parse(source.read_bytes())) or ""
    return docstring.partition("\n")[0]
