"""Lay one configuration over another."""

from __future__ import annotations

import random
from typing import Any

from pagergym.envs.code.family import Arguments, CodeFamily, Rule, Setting, Spec, either


def overlay(
    spec: Spec, base: dict[str, Any], override: dict[str, Any], depth: int
) -> dict[str, Any]:
    if "" in base or "" in override:
        raise ValueError("a key cannot be empty")

    def merge(lower: dict[str, Any], upper: dict[str, Any], level: int) -> dict[str, Any]:
        merged = dict(lower)
        for key, new in upper.items():
            old = merged.get(key)
            if spec.locked and key.startswith("_") and key in merged:
                continue
            if new is None:
                if spec.none == "delete":
                    merged.pop(key, None)
                elif spec.none == "store":
                    merged[key] = None
                else:
                    continue
            elif isinstance(old, dict) and isinstance(new, dict) and level < depth:
                merged[key] = merge(old, new, level + 1)
            elif spec.lists != "replace" and isinstance(old, list) and isinstance(new, list):
                merged[key] = old + new if spec.lists == "append" else new + old
            else:
                merged[key] = new
        return merged

    return merge(base, override, 1)


def draw(rng: random.Random, spec: Spec, depth: int) -> Arguments:
    """Nested configs whose keys often collide."""

    def config(levels: int, scalars: list[int | None]) -> dict[str, Any]:
        made: dict[str, Any] = {}
        for key in rng.sample(["port", "_id", "tags"], rng.randint(0, 3)):
            listed = key == "tags" and rng.random() < 0.85
            made[key] = rng.sample("abcd", rng.randint(1, 2)) if listed else rng.choice(scalars)
        if levels and rng.random() < 0.75:
            made["db"] = config(levels - 1, scalars)
        return made

    return config(3, [0, 1, 80]), config(3, [0, 5, 443, None])


FAMILY = CodeFamily(
    name="config-merge",
    summary="Merge nested configuration, with rules for lists, nulls and locked keys.",
    module="layers",
    solve=overlay,
    draw=draw,
    setting=Setting("number of configuration levels to merge", (1, 2, 3)),
    goal="Return `base` with `override` laid over it. The top is level 1. Where both hold a dict "
    "under one key, merge those by the same rules, down to level `depth`; a deeper dict from "
    "`override` replaces the other. Unless a rule says otherwise, a value from `override` wins, "
    "and is taken whole, with nothing inside it changed.",
    rules={
        "none": Rule(
            "What does None mean in a configuration override?",
            {
                "delete": "`None` in `override` removes the key, if it is there.",
                "store": "`None` in `override` is stored like any other value.",
                "ignore": "A key whose value in `override` is `None` is ignored.",
            },
        ),
        "lists": Rule(
            "How do two lists merge?",
            {
                "replace": "A list from `override` replaces a list in `base`.",
                "append": "Two lists are joined, `base`'s items first, keeping repeats.",
                "prepend": "Two lists are joined, `override`'s items first, keeping repeats.",
            },
        ),
        "locked": either(
            "Can every configuration key be overridden?",
            yes="A key that starts with `_` and is in `base` keeps its value, whatever "
            "`override` holds for it.",
            no="A key that starts with `_` is like any other.",
        ),
    },
    refusals={
        "a top-level key of either argument is the empty string": [({"": 1}, {}), ({}, {"": 1})]
    },
)
