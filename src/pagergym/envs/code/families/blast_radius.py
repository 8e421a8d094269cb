"""Walk a dependency graph, cycles and all, to see whom a failure reaches."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Rule, Setting, Spec, either


def affected(spec: Spec, needs: dict[str, list[str]], failed: str, hops: int) -> list[str]:
    if failed not in needs:
        raise ValueError(f"unknown component {failed!r}")
    if any(need.rstrip("?") not in needs for listed in needs.values() for need in listed):
        raise ValueError("a dependency is unknown")
    reached = [failed]
    spreading = {failed}
    for _ in range(hops):
        hard = {name for name in needs if spreading.intersection(needs[name])}
        if spec.optional == "ignored":
            hit = hard
        else:
            marked = {f"{name}?" for name in spreading}
            hit = hard | {name for name in needs if marked.intersection(needs[name])}
        reached += sorted(hit.difference(reached))
        spreading |= hit if spec.optional == "spreads" else hard
    if not spec.include_failed:
        reached.remove(failed)
    return reached if spec.by_distance else sorted(reached)


def draw(rng: random.Random, spec: Spec, hops: int) -> Arguments:
    """A small dependency graph, with cycles and optional needs, and one of its services."""
    names = rng.sample(["api", "auth", "cache", "db", "mail", "queue", "web"], rng.randint(2, 7))
    needs = {}
    for name in names:
        others = [other for other in names if other != name]
        chosen = rng.sample(others, min(len(others), rng.choice([0, 1, 1, 2, 2])))
        needs[name] = [need + rng.choice(["", "", "?"]) for need in chosen]
    return needs, rng.choice(names)


FAMILY = CodeFamily(
    name="blast-radius",
    summary="Find the components that a failure reaches through their dependencies.",
    reserved=True,
    module="impact",
    solve=affected,
    draw=draw,
    setting=Setting("number of dependency hops to follow", (2, 3, 4)),
    goal="`needs` lists what each component depends on; there may be cycles. A dependency that "
    "ends in `?` is optional. The component `failed` is down. In each of `hops` rounds, whatever "
    "has a required dependency that was down before that round goes down too. Return the affected "
    "components, once each: those that are down, and any that a rule adds.",
    rules={
        "optional": Rule(
            "Does a failure spread through an optional dependency?",
            {
                "ignored": "Optional dependencies have no effect.",
                "spreads": "An optional dependency acts just as a required one does.",
                "degrades": "A component whose optional dependency was down before a round is "
                "affected in that round, but that does not take it down.",
            },
        ),
        "include_failed": either(
            "Is the failed component among its own dependents?",
            yes="Include `failed` itself, as affected in round 0.",
            no="Never include `failed` itself.",
        ),
        "by_distance": either(
            "How are the components in a dependency graph sorted?",
            yes="Sort by the round in which each was first affected, then by name.",
            no="Sort by name.",
        ),
    },
    refusals={
        "`failed`, or any dependency less its `?`, is not a key of `needs`": [
            ({"db": []}, "api"),
            ({"db": [], "api": ["ghost"]}, "db"),
            ({"db": [], "api": ["ghost?"]}, "db"),
        ],
    },
)
