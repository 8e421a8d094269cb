"""How much slower the console's pages open with 100,000 episodes in the ledger than with 1,000."""

from __future__ import annotations

import itertools
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from pagergym.bench.measurement import Measurement, seconds
from pagergym.core.errors import InfrastructureError
from pagergym.runs.ledger import LedgerWriter
from pagergym.runs.records import EpisodeRecord
from pagergym.runs.runner import evaluate
from pagergym.runs.selection import select

SMALL = 1_000
LARGE = 100_000

_REPEATS = 40
_PAGES = {
    "the list of runs": ["/api/runs"],
    "a run": ["/api/run?run=run", "/api/episodes?run=run"],
    "a replay": [f"/api/episode?run=run&id={SMALL // 2:032x}"],
}


def measure(quick: bool) -> list[Measurement]:
    """Each page's time with the large ledger, and its ratio to the small one."""
    large = LARGE // 10 if quick else LARGE
    with tempfile.TemporaryDirectory() as scratch:
        tasks = select("desk", tiers="easy", split="train", limit=9)
        played = evaluate(tasks, ["oracle", "wrong-fix"], Path(scratch, "played"), max_steps=4)
        records = list(played.records())
        for record in records:
            if record.grade.unscored:  # a run without scores is less work to show
                raise InfrastructureError(f"{record.task} is unscored: {record.grade.unscored}")
        roots = [Path(scratch, "small"), Path(scratch, "large")]
        for root, size in zip(roots, (SMALL, large), strict=True):
            fill_ledger(root / "run", records, size)
        with _console(roots[0]) as few, _console(roots[1]) as many:
            return [each for page in _PAGES for each in _compare(page, few, many, large)]


def fill_ledger(folder: Path, records: list[EpisodeRecord], size: int) -> None:
    """A ledger of real episodes, each copied many times under new task ids."""
    with LedgerWriter(folder) as writer:
        writer.declare(agents={record.agent: {} for record in records}, versions={}, overrides={})
        for number, record in zip(range(size), itertools.cycle(records)):
            task = f"{record.task.rpartition('/')[0]}/{number}"
            writer.add(record.model_copy(update={"id": f"{number:032x}", "task": task}))


def _compare(page: str, few: HTTPConnection, many: HTTPConnection, large: int) -> list[Measurement]:
    """The two take turns, so that a busy moment slows both."""
    turns = [
        [seconds(partial(_open, console, page)) for console in (few, many)] for _ in range(_REPEATS)
    ]
    with_few, with_many = map(statistics.median, zip(*turns, strict=True))
    return [
        Measurement(f"{page}, {large:,} episodes", with_many * 1000, "ms"),
        Measurement(f"{page}, against {SMALL:,}", with_many / with_few, "x", at_most=1.5),
    ]


@contextmanager
def _console(root: Path) -> Iterator[HTTPConnection]:
    """A connection to the real server."""
    from pagergym.adapters.listening import in_background
    from pagergym.web.app import create_app

    with (
        in_background(create_app(root)) as url,
        closing(HTTPConnection(urlsplit(url).netloc)) as connection,
    ):
        yield connection


def _open(console: HTTPConnection, page: str) -> None:
    for path in _PAGES[page]:
        console.request("GET", path)
        response = console.getresponse()
        body = response.read()
        if response.status != 200:
            raise InfrastructureError(f"The console refused {path}: {body.decode()}")
