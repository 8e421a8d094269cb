"""What the agent is paged with from `medium` up. Many families share each page."""

from __future__ import annotations

from typing import NamedTuple


class Page(NamedTuple):
    """An alert that names a symptom, and some things that support may say of it."""

    alert: str
    complaints: tuple[str, ...]


STRAIN = Page(
    "monitoring: the shop is using more of something than its objectives allow",
    (
        "The platform team says that our graphs look wrong, and would like that to stop.",
        "Few complaints so far, but the last time that this paged, the site fell over.",
    ),
)
FAILURES = Page(
    "monitoring: some requests or jobs fail, or take too long",
    (
        "Some customers say that the site lets them down. It works whenever I try it.",
        "We are getting more complaints than usual, and I cannot see a pattern in them.",
    ),
)
BOOKS = Page(
    "monitoring: money and stock do not reconcile",
    (
        "Finance cannot close the day's books, and says that the gap is growing.",
        "Finance says that the figures are off, and wants to know whether it is our code.",
    ),
)
