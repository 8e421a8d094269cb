"""Take a percentile by one of the definitions that tools disagree on."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Rule, Setting, Spec, one_of


def tail_latency(spec: Spec, samples: list[int | None], percent: int) -> int | None:
    if any(sample is not None and sample < 0 for sample in samples):
        raise ValueError("a latency cannot be negative")
    if spec.warm_up:
        samples = samples[spec.warm_up :]
    if spec.timeout_ms:
        values = sorted(spec.timeout_ms if sample is None else sample for sample in samples)
    else:
        values = sorted(sample for sample in samples if sample is not None)
    if len(values) < spec.fewest:
        return None
    if spec.method == "rank":
        return values[(percent * len(values) + 99) // 100 - 1]
    if spec.method == "lower":
        return values[percent * (len(values) - 1) // 100]
    return values[(percent * (len(values) - 1) + 99) // 100]


def draw(rng: random.Random, spec: Spec, percent: int) -> Arguments:
    """A few latencies, of which some timed out."""
    count = rng.randint(0, 14)
    return ([None if rng.random() < 0.12 else rng.randint(0, 900) for _ in range(count)],)


FAMILY = CodeFamily(
    name="latency-percentile",
    summary="Compute a latency percentile with time-outs and warm-up samples.",
    module="tails",
    solve=tail_latency,
    draw=draw,
    setting=Setting("percentile of latency to report", (50, 60, 75, 80, 90)),
    goal="`samples` holds latencies in milliseconds, in order of arrival, with `None` for a "
    "time-out. Apply the rules in order, and return percentile `percent` (1 to 100) of the n "
    "values that are left, in ascending order.",
    rules={
        "warm_up": Rule(
            "Do warm-up samples count towards the percentile?",
            {
                0: "No sample is dropped as warm-up.",
                1: "Drop the first sample, time-out or not, as warm-up.",
                2: "Drop the first two samples, time-outs or not, as warm-up.",
            },
        ),
        "timeout_ms": Rule(
            "What latency does a time-out have?",
            {
                0: "Drop time-outs.",
                1000: "A time-out counts as 1000 ms.",
                5000: "A time-out counts as 5000 ms.",
            },
        ),
        "fewest": one_of(
            "How many samples does a percentile need?",
            "Return `None` if n is less than {}.",
            1,
            2,
            3,
        ),
        "method": Rule(
            "Which definition of a percentile applies?",
            {
                "rank": "Take the value of rank ceil(percent * n / 100), counting from 1.",
                "lower": "Take the value at index floor(percent * (n - 1) / 100), counting from 0.",
                "higher": "Take the value at index ceil(percent * (n - 1) / 100), counting from 0.",
            },
        ),
    },
    refusals={"any sample, dropped or not, is negative": [([-1, 5, 6, 7],), ([4, None, 8, -3],)]},
)
