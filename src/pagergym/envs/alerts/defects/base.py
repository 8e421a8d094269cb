"""A defect is a kind of mistake. A fault is one defect in one place."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from pagergym.envs.alerts.company import Company
from pagergym.envs.alerts.standards import Standard
from pagergym.envs.alerts.standards.routing import Config
from pagergym.systems.monitoring.rule import Rule


@dataclass
class Draft:
    """The part of a repo that is graded, before it is written out."""

    rules: dict[str, list[Rule]]
    """For each standard alert's name, its recording rules and the alert."""
    routing: Config

    def set_hold(self, standard: Standard, hold: str) -> None:
        rules = self.rules[standard.name]
        rules[-1] = replace(rules[-1], hold=hold)


@dataclass(frozen=True, eq=False, kw_only=True)
class Fault:
    """One defect in one place."""

    defect: str
    subjects: tuple[str, ...]
    """What the grader finds wrong because of it. It breaks nothing else."""
    apply: Callable[[Draft], None]
    weight: int
    symptom: str = ""
    """What people noticed, naming no rule. For a standard alert, a key of `SYMPTOMS`."""
    remedy: str = ""
    """What is wanted, spelt out."""
    standard: Standard | None = None
    phase: str = "outage"
    """For a fault in a standard alert, the phase that shows it."""
    excludes: tuple[str, ...] = ()
    """Further places where no other fault may be."""
    needs_data: bool = False
    """The repo's files do not say how to fix it."""


class Defect(ABC):
    """A kind of mistake."""

    name: str
    background: bool = True
    """Any family may draw it, and not only those that list it."""

    @abstractmethod
    def faults(self, company: Company, standards: Sequence[Standard]) -> Iterator[Fault]:
        """Every place where it could be."""
