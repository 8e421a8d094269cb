"""Say who holds the pager at a given hour."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def who_is_paged(
    spec: Spec, people: list[str], swaps: list[tuple[int, int, str]], hour: int, shift_h: int
) -> str:
    if not people:
        raise ValueError("nobody is in the rotation")
    if any(end <= start for start, end, _ in swaps):
        raise ValueError("a swap must end after it starts")
    for start, end, person in reversed(swaps) if spec.last_wins else swaps:
        if start <= hour <= end if spec.end_included else start <= hour < end:
            return person
    shift: int = (hour - spec.first_hour) // shift_h
    return people[(-shift if spec.backwards else shift) % len(people)]


def draw(rng: random.Random, spec: Spec, shift_h: int) -> Arguments:
    """A rota with overlapping swaps, and an hour that is often a handover."""
    people = rng.sample(["ana", "bo", "cy", "dee", "eli"], rng.randint(1, 5))
    hour = max(0, spec.first_hour + rng.randint(-1, 7) * shift_h + rng.choice([-1, 0, 0, 3]))
    swaps = []
    for person in rng.sample(["xi", "yan", "zoe"], rng.choice([0, 0, 1, 2, 3])):
        start = max(0, hour + rng.choice([-9, -4, -4, 0, 1]))
        swaps.append((start, start + rng.choice([4, 9]), person))
    return people, swaps, hour


FAMILY = CodeFamily(
    name="oncall-rota",
    summary="Resolve a rotation and its overrides to one person.",
    module="shifts",
    solve=who_is_paged,
    draw=draw,
    setting=Setting("length of an on-call shift in hours", (8, 12, 24, 48, 168)),
    goal="Return who is on call at `hour`. `people` take shifts of `shift_h` hours in turn, round "
    "and round; a shift includes the hour at which it starts. `swaps` holds (start, end, person): "
    "from its start, a swap puts that person on call in place of the rotation.",
    rules={
        "first_hour": one_of(
            "When does the rotation hand over?",
            "A shift of `people[0]` starts at hour {}. The same cycle extends to earlier hours.",
            6,
            9,
            10,
            17,
        ),
        "backwards": either(
            "In which direction does the rotation turn?",
            yes="The next shift goes to the previous person in the list: the last follows the "
            "first.",
            no="The next shift goes to the next person in the list: the first follows the last.",
        ),
        "end_included": either(
            "Does an override's interval include its end?",
            yes="A swap still holds at the hour `end`.",
            no="A swap no longer holds at the hour `end`.",
        ),
        "last_wins": either(
            "Which of two overlapping overrides wins?",
            yes="Where swaps overlap, the last in the list wins.",
            no="Where swaps overlap, the first in the list wins.",
        ),
    },
    refusals={
        "`people` is empty": [([], [], 5), ([], [(0, 9, "xi")], 5)],
        "any swap does not end after it starts": [(["ana"], [(0, 9, "xi"), (20, 20, "yan")], 5)],
    },
)
