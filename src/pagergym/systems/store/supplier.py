"""What the bank and the warehouse share: records by order, and bad days."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from typing import ClassVar, Protocol, TypeVar

from pagergym.systems.company.company import Company
from pagergym.systems.company.outside import RefusedError, Request

MAX_RECORDS = 20_000

_TOOK_EFFECT = 0.75


class Record(Protocol):
    """A line of a supplier's ledger."""

    reference: str
    minute: int


R = TypeVar("R", bound=Record)


class Supplier(ABC):
    """An HTTP service whose answers may get lost."""

    name: ClassVar[str]

    def __init__(self, company: Company) -> None:
        self.timeout_rate = 0.0
        self.answers_to_lose: set[str] = set()
        """Calls that will take effect the next time, and whose answer will then be lost."""
        self._company = company
        self._calls: Counter[str] = Counter()
        self._records = 0
        for result in ("ok", "timeout", "refused"):
            self.count(result, 0)

    @abstractmethod
    def handle(self, request: Request) -> object:
        """The answer to a call."""

    def __call__(self, request: Request) -> object:
        try:
            answer = self.handle(request)
        except RefusedError as error:
            self.count("timeout" if error.status == 504 else "refused")
            raise
        self.count("ok")
        return answer

    def count(self, result: str, calls: int = 1) -> None:
        self._company.counters[f'{self.name}_calls_total{{result="{result}"}}'] += calls

    def loses_answer(self, call: str) -> bool:
        """Whether this call takes effect and its answer is lost. It raises if it takes none.

        It is drawn for each call and try, so that the order of the calls does not matter.
        """
        self._calls[call] += 1
        if call in self.answers_to_lose:
            self.answers_to_lose.remove(call)
            return True
        rng = self._company.rng(f"{self.name} {call} {self._calls[call]}")
        # Never thrice running, or luck alone could make a customer miss a deadline.
        lost = rng.random() < self.timeout_rate and self._calls[call] % 3 != 0
        if lost and rng.random() > _TOOK_EFFECT:
            raise timeout()
        return lost

    def next_id(self, prefix: str) -> str:
        self._records += 1
        if self._records > MAX_RECORDS:
            raise RefusedError(429, "this account has reached its daily limit")
        return f"{prefix}_{70_000 + self._records}"

    def matching(self, records: Iterable[R], request: Request) -> list[R]:
        """Those that a list's `reference` and `since` ask for."""
        for name in request.query.keys() - {"reference", "since"}:
            raise RefusedError(400, f"lists take reference and since, and not {name[:40]}")
        reference, since = request.query.get("reference"), request.query.get("since", "00:00")
        if not re.fullmatch(r"[0-9]{2}:[0-9]{2}", since):
            raise RefusedError(400, "since must be HH:MM")
        clock = self._company.timeline.clock
        return [r for r in records if reference in (None, r.reference) and clock(r.minute) >= since]


def timeout() -> RefusedError:
    """What a caller gets in place of a lost answer."""
    return RefusedError(504, "gateway timeout")
