"""From selectors, such as `incident/disk-full`, to task names."""

from __future__ import annotations

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from pagergym.core.environment import varies
from pagergym.core.errors import InputError, require_known, unknown
from pagergym.core.tasks import PUBLIC_TASKS, SPLITS, TaskId, scenario_reference
from pagergym.envs import registry

MAX_TASKS = 1_000_000
SUITES = {path.stem: path for path in (Path(__file__).parent / "files" / "suites").glob("*.txt")}
"""Fixed lists of tasks, by the selector that names each."""

T = TypeVar("T")


@dataclass(frozen=True)
class Selection:
    """What a selector picks from one family."""

    env: str
    family: str
    tiers: tuple[str, ...]
    split: str | None = None
    only: str | None = None
    """The one task, if the selector is a whole id or a scenario file that holds one."""
    source: str | None = None
    """The scenario file that the family is from."""

    @property
    def prefix(self) -> str:
        """What its tasks' names start with."""
        return self.source or f"{self.env}/{self.family}"

    def names(self, split: str, per_tier: int) -> Iterator[str]:
        """Its first tasks, every tier once before any repeats."""
        if self.only:
            yield self.only
            return
        split = self.split or split
        for index in range(min(per_tier, PUBLIC_TASKS) if split == "public" else per_tier):
            for tier in self.tiers:
                yield f"{self.prefix}/{tier}/{split}/{index}"


def select(
    selectors: str | Iterable[str] = (),
    *,
    tiers: str | Sequence[str] | None = None,
    split: str | None = None,
    limit: int | None = None,
) -> list[str]:
    """Task names, every family once before any repeats. No selector means every environment.

    The default split is `public`. Without a limit, the endless splits give as many tasks as it has.
    """
    if limit is not None and not 1 <= limit <= MAX_TASKS:
        raise InputError(f"The limit must be from 1 to {MAX_TASKS}, not {limit}.")
    by_family: dict[str, list[Iterator[str]]] = {}
    for chosen in expand(selectors, tiers=tiers, split=split):
        names = chosen.names("public", limit or PUBLIC_TASKS)
        by_family.setdefault(chosen.prefix, []).append(names)
    found: dict[str, None] = {}
    for name in take_turns(take_turns(streams) for streams in by_family.values()):
        found[name] = None
        if len(found) == limit:
            break
    return list(found)


def expand(
    selectors: str | Iterable[str] = (),
    *,
    tiers: str | Sequence[str] | None = None,
    split: str | None = None,
) -> list[Selection]:
    """The families that the selectors pick, taking from each selector in turn."""
    split = split and split.strip().lower()
    if split is not None and split not in SPLITS:
        raise InputError(unknown("split", split, SPLITS))
    listed = [tiers] if isinstance(tiers, str) else tiers or ()
    wanted = [tier.strip().lower() for text in listed for tier in text.split(",")]
    given = [selectors] if isinstance(selectors, str) else list(selectors)
    matches = {text: _match(text, split) for text in given or registry.environment_names()}

    offered = {tier for found in matches.values() for chosen in found for tier in chosen.tiers}
    for tier in wanted:
        require_known("tier", tier, offered)
    narrowed = {text: _narrow(found, wanted) for text, found in matches.items()}
    for text in given:
        if not narrowed[text]:
            raise InputError(f"{text} has no task in the tier {' or '.join(wanted) or 'given'}.")
    return list(dict.fromkeys(take_turns(narrowed.values())))


def is_built_in(selector: str) -> bool:
    """Whether it names a suite or starts with an environment. A folder called so needs `./`."""
    name = selector.strip().lower()
    return name in SUITES or name.partition("/")[0] in registry.environment_names()


def _match(selector: str, split: str | None) -> list[Selection]:
    if reference := scenario_reference(selector):
        return [_match_file(selector, *reference, split)]
    if not is_built_in(selector) and os.path.isdir(selector):
        from pagergym.envs.scenarios import find_scenarios

        if not (paths := find_scenarios(selector, registry.environment)):
            raise InputError(f"{selector} holds no scenario file that can be read.")
        return [_match_file(path, path, [], split) for path in paths]
    if suite := SUITES.get(selector.strip().lower()):
        lines = suite.read_text(encoding="utf-8").splitlines()
        tasks = [line for line in lines if line.strip() and not line.startswith("#")]
        return [chosen for task in tasks for chosen in _match(task, split)]
    parts = selector.strip().lower().rstrip("/").split("/")
    if "" in parts:
        raise InputError(f"{selector[:200]!r} has an empty part. A selector is a task id's start.")
    exact = str(TaskId.parse(selector.strip().rstrip("/"))) if len(parts) >= 5 else None
    env, family, tier, own_split = [*parts, "", "", ""][:4]
    known = registry.listed_families(env)
    if family and family not in known:
        raise InputError(unknown(f"{env} family", family, known))
    split = _one_split(selector, own_split, split)
    found = []
    for name in [family] if family else known:
        tiers = known[name].tiers
        if tier and tier not in tiers:
            raise InputError(unknown(f"{name} tier", tier, tiers))
        found.append(Selection(env, name, (tier,) if tier else tiers, split, exact))
    return found


def _match_file(selector: str, path: str, parts: list[str], split: str | None) -> Selection:
    first = registry.resolve(path)
    tier, own_split, index = [*parts, "", "", ""][:3]
    split = _one_split(selector, own_split, split)
    tiers, only = first.family.tiers, None
    if tier and tier not in tiers:
        raise InputError(f"{path}: {unknown('tier', tier, tiers)}")
    if index or not varies(first.family):
        tier, split = tier or tiers[0], split or "train"
        only = registry.resolve(f"{path}/{tier}/{split}/{index or 0}").name
    return Selection(first.id.env, first.id.family, (tier,) if tier else tiers, split, only, path)


def _one_split(selector: str, own: str, asked: str | None) -> str | None:
    if own and own not in SPLITS:
        raise InputError(unknown("split", own, SPLITS))
    if own and asked and own != asked:
        raise InputError(f"{selector} is in the {own} split, but {asked} was asked for.")
    return own or asked


def _narrow(found: list[Selection], wanted: list[str]) -> list[Selection]:
    narrowed = []
    for chosen in found:
        if tiers := tuple(tier for tier in chosen.tiers if not wanted or tier in wanted):
            narrowed.append(replace(chosen, tiers=tiers))
    return narrowed


def take_turns(streams: Iterable[Iterable[T]]) -> Iterator[T]:
    """The first item of each stream, then the second of each, and so on."""
    for turn in itertools.zip_longest(*streams):
        yield from (item for item in turn if item is not None)
