"""Data goes to standard output, and progress to standard error. Others' text stays text."""

from __future__ import annotations

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager

from pagergym.core.text import printable

_SECONDS_BETWEEN_LINES = 10


def say(text: str = "") -> None:
    """Print text on standard output, with control characters spelled out."""
    encoding = sys.stdout.encoding or "utf-8"
    print(printable(text).encode(encoding, "backslashreplace").decode(encoding), flush=True)


def note(text: str) -> None:
    """As `say`, on standard error."""
    print(printable(text), file=sys.stderr, flush=True)


def say_json(data: object, *, indent: int | None = 2) -> None:
    """JSON in ASCII, which is safe in a terminal and in any locale."""
    print(json.dumps(data, indent=indent), flush=True)


def say_table(header: Sequence[str], rows: Iterable[Sequence[str]], *, left: int = 1) -> None:
    """Columns that are never cut short or wrapped. The first `left` are aligned to the left."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = [
            cell.ljust(width) if column < left else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        ]
        say("  ".join(cells).rstrip())


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yield a function that counts one more. A terminal gets a bar; a log gets a few lines."""
    if not sys.stderr.isatty():
        shown_at = time.monotonic()

        def advance() -> None:
            nonlocal done, shown_at
            done += 1
            if done == total or time.monotonic() - shown_at >= _SECONDS_BETWEEN_LINES:
                shown_at = time.monotonic()
                note(f"{label}: {done}/{total}")

        yield advance
        return
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(escape(printable(label)), total=total, completed=done)
        yield lambda: bar.advance(task)
