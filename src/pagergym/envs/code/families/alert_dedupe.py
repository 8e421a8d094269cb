"""Keep repeats of an alert from paging again."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either


def worth_paging(spec: Spec, alerts: list[tuple[int, str, str]], quiet_s: int) -> list[int]:
    times = [at for at, _, _ in alerts]
    if times != sorted(times):
        raise ValueError("times must not go backwards")
    if any(not name for _, name, _ in alerts):
        raise ValueError("an alert needs a name")
    since: dict[object, int] = {}
    paged: list[int] = []
    for index, alert in enumerate(alerts):
        at, name = alert[:2]
        if spec.fold_case:
            name = name.lower()
        key = (name, alert[2]) if spec.by_host else name
        fresh = key not in since or (
            at - since[key] >= quiet_s if spec.pages_on_edge else at - since[key] > quiet_s
        )
        if fresh:
            paged.append(index)
        if fresh or spec.extend:
            since[key] = at
    return paged


def draw(rng: random.Random, spec: Spec, quiet_s: int) -> Arguments:
    """Repeats of a few alerts, often exactly one quiet period apart."""
    at = 0
    alerts = []
    for _ in range(rng.randint(0, 7)):
        at += rng.choice([0, 1, quiet_s // 2, quiet_s // 2, quiet_s, quiet_s + 1])
        name = rng.choice(["DiskLow", "DiskLow", "DiskLow", "disklow", "Down"])
        alerts.append((at, name, rng.choice(["a", "a", "a", "b"])))
    return (alerts,)


FAMILY = CodeFamily(
    name="alert-dedupe",
    summary="Suppress repeats of an alert within a quiet period.",
    module="quieting",
    solve=worth_paging,
    draw=draw,
    setting=Setting("quiet period after a page in seconds", range(60, 660, 60)),
    goal="`alerts` holds (second, name, host) in time order. Return the indexes, from 0, of those "
    "that page. An alert pages unless it falls in the quiet period of the same alert, which lasts "
    "`quiet_s` seconds.",
    rules={
        "by_host": either(
            "What makes two alerts duplicates?",
            yes="Two alerts are the same if their names and hosts match.",
            no="Two alerts are the same if their names match, whatever the host.",
        ),
        "fold_case": either(
            "Does letter case matter in an alert's name?",
            yes="Names match whatever their letter case.",
            no="Names that differ in letter case do not match.",
        ),
        "extend": either(
            "Does a suppressed alert extend the quiet period?",
            yes="Every occurrence starts the quiet period again, whether or not it pages.",
            no="Only an occurrence that pages starts the quiet period.",
        ),
        "pages_on_edge": either(
            "Does an alert page exactly at the end of the quiet period?",
            yes="An alert exactly `quiet_s` after the period's start pages.",
            no="An alert exactly `quiet_s` after the period's start is still suppressed.",
        ),
    },
    refusals={
        "a time is earlier than the one before it": [([(9, "Down", "a"), (8, "Up", "b")],)],
        "a name is empty": [([(0, "", "a")],)],
    },
)
