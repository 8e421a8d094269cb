"""Replay calls through a breaker that opens, waits and probes."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def replay(spec: Spec, calls: list[tuple[int, bool]], threshold: int) -> list[str]:
    times = [at for at, _ in calls]
    if times != sorted(times):
        raise ValueError("times must not go backwards")
    outcomes: list[str] = []
    failures = 0
    opened: int | None = None
    for at, works in calls:
        if opened is not None and (
            at - opened < spec.cooldown if spec.probe_on_edge else at - opened <= spec.cooldown
        ):
            outcomes.append("blocked")
            if spec.blocked_extends:
                opened = at
        elif works:
            outcomes.append("ok")
            failures = 0 if spec.success_resets or opened is not None else max(0, failures - 1)
            opened = None
        else:
            outcomes.append("failed")
            failures += 1
            if failures >= threshold:
                opened = at
    return outcomes


def draw(rng: random.Random, spec: Spec, threshold: int) -> Arguments:
    """Calls that mostly fail, often just as the cooldown ends."""
    at = 0
    calls = []
    for _ in range(rng.randint(0, 12)):
        at += rng.choice([1, spec.cooldown // 2, spec.cooldown + rng.choice([-1, 0, 0, 1])])
        calls.append((at, rng.random() < 0.25))
    return (calls,)


FAMILY = CodeFamily(
    name="circuit-breaker",
    summary="Simulate a breaker's closed, open and probing states.",
    reserved=True,
    module="fuse",
    solve=replay,
    draw=draw,
    setting=Setting("number of failures that opens the breaker", (3, 4, 5)),
    goal="`calls` holds (second, whether the call would work) in time order. Return `ok`, `failed` "
    "or `blocked` for each. The breaker starts closed, with a count of 0. A failure adds 1, and "
    "when the count reaches `threshold` the breaker opens and a cooldown starts. Calls in the "
    "cooldown are blocked. The first call after it goes through as a probe: success closes the "
    "breaker with a count of 0, and failure starts a new cooldown.",
    rules={
        "cooldown": one_of(
            "How long does the breaker stay open?", "A cooldown lasts {} seconds.", 10, 20, 30, 60
        ),
        "probe_on_edge": either(
            "Is a call exactly at the end of the cooldown a probe?",
            yes="A call exactly one cooldown after its start is a probe.",
            no="A call exactly one cooldown after its start is still blocked.",
        ),
        "success_resets": either(
            "What does a success do to the breaker's failure count?",
            yes="While closed, a success sets the count to 0.",
            no="While closed, a success takes 1 off the count, down to 0.",
        ),
        "blocked_extends": either(
            "Does a blocked call keep the breaker open for longer?",
            yes="A blocked call starts the cooldown again.",
            no="A blocked call changes nothing.",
        ),
    },
    refusals={"a time is earlier than the one before it": [([(5, True), (4, True)],)]},
)
