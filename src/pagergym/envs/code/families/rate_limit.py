"""Admit requests through a rate limiter."""

from __future__ import annotations

import random
from itertools import accumulate

from pagergym.envs.code.family import Arguments, CodeFamily, Rule, Setting, Spec, either, one_of


def admit(spec: Spec, times: list[int], limit: int) -> list[bool]:
    if times != sorted(times):
        raise ValueError("times must not go backwards")
    if times and times[0] < 0:
        raise ValueError("a time cannot be negative")
    counted: list[int] = []
    verdicts: list[bool] = []
    for now in times:
        if spec.window_kind == "fixed":
            counted = [then for then in counted if then // spec.window == now // spec.window]
        elif spec.window_kind == "closed":
            counted = [then for then in counted if now - then <= spec.window]
        else:
            counted = [then for then in counted if now - then < spec.window]
        allowed = len(counted) < limit
        verdicts.append(allowed)
        if allowed or spec.count_refused:
            counted.append(now)
    return verdicts


def draw(rng: random.Random, spec: Spec, limit: int) -> Arguments:
    """Bursts of requests, often exactly one window apart."""
    steps = [0, 0, 0, 1, spec.window // 2, spec.window // 2, spec.window - 1, spec.window]
    return (list(accumulate(rng.choices(steps, k=rng.randint(0, 12)))),)


FAMILY = CodeFamily(
    name="rate-limit",
    summary="Decide which requests a windowed limiter lets through.",
    module="throttle",
    solve=admit,
    draw=draw,
    setting=Setting("number of requests allowed in one window", (1, 2, 3, 4)),
    goal="`times` holds the second at which each request arrives, in order; several may share a "
    "second. Say for each whether it is admitted: it is if fewer than `limit` earlier requests "
    "count against it.",
    rules={
        "window": one_of(
            "How long is the limiter's window?", "The window is {} seconds long.", 10, 20, 30, 60
        ),
        "window_kind": Rule(
            "Is the window fixed or sliding, and does a request on its edge count?",
            {
                "fixed": "Windows are fixed, end to end from second 0. Only requests in the same "
                "window count.",
                "closed": "The window slides. A request exactly one window old still counts.",
                "open": "The window slides. A request exactly one window old no longer counts.",
            },
        ),
        "count_refused": either(
            "Do refused requests use up the limit?",
            yes="Refused requests count against later ones, as admitted ones do.",
            no="Only admitted requests count against later ones.",
        ),
    },
    refusals={
        "a time is earlier than the one before it": [([5, 4],), ([0, 9, 9, 3],)],
        "a time is negative": [([-1, 2],)],
    },
)
