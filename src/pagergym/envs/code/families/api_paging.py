"""Follow cursors through an API that repeats items and sometimes loops."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def collect(spec: Spec, pages: dict[str, tuple[list[str], str | None]], most: int) -> list[str]:
    if "start" not in pages:
        raise ValueError("there is no first page")
    if any(link is not None and link not in pages for _, link in pages.values()):
        raise ValueError("a cursor leads nowhere")
    items: list[str] = []
    visited: set[str] = set()
    cursor: str | None = "start"
    while cursor is not None and cursor not in visited and len(items) < most:
        visited.add(cursor)
        batch, cursor = pages[cursor]
        if spec.stop_on_empty and not batch:
            break
        for item in batch:
            if item.startswith(spec.tombstone) or (spec.unique and item in items):
                continue
            items.append(item)
    return items if spec.whole_pages else items[:most]


def draw(rng: random.Random, spec: Spec, most: int) -> Arguments:
    """Pages that may be empty, or link back to an earlier one."""
    cursors = ["start", *rng.sample(["c1", "c2", "c3", "c4"], rng.randint(0, 4))]
    links = [*cursors[1:], rng.choice([None, None, rng.choice(cursors)])]
    items = [*"abcdefgh", "~a", "!b", "-c"]
    pages = [
        (cursor, (rng.choices(items, k=rng.choice([0, 2, 3, 3, 4])), link))
        for cursor, link in zip(cursors, links, strict=True)
    ]
    rng.shuffle(pages)
    return (dict(pages),)


FAMILY = CodeFamily(
    name="api-paging",
    summary="Collect items from a paged API without looping or overshooting.",
    module="cursors",
    solve=collect,
    draw=draw,
    setting=Setting("number of items to fetch from a listing", (3, 4, 5, 6, 8)),
    goal="`pages` records an API's answers: for each cursor, (items, next cursor). Begin at the "
    "cursor `start` and return the items that you keep, in order. Fetch no further page once the "
    "next cursor is `None` or has been fetched before, or once you have kept `most` items or more.",
    rules={
        "tombstone": one_of(
            "Which items in a page are deleted?",
            "Items that start with `{}` are deleted: skip them.",
            "~",
            "!",
            "-",
        ),
        "unique": either(
            "Can an item repeat across pages?",
            yes="Skip an item that you have kept already.",
            no="Keep repeated items.",
        ),
        "stop_on_empty": either(
            "Does an empty page end the listing?",
            yes="A page whose list of items is `[]` ends the listing.",
            no="An empty page does not end the listing.",
        ),
        "whole_pages": either(
            "Is the last page cut at the limit?",
            yes="Finish every page that you fetch, even if that gives more than `most` items.",
            no="Never return more than `most` items.",
        ),
    },
    refusals={
        "there is no page `start`": [({},), ({"c1": (["a"], None)},)],
        "any page, fetched or not, has a next cursor that is neither `None` nor in `pages`": [
            ({"start": (["a"], "c9")},),
            ({"start": (["a"], None), "c1": ([], "c9")},),
        ],
    },
)
