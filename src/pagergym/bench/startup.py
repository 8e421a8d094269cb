"""How long the program takes to start, against a bare import of pydantic."""

from __future__ import annotations

import subprocess
import sys
from functools import partial

from pagergym.bench.measurement import Measurement, median_seconds


def measure(quick: bool) -> list[Measurement]:
    """The start-up of `--help` and `tasks`, as multiples of that import."""

    def start(*arguments: str) -> float:
        command = [sys.executable, *arguments]
        run = partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True)
        run()  # fills the caches, as any earlier use would have
        return median_seconds(run, 3 if quick else 15)

    bare = start("-c", "import pydantic")
    return [
        Measurement("python -c 'import pydantic'", bare * 1000, "ms"),
        *(
            Measurement(f"pagergym {name}", start("-m", "pagergym", name) / bare, "x", at_most=5)
            for name in ("--help", "tasks")
        ),
    ]
