"""Plan the waits between retries."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def plan_waits(spec: Spec, statuses: list[int], cap_ms: int) -> list[int]:
    if any(not 100 <= status <= 599 for status in statuses):
        raise ValueError("a status must be from 100 to 599")
    waits: list[int] = []
    for status in statuses:
        retryable = status >= 500 or (spec.retry_429 and status == 429)
        if not retryable or len(waits) == spec.max_retries:
            break
        waits.append(min(cap_ms, spec.base_ms * spec.factor ** len(waits)))
    return waits


def draw(rng: random.Random, spec: Spec, cap_ms: int) -> Arguments:
    """Mostly server errors, so that retries run long."""
    pool = [500, 502, 503, 504, 599] * 3 + [429, 429, 404, 499, 200]
    return ([rng.choice(pool) for _ in range(rng.randint(0, 8))],)


FAMILY = CodeFamily(
    name="retry-backoff",
    summary="Work out a client's waits under capped exponential backoff.",
    module="waits",
    solve=plan_waits,
    draw=draw,
    setting=Setting("longest wait between retries in milliseconds", range(900, 4000, 300)),
    goal="`statuses` holds the HTTP status that each attempt at a request would get, in order. "
    "Return the client's waits in milliseconds: one after each attempt that it retries, even the "
    "last in the list. It stops for good at the first status that is not retryable. No wait is "
    "longer than `cap_ms`.",
    rules={
        "base_ms": one_of(
            "How long is the first backoff wait?", "The first wait is {} ms.", 50, 100, 150, 250
        ),
        "factor": one_of(
            "How fast does the backoff grow?", "Each wait is {} times the one before.", 2, 3, 4
        ),
        "max_retries": one_of(
            "Does the retry limit count attempts or retries?",
            "The client retries at most {} times.",
            3,
            4,
            5,
        ),
        "retry_429": either(
            "Is status 429 worth a retry?",
            yes="Statuses from 500 up are retryable, and so is 429.",
            no="Only statuses from 500 up are retryable.",
        ),
    },
    refusals={"any status in the list is outside 100 to 599": [([99],), ([503, 200, 600],)]},
)
