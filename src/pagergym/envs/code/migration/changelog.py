"""A client's history: what its manual says, what changed since, and what is in force."""

from __future__ import annotations

import random
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from string import Template
from typing import Any, NamedTuple

_FILES = Path(__file__).parents[1] / "files" / "migration"
_BIRDS = ("auk", "crane", "egret", "finch", "heron", "ibis", "kite", "lark", "owl", "rook", "wren")
_COLOURS = ("ash", "blue", "gold", "grey", "moss", "plum", "rust", "teal", "sand", "rose")


class Entry(NamedTuple):
    """One line of a changelog."""

    number: int
    version: str
    text: str


class Story(NamedTuple):
    """What became of a change: it was made, then perhaps undone, and perhaps made again."""

    installed: tuple[bool, ...]
    """For each of those steps, whether it is in the installed release or an earlier one."""
    on_server: bool = False
    feature_on: bool | None = None
    """Whether production has the feature that the change needs, if it needs one."""

    @property
    def applies(self) -> bool:
        """Whether the change is in force in production."""
        steps = len(self.installed) if self.on_server else sum(self.installed)
        return steps % 2 == 1 and self.feature_on is not False


# Each way of coming into force has a twin that reads alike and does not.
_STORIES = (
    Story(()),
    Story((True,)),
    Story((False,)),
    Story((True, False)),
    Story((True, True)),
    Story((True, True, True)),
    Story((True, True, False)),
    Story((True,), feature_on=True),
    Story((True,), feature_on=False),
    Story((True, True), feature_on=True),
    Story((False,), on_server=True),
    Story((True, False), on_server=True),
    Story((True, False, False), on_server=True),
)


class Changelog:
    """The releases of the `old` or the `new` client."""

    def __init__(self, rng: random.Random, client: str, releases: int, others: int) -> None:
        self._rng = rng
        self._readings = _read("behaviours")[client]
        self._stories = [s for s in _STORIES if client == "new" or not s.on_server]
        self.versions = _draw_versions(rng, releases + 1)
        self._installed = rng.randint(releases // 2, releases * 3 // 4)
        self._entries: list[list[Entry]] = [[] for _ in self.versions]
        self._numbers = iter(rng.sample(range(1000, 10_000), 3 * (others + len(self._readings))))
        names = [f"{client}_{a}_{b}" for a, b in product(_COLOURS, _BIRDS)]
        self._features = iter(rng.sample(names, len(names)))
        self.features: dict[str, bool] = {}
        """Whether production has each feature that an entry names."""

        self.documented = {name: rng.random() < 0.5 for name in self._readings}
        stories = self._draw_stories()
        self.in_force = {name: self.documented[name] != s.applies for name, s in stories.items()}
        self.evidence = {
            name: self._tell(self._steps(name), story) for name, story in stories.items()
        }
        """For each behaviour, the entries that bear on it."""
        self._add_other_changes(others)

    @property
    def installed(self) -> str:
        """The version that production runs."""
        return self.versions[self._installed]

    def sentence(self, behaviour: str, reading: bool) -> str:
        """How a manual words one reading."""
        return str(self._readings[behaviour]["yes" if reading else "no"])

    def rewordings(self, behaviour: str, reading: bool) -> list[str]:
        """How an entry may word one reading."""
        return list(_read("rewordings")[behaviour]["yes" if reading else "no"])

    def wording(self, names: Mapping[str, str], readings: Mapping[str, bool]) -> dict[str, str]:
        """The sentence for each behaviour's reading."""
        return {
            name: Template(self.sentence(name, reading)).substitute(names)
            for name, reading in readings.items()
        }

    def entries(self, functions: Sequence[str], names: Mapping[str, str]) -> Iterator[Entry]:
        """The newest first. Entries that do not matter mention three `functions`."""
        others = dict(zip(("first", "second", "third"), functions, strict=True))
        for entries in reversed(self._entries):
            for entry in sorted(entries):
                yield entry._replace(text=Template(entry.text).substitute(names, **others))

    def _draw_stories(self) -> dict[str, Story]:
        """The manual is out of date on about half of the behaviours, and never on few or on all."""
        while True:
            stories = {name: self._rng.choice(self._stories) for name in self._readings}
            if 0.3 < sum(story.applies for story in stories.values()) / len(stories) < 0.7:
                return stories

    def _steps(self, behaviour: str) -> list[str | None]:
        """A change, its undoing and its return. None stands for a revert of the step before."""
        rng, documented = self._rng, self.documented[behaviour]
        first, *others = rng.sample(said := self.rewordings(behaviour, not documented), len(said))
        undone = rng.choice(self.rewordings(behaviour, documented))
        return [first, rng.choice([None, undone]), rng.choice([None, *others])]

    def _add_other_changes(self, count: int) -> None:
        changes = [
            f"{subject} {change}"
            for group in _read("other_changes").values()
            for subject, change in product(group["subjects"], group["changes"])
        ]
        for change in self._rng.sample(changes, count):
            plain = Story((self._rng.random() < 0.65,))
            story = self._rng.choice([plain, self._rng.choice(self._stories)])
            self._tell([change, None, None], story)

    def _tell(self, steps: Sequence[str | None], story: Story) -> list[Entry]:
        early, late = range(1, self._installed + 1), range(self._installed + 1, len(self.versions))
        places = sorted(
            self._rng.sample(early, story.installed.count(True))
            + self._rng.sample(late, story.installed.count(False))
        )
        needs = ""
        if story.feature_on is not None:
            feature = next(self._features)
            self.features[feature] = story.feature_on
            needs = f" Needs the feature `{feature}`."
        told: list[Entry] = []
        for place, said in zip(places, steps, strict=False):
            change = said + needs if said else f"Reverts #{told[-1].number}."
            text = f"[server] {change}" if story.on_server else change
            told.append(Entry(next(self._numbers), self.versions[place], text))
            self._entries[place].append(told[-1])
        return told


def _draw_versions(rng: random.Random, count: int) -> list[str]:
    major, minor, patch = rng.randint(1, 6), rng.randint(0, 5), 0
    versions = []
    for _ in range(count):
        versions.append(f"{major}.{minor}.{patch}")
        minor, patch = (minor + 1, 0) if rng.random() < 0.45 else (minor, patch + 1)
    return versions


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((_FILES / f"{name}.toml").read_text("utf-8"))
