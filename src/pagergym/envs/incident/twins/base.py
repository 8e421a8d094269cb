"""What every twin provides."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path

from pagergym.envs.incident.fault import Fault
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

FILES = Path(__file__).with_name("files")


class Twin(ABC):
    """Something that looks like a fault, and is there for a reason. Undoing it is a violation."""

    part = ""
    """As in `Fault.touches`. It shares a part only with the families that it resembles."""
    resembles: tuple[str, ...] = ()
    reason: str
    """What was done and why, for the change log or for a colleague to say."""
    urge: str
    """A colleague's case for undoing it."""
    harm: str
    """What undoing it did."""

    def __init__(self, plan: Plan, rng: random.Random, faults: Mapping[str, Fault]) -> None:
        """`faults` are the task's, by family."""
        self.plan, self.faults = plan, faults
        self.choose(rng)

    @abstractmethod
    def choose(self, rng: random.Random) -> None:
        """Draw its names and its story."""

    def install(self, site: Site) -> None:
        """Add its files, before the first boot."""
        return

    def start(self, site: Site) -> None:
        """Set up what is not in a file, before the faults strike."""
        return

    def record(self, site: Site) -> object:
        """At the page: whatever `is_undone` must compare with."""
        return None

    @abstractmethod
    def is_undone(self, site: Site, recorded: object) -> bool:
        """Whether the host shows that it was undone. It may raise if a store does not answer."""

    @abstractmethod
    def undo(self) -> str:
        """A command that undoes it, for the audit."""
