"""Choose the backups to delete, which is the one mistake with no undo."""

from __future__ import annotations

import random
from datetime import date, timedelta

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def to_delete(spec: Spec, backups: list[str], today: str, keep_days: int) -> list[str]:
    now = date.fromisoformat(today)
    days = sorted(date.fromisoformat(backup) for backup in backups)
    if len(set(days)) != len(days):
        raise ValueError("a date appears twice")
    if days and days[-1] > now:
        raise ValueError("a backup is from the future")
    monthly: dict[tuple[int, int], date] = {}
    for day in days if spec.last_of_month else reversed(days):
        monthly[day.year, day.month] = day
    kept = {*monthly.values(), *days[-spec.newest :]}
    cutoff = now - timedelta(days=keep_days)
    expired = [day for day in days if (day < cutoff if spec.keep_edge else day <= cutoff)]
    doomed = [day.isoformat() for day in expired if day not in kept]
    return doomed if spec.oldest_first else doomed[::-1]


def draw(rng: random.Random, spec: Spec, keep_days: int) -> Arguments:
    """Backup dates that cluster around the last day kept, and today's date."""
    today = date(2031, 1, 1) + timedelta(days=rng.randint(0, 90))
    ages = sorted({0, 1, *range(keep_days - 3, keep_days + 3), 35, 36, 50, 365, 366})
    chosen = rng.sample(ages, rng.randint(0, 11))
    return [str(today - timedelta(days=age)) for age in chosen], str(today)


FAMILY = CodeFamily(
    name="backup-retention",
    summary="Apply a daily and monthly retention policy to dated backups.",
    module="pruning",
    solve=to_delete,
    draw=draw,
    setting=Setting("number of days for which backups are kept", (5, 7, 10, 14, 21)),
    goal="`backups` holds the date of each backup, in any order. Dates read `YYYY-MM-DD`. Return "
    "the backups that no rule keeps.",
    rules={
        "keep_edge": either(
            "Is a backup kept on the last day of its retention?",
            yes="Keep backups that are at most `keep_days` days old.",
            no="Keep backups that are less than `keep_days` days old.",
        ),
        "last_of_month": either(
            "Which backup stands for its month?",
            yes="Keep the latest backup of each calendar month of each year.",
            no="Keep the earliest backup of each calendar month of each year.",
        ),
        "newest": one_of(
            "What is kept when every backup has expired?",
            "Keep the {} newest backups, however old.",
            2,
            3,
            4,
        ),
        "oldest_first": either(
            "In which order are backups deleted?",
            yes="List the oldest first.",
            no="List the newest first.",
        ),
    },
    refusals={
        "a backup's date appears twice, or is after `today`": [
            (["2031-01-02", "2031-01-02"], "2031-02-01"),
            (["2031-02-02", "2031-01-02"], "2031-02-01"),
        ],
    },
)
