"""A rule of a shop's own: its commit, its line in the README, and its hidden test."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.source.diffs import paths_in
from pagergym.envs.patch.source.healthy import FILES
from pagergym.systems.templates import fill, read_template

Value = int | str


@dataclass(frozen=True, eq=False)
class Rule:
    """Its commit is files/rules/NAME.diff: a message, and then a diff that may hold `{{value}}`."""

    name: str
    owner: str
    text: str
    """Its line in the README. `{}` stands for the value."""
    test: Callable[[Probe, Any], None]
    """Raises `FailedError` unless the shop keeps the rule with exactly this value."""
    values: Sequence[Value] = ("",)
    about: str = ""
    """What a ticket calls the value. No customer sees a rule that has none."""

    @property
    def message(self) -> str:
        """The commit's message, which gives the reason for the rule."""
        return self._commit.partition("--- ")[0].strip()

    @property
    def paths(self) -> list[str]:
        """The files that hold its code."""
        return paths_in(self._commit)

    def diff(self, value: Value) -> str:
        """The code that keeps the rule with this value."""
        return fill(self._commit, {"value": value})

    @property
    def _commit(self) -> str:
        return read_template(FILES / "rules" / f"{self.name}.diff")


@dataclass(frozen=True)
class ShopRule:
    """A rule as one shop has it. Its four values differ only if there is a ticket about it."""

    rule: Rule
    right: Value
    coded: Value
    documented: Value
    """If the README is out of date, the rule's owner says so at the page."""
    expected: Value
    """By the customer who wrote the ticket, who may be mistaken."""

    @property
    def has_ticket(self) -> bool:
        """Whether a customer expected something else than the code does."""
        return self.expected != self.coded
