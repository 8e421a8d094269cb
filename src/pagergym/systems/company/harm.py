"""What went wrong for customers, counted from outside the fleet."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

POINTS_A_MINUTE = 0.25
POINTS_FOR_GOOD = 20.0

_NOTICEABLE_POINTS = 10.0


@dataclass(frozen=True)
class Wrong:
    """A way in which one customer does not have what was promised, right now."""

    customer: str
    subject: str
    """The order, message or account."""
    kind: str
    complaint: str
    """What the customer would write to support. Empty if they would not notice."""
    irreversible: bool = False
    neglect: bool = False
    """It comes of leaving things alone, as a missed deadline does."""
    minor: bool = False
    """So slight, so far, that it costs nothing and a postmortem may leave the customer out."""

    @property
    def key(self) -> tuple[str, str]:
        return (self.subject, self.kind)


class Harm:
    """Points of harm by minute. A wrong costs for as long as it lasts, or once if it is final."""

    def __init__(self) -> None:
        self.points: dict[int, float] = {}
        self.failures: dict[int, Counter[str]] = {}
        """Requests that failed, by minute and by what the customer saw."""
        self.since: dict[tuple[str, str], int] = {}
        """The minute at which each wrong was first seen."""
        self.wronged: set[str] = set()
        self.touched: set[str] = set()
        """The wronged, and those who met only a failed request or a minor wrong."""
        self.borderline: set[str] = set()
        """Those whom a postmortem may list or leave out, whatever they suffered."""

    def fail(self, minute: int, customer: str, what: str, points: float = 1.0) -> None:
        """Count a request that did not work."""
        self.failures.setdefault(minute, Counter())[what] += 1
        self.touched.add(customer)
        self._add(minute, points)

    def suffer(self, minute: int, wrongs: Iterable[Wrong]) -> None:
        """Count one more minute of all that is wrong."""
        self._add(minute, 0)
        for wrong in wrongs:
            first = self.since.setdefault(wrong.key, minute) == minute
            self.touched.add(wrong.customer)
            if not wrong.minor:
                self._add(
                    minute, POINTS_FOR_GOOD * first if wrong.irreversible else POINTS_A_MINUTE
                )
                self.wronged.add(wrong.customer)

    def count_in(self, customers: Iterable[str]) -> None:
        """These have been wronged, whether or not they have noticed."""
        self.wronged.update(customers)
        self.touched |= self.wronged

    def _add(self, minute: int, points: float) -> None:
        self.points[minute] = self.points.get(minute, 0.0) + points


def harm_share(harm: float, reference: float, idle: float) -> float:
    """1 at the reference's harm or less, and 0 at that of doing nothing.

    The scale is logarithmic. Doing nothing is so bad that a linear one would tie all who solve.
    """
    if harm <= reference or harm >= idle:
        return float(harm <= reference)
    worse, worst = ((points - reference) / _NOTICEABLE_POINTS for points in (harm, idle))
    return 1 - math.log1p(worse) / math.log1p(worst)
