"""Join overlapping reports of downtime into incidents."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def incidents(spec: Spec, reports: list[tuple[int, int]], gap_s: int) -> list[list[int]]:
    if any(end <= start for start, end in reports):
        raise ValueError("a report must end after it starts")
    if any(start < 0 for start, _ in reports):
        raise ValueError("a time cannot be negative")
    if spec.filter_first:
        reports = [(start, end) for start, end in reports if end - start >= spec.shortest]
    joined: list[list[int]] = []
    for start, end in sorted(reports):
        if joined and (
            start - joined[-1][1] <= gap_s if spec.join_on_edge else start - joined[-1][1] < gap_s
        ):
            joined[-1][1] = max(joined[-1][1], end)
        else:
            joined.append([start, end])
    if not spec.filter_first:
        joined = [[start, end] for start, end in joined if end - start >= spec.shortest]
    if spec.longest_first:
        joined.sort(key=lambda span: span[0] - span[1])
    return joined


def draw(rng: random.Random, spec: Spec, gap_s: int) -> Arguments:
    """Shuffled reports, with gaps and lengths near their limits."""
    end = 100
    reports = []
    for _ in range(rng.randint(0, 6)):
        start = max(0, end + rng.choice([-40, 0, gap_s - 1, gap_s, gap_s + 1, 300]))
        end = start + rng.choice([5, spec.shortest - 1, spec.shortest, 60, 60, 200])
        reports.append((start, end))
    rng.shuffle(reports)
    return (reports,)


FAMILY = CodeFamily(
    name="outage-windows",
    summary="Merge intervals of downtime and drop the blips.",
    module="downtime",
    solve=incidents,
    draw=draw,
    setting=Setting("gap that separates two incidents in seconds", (10, 20, 30, 60, 120)),
    goal="`reports` holds (start, end) seconds of downtime, in any order. Join those that overlap, "
    "touch or lie close together, and return each incident as `[start, end]`. A span's length is "
    "its end less its start.",
    rules={
        "join_on_edge": either(
            "Are two intervals joined when the gap is exactly the limit?",
            yes="Spans are close if the gap between them is at most `gap_s`.",
            no="Spans are close if the gap between them is less than `gap_s`.",
        ),
        "shortest": one_of(
            "How short is a blip of downtime?",
            "A span shorter than {} seconds is a blip.",
            10,
            15,
            30,
            45,
        ),
        "filter_first": either(
            "Are blips dropped before or after intervals are merged?",
            yes="Drop reports that are blips before joining.",
            no="Join first, then drop incidents that are blips.",
        ),
        "longest_first": either(
            "In which order are incidents sorted?",
            yes="List the longest first; of equals, the earliest first.",
            no="List the earliest first.",
        ),
    },
    refusals={
        "a report does not end after it starts": [([(5, 5)],), ([(0, 90), (70, 60)],)],
        "a time is negative": [([(-5, 60)],)],
    },
)
