"""Work out what is left of an error budget, in whole requests."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def failures_left(spec: Spec, days: list[tuple[int, int]], per_thousand: int) -> int:
    if any(total < 0 or failed < 0 for total, failed in days):
        raise ValueError("a count cannot be negative")
    if any(failed > total for total, failed in days):
        raise ValueError("more failures than requests")
    if spec.skip_idle:
        days = [(total, failed) for total, failed in days if total]
    recent = days[-spec.window :]
    requests = sum(total for total, _ in recent)
    allowed = (
        (requests * per_thousand + 999) // 1000
        if spec.round_up
        else (requests * per_thousand // 1000)
    )
    left = allowed - sum(failed for _, failed in recent)
    return max(0, left) if spec.floor_at_zero else left


def draw(rng: random.Random, spec: Spec, per_thousand: int) -> Arguments:
    """Days of requests and failures, some with no traffic."""
    days = []
    for _ in range(rng.randint(0, 9)):
        total = rng.choice([0, 1000, 5000, rng.randint(100, 9000), rng.randint(100, 9000)])
        days.append((total, rng.randint(0, total * per_thousand // 600)))
    return (days,)


FAMILY = CodeFamily(
    name="error-budget",
    summary="Compute how many more failures an availability objective allows.",
    module="objective",
    solve=failures_left,
    draw=draw,
    setting=Setting("number of failures allowed in a thousand requests", (1, 2, 5, 10, 25)),
    goal="`days` holds (requests, failures) for each day, oldest first. The allowance is "
    "`per_thousand` failures for every 1000 requests in the window, taken over the window's total. "
    "Return the allowance less the window's failures.",
    rules={
        "window": one_of(
            "Which days are in the objective's window?",
            "The window is the last {} days, or all of them if there are fewer.",
            3,
            4,
            5,
            7,
        ),
        "skip_idle": either(
            "Does a day without traffic take up a place in the window?",
            yes="Remove days with no requests before taking the window.",
            no="A day with no requests takes a place in the window like any other.",
        ),
        "round_up": either(
            "How is a fractional budget rounded?",
            yes="Round the allowance up to a whole number.",
            no="Round the allowance down to a whole number.",
        ),
        "floor_at_zero": either(
            "Can an overspent budget be negative?",
            yes="An overspent allowance gives 0.",
            no="An overspent allowance gives a negative number.",
        ),
    },
    refusals={
        "any day has a negative count": [([(10, -1)],), ([(-5, -9)] + [(10, 0)] * 8,)],
        "any day has more failures than requests": [([(100, 1), (3, 4)],), ([(0, 1)],)],
    },
)
