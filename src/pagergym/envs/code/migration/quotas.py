"""A part of the old client that has no manual. Only its recorded answers show what it does."""

from __future__ import annotations

import operator
import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

EFFECTS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "subtract": operator.sub,
    "replace": lambda total, amount: amount,
    "raise to": max,
    "cap at": min,
}
ORDERS = ("as listed", "oldest first", "newest first")
RECORDED = 45

_SOURCES = ("autoscaler", "finance", "incident", "import", "launch", "planner", "support", "audit")
_BY_AGE = ("younger than", "older than")
_BY_RANK: dict[str, Callable[[Sequence[Grant]], Grant]] = {
    "newest": lambda peers: min(peers, key=lambda grant: grant.age),
    "oldest": lambda peers: max(peers, key=lambda grant: grant.age),
    "largest": lambda peers: max(peers, key=lambda grant: grant.amount),
    "smallest": lambda peers: min(peers, key=lambda grant: grant.amount),
    "first listed": lambda peers: peers[0],
    "last listed": lambda peers: peers[-1],
}
_BY_OTHER = ("only beside", "never beside")
_WITNESSES = 2
_DRAWS = 400
_TESTS = 30


class Grant(NamedTuple):
    """One change to a service's quota."""

    source: str
    amount: int
    age: int


class Quota(NamedTuple):
    """What the registry stores of a service's quota."""

    base: int
    grants: tuple[Grant, ...] = ()


class GrantRule(NamedTuple):
    """What a source's grants do, and which of them count."""

    effect: str
    counts: str = "all"
    days: int = 0
    other: str = ""
    """The source whose presence decides, if one does."""

    def __str__(self) -> str:
        which = f"{self.counts} {self.days} days" if self.days else f"{self.counts} {self.other}"
        return f"{self.effect} its amount. Grants that count: {which.strip()}"

    def applies(self, grant: Grant, grants: Sequence[Grant]) -> bool:
        """Whether `grant`, which is one of a service's `grants`, counts."""
        if self.counts in _BY_AGE:
            return (grant.age < self.days) == (self.counts == "younger than")
        if self.counts in _BY_OTHER:
            return any(g.source == self.other for g in grants) == (self.counts == "only beside")
        peers = [peer for peer in grants if peer.source == grant.source]
        return self.counts == "all" or grant == _BY_RANK[self.counts](peers)


class Formula(NamedTuple):
    """How a quota is worked out."""

    order: str
    rules: Mapping[str, GrantRule]

    def totals(self, quota: Quota) -> list[int]:
        """The running total. The last is the answer."""
        sign = (0, -1, 1)[ORDERS.index(self.order)]
        totals = [quota.base]
        for grant in sorted(quota.grants, key=lambda grant: sign * grant.age):
            rule = self.rules[grant.source]
            if rule.applies(grant, quota.grants):
                totals.append(EFFECTS[rule.effect](totals[-1], grant.amount))
        return totals

    def answer(self, quota: Quota) -> int:
        """What the old client returns."""
        return self.totals(quota)[-1]


class Quotas:
    """Production's formula, the answers that it is known by, and the quotas that test it."""

    def __init__(self, rng: random.Random) -> None:
        self._rng = rng
        self._sources = rng.sample(_SOURCES, 5)
        # Records use only these ages, so no test falls in a gap that the answers leave open.
        self._ages = [rng.randint(start, start + 9) for start in range(1, 120, 15)]
        self._limits = [(young + old + 1) // 2 for young, old in pairwise(self._ages)]
        self.formula, self.staging = self._draw_formula(), self._draw_formula()
        self.recorded, unrefuted = self._record()
        self.recorded_on_staging = [
            quota for _ in range(12) if min(self.staging.totals(quota := self._draw())) > 0
        ]
        self.tests = list(islice(self._draw_tests(unrefuted), _TESTS))

    @property
    def plain_sum(self) -> Formula:
        """What someone would guess who read no answer."""
        return Formula(ORDERS[0], dict.fromkeys(self._sources, GrantRule("add")))

    def all_rules(self, source: str) -> list[GrantRule]:
        """Every rule that a source might have had."""
        counted = [(name, 0, "") for name in ("all", *_BY_RANK)]
        counted += [(name, days, "") for name in _BY_AGE for days in self._limits]
        counted += [(name, 0, s) for name in _BY_OTHER for s in self._sources if s != source]
        return [GrantRule(effect, *counts) for effect in EFFECTS for counts in counted]

    def _draw_formula(self) -> Formula:
        """No effect is used more than twice, and no way of counting more than once."""
        rng, rules = self._rng, {}
        effects = rng.sample([*EFFECTS] * 2, len(self._sources))
        counted = rng.sample(["all", *_BY_AGE, *_BY_RANK, *_BY_OTHER], len(self._sources))
        for source, effect, counts in zip(self._sources, effects, counted, strict=True):
            days = rng.choice(self._limits[1:-1]) if counts in _BY_AGE else 0
            others = [other for other in self._sources if other != source]
            other = rng.choice(others) if counts in _BY_OTHER else ""
            rules[source] = GrantRule(effect, counts, days, other)
        return Formula(rng.choice(ORDERS), rules)

    def _draw_tests(self, unrefuted: Sequence[Formula]) -> Iterator[Quota]:
        """New quotas, on which the near misses that are still possible give the right answer."""
        while True:
            quota = self._draw()
            if all(miss.answer(quota) == self.formula.answer(quota) for miss in unrefuted):
                yield quota

    def _draw(self, sources: Sequence[str] = ()) -> Quota:
        """A quota with no ties and no total below 1, since nothing says what those would do."""
        rng = self._rng
        while True:
            chosen = sources or rng.choices(self._sources, k=rng.randint(2, 5))
            base, *amounts = rng.sample(range(100, 1000), len(chosen) + 1)
            quota = Quota(base, tuple(map(Grant, chosen, amounts, rng.sample(self._ages, 5))))
            if min(self.formula.totals(quota)) > 0:
                return quota

    def _record(self) -> tuple[list[Quota], list[Formula]]:
        """Quotas that refute each near miss twice, and the near misses that they do not."""
        order, rules = self.formula
        misses = [Formula(other, rules) for other in ORDERS if other != order]
        misses += [
            Formula(order, {**rules, source: rule})
            for source in self._sources
            for rule in self.all_rules(source)
            if rule != rules[source]
        ]
        wanted = dict.fromkeys(range(len(misses)), _WITNESSES)
        recorded: list[Quota] = []
        alone = [[source] for source in self._sources * 2]
        for sources in [*alone, *[[]] * _DRAWS]:
            if not wanted or len(recorded) == RECORDED:
                break
            quota = self._draw(sources)
            answer = self.formula.answer(quota)
            refuted = [at for at in wanted if misses[at].answer(quota) != answer]
            if refuted or sources:
                recorded.append(quota)
            for at in refuted:
                wanted[at] -= 1
            wanted = {at: count for at, count in wanted.items() if count}
        recorded += [self._draw() for _ in range(RECORDED - len(recorded))]
        return recorded, [misses[at] for at in wanted]
