"""What a family of coding tasks is made of."""

from __future__ import annotations

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from pagergym.core.environment import TIERS, Family

Arguments = tuple[Any, ...]


class Spec(SimpleNamespace):
    """One task's choice for each rule of its family, as attributes."""


@dataclass(frozen=True)
class Rule:
    """A point on which one task's brief differs from another's."""

    question: str
    """What a careful engineer would ask about it."""
    sentences: Mapping[Any, str]
    """How the brief words each choice."""


def either(question: str, *, yes: str, no: str) -> Rule:
    """A rule with two readings."""
    return Rule(question, {True: yes, False: no})


def one_of(question: str, sentence: str, *values: int | str) -> Rule:
    """A rule whose readings differ in one value."""
    return Rule(question, {value: sentence.format(value) for value in values})


@dataclass(frozen=True)
class Setting:
    """A number that differs by service. Above `easy`, it comes from the in-house library."""

    meaning: str
    values: Sequence[int]
    """At least three."""


@dataclass(frozen=True, kw_only=True)
class CodeFamily(Family):
    """One function, with the rules that a seed chooses for it."""

    tiers: tuple[str, ...] = (*TIERS, "expert")
    module: str
    solve: Callable[..., Any]
    """The truth: takes a `Spec`, the inputs, and last the setting.

    Its source, with the spec folded in, is also the reference solution. So it may use only
    builtins and its module's imports from the standard library, and it returns no tuples.
    """
    draw: Callable[[random.Random, Spec, int], Arguments]
    """Valid inputs for a spec and a setting, often on the edge of a rule."""
    setting: Setting
    goal: str
    """The part of the brief that every task shares."""
    rules: Mapping[str, Rule]
    refusals: Mapping[str, Sequence[Arguments]]
    """Each condition for `ValueError`, with inputs that meet it under every spec."""

    def draw_spec(self, rng: random.Random) -> Spec:
        """One reading of each rule."""
        return Spec(**{name: rng.choice(list(rule.sentences)) for name, rule in self.rules.items()})

    def misreadings(self, spec: Spec) -> Iterator[tuple[str, Spec]]:
        """Every spec that gets exactly one rule wrong, with that rule's name."""
        for name, rule in self.rules.items():
            for value in rule.sentences:
                if value != getattr(spec, name):
                    yield name, Spec(**vars(spec) | {name: value})
