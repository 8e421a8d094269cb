"""Follow load with a replica count that does not thrash."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def fleet_sizes(spec: Spec, start: int, loads: list[int], capacity: int) -> list[int]:
    if start < 1:
        raise ValueError("start must be at least 1")
    if any(load < 0 for load in loads):
        raise ValueError("a load cannot be negative")
    running = start
    needs: list[int] = []
    sizes: list[int] = []
    for load in loads:
        needs.append(max(spec.fewest, (load + capacity - 1) // capacity))
        if needs[-1] >= running:
            running = min(needs[-1], running * 2) if spec.at_most_double else needs[-1]
        else:
            target = min(running, max(needs[-spec.memory :]))
            running = max(target, running - 1) if spec.shrink_by_one else target
        sizes.append(running)
    return sizes


def draw(rng: random.Random, spec: Spec, capacity: int) -> Arguments:
    """A fleet's size, and loads at or just above a multiple of the capacity."""
    loads = [
        capacity * rng.choice([0, 0, 1, 2, 3, 5, 9]) + rng.choice([0, 0, 1, capacity // 2])
        for _ in range(rng.randint(0, 9))
    ]
    return rng.randint(1, 6), loads


FAMILY = CodeFamily(
    name="replica-scaling",
    summary="Simulate an autoscaler with limits on growing and shrinking.",
    reserved=True,
    module="scaler",
    solve=fleet_sizes,
    draw=draw,
    setting=Setting("number of requests a second that one replica serves", (50, 80, 100, 250)),
    goal="An autoscaler begins with `start` replicas and sees one of `loads` at each tick. Return "
    "the number of replicas after each tick. A tick's need is its load divided by `capacity`, "
    "rounded up. If the need is at least the number running, the fleet grows towards it. "
    "Otherwise it shrinks towards the highest recent need, or stays as it is if that is not lower.",
    rules={
        "fewest": one_of(
            "How few replicas may an idle service have?", "A need is never less than {}.", 1, 2, 3
        ),
        "at_most_double": either(
            "How fast may the autoscaler add replicas?",
            yes="The fleet at most doubles in one tick.",
            no="The fleet grows all the way in one tick.",
        ),
        "memory": one_of(
            "How long does the autoscaler wait before it scales down?",
            "Recent means the last {} ticks, this one included, or all so far if there are fewer.",
            2,
            3,
            4,
        ),
        "shrink_by_one": either(
            "How fast may the autoscaler remove replicas?",
            yes="The fleet shrinks by at most one replica in a tick.",
            no="The fleet shrinks all the way in one tick.",
        ),
    },
    refusals={
        "`start` is less than 1": [(0, [10]), (-2, [])],
        "a load is negative": [(2, [5, -1])],
    },
)
