"""Pick the release to upgrade to, comparing versions as numbers."""

from __future__ import annotations

import random
import re

from pagergym.envs.code.family import Arguments, CodeFamily, Rule, Setting, Spec, either


def pick_release(
    spec: Spec, current: str, releases: list[tuple[str, int]], soak_days: int
) -> str | None:
    for version in [current, *(version for version, _ in releases)]:
        if not re.fullmatch(r"\d+\.\d+\.\d+", version):
            raise ValueError(f"{version!r} is not a version")
    if any(age < 0 for _, age in releases):
        raise ValueError("an age cannot be negative")
    running = [int(part) for part in current.split(".")]
    eligible: list[tuple[list[int], str]] = []
    for version, age in releases:
        parts = [int(part) for part in version.split(".")]
        if parts <= running or (age < soak_days if spec.edge_soaked else age <= soak_days):
            continue
        if spec.pinned and parts[: spec.pinned] != running[: spec.pinned]:
            continue
        if spec.skip_first_patch and parts[2] == 0:
            continue
        eligible.append((parts, version))
    if not eligible:
        return None
    return max(eligible)[1] if spec.newest else min(eligible)[1]


def draw(rng: random.Random, spec: Spec, soak_days: int) -> Arguments:
    """Versions that sort wrongly as text, with ages near the soak time."""
    versions = ["1.9.0", "1.9.2", "1.9.3", "1.9.9", "1.9.10", "1.9.11", "1.10.0", "1.10.1"]
    versions += ["1.11.4", "2.0.0", "2.0.1", "10.0.2"]
    ages = [0, soak_days - 1, soak_days, soak_days + 1, 40, 90]
    releases = [(version, rng.choice(ages)) for version in rng.sample(versions, rng.randint(0, 7))]
    return rng.choice(["1.9.0", "1.9.2", "1.9.9", "1.10.0"]), releases


FAMILY = CodeFamily(
    name="upgrade-target",
    summary="Choose the next version under pinning and soak-time rules.",
    module="upgrading",
    solve=pick_release,
    draw=draw,
    setting=Setting("number of days that a release must soak", (2, 3, 7, 14, 21)),
    goal="`releases` holds (version, age in days), in any order. A version reads "
    "`MAJOR.MINOR.PATCH`, and its parts compare as numbers. Return the version to move to from "
    "among those that are higher than `current` and meet the rules, or `None` if there is none.",
    rules={
        "edge_soaked": either(
            "Has a release soaked when its age is exactly the limit?",
            yes="A release must be at least `soak_days` old.",
            no="A release must be more than `soak_days` old.",
        ),
        "pinned": Rule(
            "May an upgrade cross a major or minor version?",
            {
                0: "Any major version is allowed.",
                1: "Stay within the current major version.",
                2: "Stay within the current major and minor version.",
            },
        ),
        "skip_first_patch": either(
            "Is the first release of a version line safe?",
            yes="Skip releases whose patch number is 0.",
            no="A patch number of 0 is allowed.",
        ),
        "newest": either(
            "Which of several eligible versions wins?",
            yes="Choose the highest.",
            no="Choose the lowest.",
        ),
    },
    refusals={
        "any version is not three runs of digits parted by dots": [
            ("1.2", []),
            ("1.2.3", [("v1.2.4", 50)]),
            ("1.2.3", [("1.2.4.1", 0)]),
        ],
        "an age is negative": [("1.2.3", [("1.2.4", -1)])],
    },
)
