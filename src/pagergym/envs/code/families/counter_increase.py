"""Add up a counter across restarts and gaps in scraping."""

from __future__ import annotations

import random
from itertools import pairwise

from pagergym.envs.code.family import Arguments, CodeFamily, Rule, Setting, Spec, either


def growth(spec: Spec, scrapes: list[tuple[int, int]], max_gap_s: int) -> int | None:
    if any(value < 0 for _, value in scrapes):
        raise ValueError("a counter cannot be negative")
    steps: list[int] = []
    for (then, before), (now, after) in pairwise(scrapes):
        if now <= then:
            raise ValueError("times must rise")
        if now - then > max_gap_s if spec.edge_counts else now - then >= max_gap_s:
            continue
        if after >= before:
            steps.append(after - before)
        elif spec.drop == "restart":
            steps.append(after)
        elif spec.drop == "wrap":
            steps.append(after + 1000 - before)
        else:
            steps.append(0)
    if spec.none_without_data and not steps:
        return None
    return sum(steps)


def draw(rng: random.Random, spec: Spec, max_gap_s: int) -> Arguments:
    """Scrapes of a counter that resets, with gaps near the longest allowed."""
    at, value = 0, rng.randint(0, 900)
    scrapes = []
    for _ in range(rng.randint(0, 7)):
        at += rng.choice([5, 15, 15, max_gap_s - 1, max_gap_s, max_gap_s + 1])
        value = (value + rng.choice([0, rng.randint(1, 90), rng.randint(1, 600)])) % 1000
        scrapes.append((at, value))
    return (scrapes,)


FAMILY = CodeFamily(
    name="counter-increase",
    summary="Total a counter's growth across resets and missed scrapes.",
    module="counters",
    solve=growth,
    draw=draw,
    setting=Setting("longest trusted gap between scrapes in seconds", (30, 45, 60, 90, 120)),
    goal="`scrapes` holds (second, value) readings of a counter, oldest first. Return its total "
    "growth: the sum over each usable pair of neighbouring readings.",
    rules={
        "edge_counts": either(
            "Is a gap between scrapes of exactly the limit trusted?",
            yes="A pair is usable if its readings are at most `max_gap_s` apart.",
            no="A pair is usable if its readings are less than `max_gap_s` apart.",
        ),
        "drop": Rule(
            "What does it mean when a counter goes down?",
            {
                "restart": "A fall means a restart from 0: the pair adds the later value.",
                "wrap": "A fall means that the counter wrapped once, going from 999 to 0 in one "
                "count.",
                "glitch": "A fall is a glitch: the pair is still usable, and adds 0.",
            },
        ),
        "none_without_data": either(
            "Is a counter with no data zero?",
            yes="With no usable pair, return `None`.",
            no="With no usable pair, return 0.",
        ),
    },
    refusals={
        "a value is negative": [([(0, -1)],), ([(0, 4), (10, -2)],)],
        "a time is not later than the one before it": [([(5, 1), (5, 2)],), ([(9, 1), (2, 2)],)],
    },
)
