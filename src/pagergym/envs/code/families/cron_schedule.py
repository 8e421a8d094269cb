"""List the next runs of a two-field cron expression."""

from __future__ import annotations

import random
import re

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either


def next_runs(spec: Spec, expression: str, now: str, count: int) -> list[str]:
    fields = expression.split()
    if len(fields) != 2:
        raise ValueError("expected two fields")
    if spec.hour_first:
        fields.reverse()
    chosen: list[set[int]] = []
    for field, size in zip(fields, (60, 24), strict=True):
        values: set[int] = set()
        for item in field.split(","):
            found = re.fullmatch(r"(\d+)|(?:\*|(\d+)-(\d+))(?:/(\d+))?", item)
            if not found:
                raise ValueError(f"cannot read {item!r}")
            low = int(found[1] or found[2] or 0)
            high = int(found[1] or found[3] or size - 1)
            step = int(found[4] or 1)
            if step == 0 or low > high or high >= size:
                raise ValueError(f"{item!r} is out of range")
            if spec.step_from_start:
                values.update(range(low, high + 1, step))
            else:
                values.update(value for value in range(low, high + 1) if value % step == 0)
        chosen.append(values)
    day = sorted(hour * 60 + minute for minute in chosen[0] for hour in chosen[1])
    start = int(now[:2]) * 60 + int(now[3:])
    runs = [at for at in day if (at >= start if spec.include_now else at > start)]
    if spec.wrap:
        runs += day[:count] * count
    return [f"{at // 60:02}:{at % 60:02}" for at in runs[:count]]


def draw(rng: random.Random, spec: Spec, count: int) -> Arguments:
    """An expression with steps, ranges or lists, and a time of day."""
    minutes = rng.choice(["0", "30", "*/15", "*/25", "5-50/20", "10,40", "10-12", "59,0-30/30"])
    hours = rng.choice(["*", "9", "*/6", "1-23/4", "9-17", "22,3", "7-20/5"])
    expression = f"{hours} {minutes}" if spec.hour_first else f"{minutes} {hours}"
    return expression, f"{rng.choice([0, 9, 12, 17, 22, 23]):02}:{rng.choice([0, 10, 30, 47]):02}"


FAMILY = CodeFamily(
    name="cron-schedule",
    summary="Expand a cron expression into its next run times.",
    module="timetable",
    solve=next_runs,
    draw=draw,
    setting=Setting("number of upcoming runs to show", (2, 3, 4, 5)),
    goal="Return the next `count` run times of a daily job, soonest first. `now` and the results "
    "read `HH:MM`. `expression` has two fields parted by a space: minutes (0 to 59) and hours "
    "(0 to 23). A field is a comma-separated list of items. An item is a number, `*`, a range "
    "`A-B` that includes both ends, `*/STEP` or `A-B/STEP`.",
    rules={
        "hour_first": either(
            "In which order do the cron fields come?",
            yes="The hours field comes first.",
            no="The minutes field comes first.",
        ),
        "step_from_start": either(
            "Where does a step in a cron range start?",
            yes="A step counts from the start of its range: `3-12/4` is 3, 7, 11.",
            no="A step picks its own multiples from the range: `3-12/4` is 4, 8, 12.",
        ),
        "include_now": either(
            "Is a scheduled run at this very minute upcoming?",
            yes="A run at exactly `now` is the first result.",
            no="Today's run at exactly `now` is past.",
        ),
        "wrap": either(
            "Does the schedule go on past midnight?",
            yes="Go on into the following days as far as needed, so a time may repeat.",
            no="Stop at the end of today, even with fewer than `count` results.",
        ),
    },
    refusals={
        "there are not two fields, or an item has none of those forms": [
            ("5", "10:00"),
            ("* * *", "10:00"),
            ("x 5", "10:00"),
        ],
        "a number or range leaves its field's bounds, a range runs backwards, or a step is 0": [
            ("60 5", "10:00"),
            ("24 24", "10:00"),
            ("9-3 5", "10:00"),
            ("*/0 5", "10:00"),
        ],
    },
)
