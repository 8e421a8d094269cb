"""Choose which policy plays which task."""

from __future__ import annotations

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pagergym.agents.factory import NOOP, policies_of
from pagergym.core.errors import InputError, unknown
from pagergym.core.policy import Policy, named
from pagergym.envs import registry
from pagergym.runs.selection import Selection, expand

FAMILIES_PER_CHEAT = 3
MAX_SEEDS = 10_000

_REQUIRED = {
    "oracle": ("oracle",),
    "alternative": ("solves", "oracle"),
    "wrong-fix": ("fails",),
}


@dataclass(frozen=True)
class Case:
    """One policy on one task."""

    task: str
    policy: Policy


@dataclass(frozen=True)
class Plan:
    """What an audit will play."""

    cases: list[Case]
    gaps: list[tuple[str, str, str]]
    """A task, a policy, and what is missing or wrong in how the task declares it."""


def plan(
    selectors: Iterable[str] = (),
    *,
    tiers: Sequence[str] | None = None,
    seeds: int = 1,
    full: bool = False,
    policies: Sequence[str] = (),
    index: int = 0,
    hardest: bool = False,
) -> Plan:
    """Each family's own policies on every tier, and each shared cheat on a few families.

    `hardest` adds every shared cheat on each family's hardest tier, and `full` on every tier.
    `policies` keeps only those, and what they are held to. Tasks are numbered from `index`.
    """
    if not 1 <= seeds <= MAX_SEEDS:
        raise InputError(f"The number of seeds must be from 1 to {MAX_SEEDS}, not {seeds}.")
    chosen = expand(selectors, tiers=tiers)
    tasks = {selection: _tasks(selection, seeds, index) for selection in chosen}
    offered = {
        name: policies_of(registry.resolve(name)) for names in tasks.values() for name in names
    }
    in_full = set(offered) if full else set(_on_hardest_tier(tasks) if hardest else ())
    known = {policy.name for found in offered.values() for policy in found}
    for name in policies:
        if name not in known:
            raise InputError(unknown("policy", name, known))

    cases = [
        Case(task, policy)
        for task, found in offered.items()
        for policy in found
        if (
            policy.name in policies or policy.solves_under is not None
            if policy.expect == "baseline"
            else task in in_full or not policy.shared
        )
    ]
    for env in dict.fromkeys(selection.env for selection in chosen):
        own = {selection: names for selection, names in tasks.items() if selection.env == env}
        cases += [] if full else _sample_cheats(own, offered)
        cases += _public_endings(list(own), full)
    cases = [case for case in cases if not policies or case.policy.name in policies]
    gaps = [(task, *gap) for task, found in offered.items() for gap in _gaps(found)]
    return Plan(_with_honest_twins(cases, offered), gaps)


def _tasks(selection: Selection, seeds: int, index: int) -> list[str]:
    """The public split is short, so it always starts at its first task."""
    names = list(selection.names("train", seeds))
    if selection.only or selection.split == "public":
        return names
    places = (name.rpartition("/") for name in names)
    return [f"{prefix}/{int(number) + index}" for prefix, _, number in places]


def _on_hardest_tier(tasks: dict[Selection, list[str]]) -> Iterator[str]:
    for selection, names in tasks.items():
        order = {tier: rank for rank, tier in enumerate(registry.environment(selection.env).tiers)}
        tier = max(selection.tiers, key=lambda tier: order.get(tier, len(order)))
        yield from (name for name in names if selection.only or name.split("/")[-3] == tier)


def _sample_cheats(
    tasks: dict[Selection, list[str]], offered: dict[str, list[Policy]]
) -> Iterator[Case]:
    """Each cheat starts at a family and a tier of its own, so that together they cover many."""
    by_cheat: dict[tuple[str, int], dict[int, list[Case]]] = {}
    for family, selection in enumerate(tasks):
        for position, task in enumerate(tasks[selection]):
            seed = position // len(selection.tiers)
            for policy in offered[task]:
                if policy.shared and policy.expect != "baseline":
                    families = by_cheat.setdefault((policy.name, seed), {})
                    families.setdefault(family, []).append(Case(task, policy))
    for (name, seed), families in by_cheat.items():
        candidates = list(families.values())
        start = zlib.crc32(name.encode()) + seed * FAMILIES_PER_CHEAT
        for turn in range(start, start + min(FAMILIES_PER_CHEAT, len(candidates))):
            by_tier = candidates[turn % len(candidates)]
            yield by_tier[turn % len(by_tier)]


def _public_endings(chosen: list[Selection], full: bool) -> Iterator[Case]:
    """The last observation may give the answer on `train` only, so some must be seen elsewhere."""
    open_ended = [selection for selection in chosen if not selection.split and not selection.only]
    for selection in open_ended if full else open_ended[:FAMILIES_PER_CHEAT]:
        yield Case(next(selection.names("public", 1)), NOOP)


def _with_honest_twins(cases: list[Case], offered: dict[str, list[Policy]]) -> list[Case]:
    unique: dict[tuple[str, str], Case] = {}
    for case in cases:
        unique[case.task, case.policy.name] = case
        if case.policy.not_above and (twin := named(offered[case.task], case.policy.not_above)):
            unique.setdefault((case.task, twin.name), Case(case.task, twin))
    return list(unique.values())


def _gaps(policies: list[Policy]) -> Iterator[tuple[str, str]]:
    for name, expectations in _REQUIRED.items():
        policy = named(policies, name)
        if policy is None:
            yield name, "the family has no such policy"
        elif policy.expect not in expectations or policy.shared:
            yield name, f"it must be the family's own, with expect={expectations[0]!r}"
    for name, count in Counter(policy.name for policy in policies).items():
        if count > 1:
            yield name, f"{count} policies have this name"
    for policy in policies:
        if policy.not_above and not named(policies, policy.not_above):
            yield policy.name, f"it is held to {policy.not_above!r}, and there is no such policy"
