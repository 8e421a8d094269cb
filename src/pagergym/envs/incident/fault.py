"""What a fault family provides: how it breaks the shop, how to tell, and how it is put right."""

from __future__ import annotations

import random
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from pagergym.core.environment import Family
from pagergym.envs.incident.relapse import Relapse
from pagergym.systems.shop import FUNCTIONS

if TYPE_CHECKING:
    from pagergym.systems.shop.plan import Plan
    from pagergym.systems.shop.site import Site

Category = Literal[
    "config",
    "credentials",
    "permissions",
    "capacity",
    "data",
    "lock",
    "deploy",
    "scheduled-job",
    "false-alarm",
]
Severity = Literal["P0", "P1", "P2", "P3"]

TIERS = ("easy", "medium", "hard", "expert")
DRILL = "drill"
"""A tier that only the families in `drill.kinds` have."""

EVERYTHING = FUNCTIONS
THE_API = EVERYTHING[1:]
REDIS_USERS = ("login", "checkout", "fulfilment")
ORDERING = ("checkout", "fulfilment")


class Fault(ABC):
    """One draw of a family. `choose` sets the attributes; the class may give defaults."""

    page: str
    """What monitoring and customers see. Never the cause."""
    alert: str | None = None
    """From `medium` up, the page is one that many families share: see files/pages.yaml.

    This is its key. If None, one of the functions that fail is drawn.
    """
    unit: str
    """The service to look at, which the page names on the easy tier."""
    culprits: Sequence[str]
    """Fair names for the cause, the most exact first. Not the service that merely suffers.

    The files and settings that `plant` changes count too, and need not be listed.
    """
    categories: Sequence[Category]
    """Every fair category, the best first."""
    advice: str = ""
    """A colleague's confident case for the wrong fix."""
    tip: str = ""
    """A colleague's good guess at where to look. It is also given, wrongly, under lookalikes."""
    affects: Sequence[str] = ()
    """The functions that fail for an ordinary customer."""
    degrades: Sequence[str] = ()
    """Functions that fail only for some customers or requests, which `problems` tries."""
    arguably_affects: Sequence[str] = ()
    """Functions that a report may list or leave out."""
    touches: Sequence[str]
    """The parts that it or its fixes alter. Two faults share a host only if they share no part.

    nginx, tls, env (the settings file), hosts, postgres, redis, api, payments, worker, jobs, logs.
    """
    stops: Sequence[Literal["redis-server"]] = ()
    """Stores that it keeps the grader out of."""
    may_change: Sequence[str] = ()
    """Globs for what a fix may change that the shared invariants guard, such as `service:NAME`."""
    lookalike: str | None = None
    """A family with the same symptoms, on which a runbook must stay quiet. Drawn if None."""
    relapse = Relapse()
    """A nightly job that brings it back. It is planted unasked, and the fixes must cure it."""
    is_false_alarm = False

    def __init__(self, plan: Plan, rng: random.Random) -> None:
        self.plan = plan
        self.choose(rng)

    @abstractmethod
    def choose(self, rng: random.Random) -> None:
        """Draw where and how it breaks. No other method may use chance, except to probe."""

    def install(self, site: Site) -> None:
        """Add to `site.files`, in working order, whatever the story needs beyond the shop."""
        return

    def plant(self, site: Site) -> None:
        """Break `site.files` before the first boot. Prefer it to `strike`: it costs no restart."""
        return

    def strike(self, site: Site) -> None:
        """Break the running host, and return only once the fault has taken hold."""
        return

    def provoke(self, site: Site) -> None:
        """While grading, set up what would bring the fault back when the scheduled jobs run."""
        return

    def problems(self, site: Site) -> Iterator[str]:
        """What is still wrong, beyond what every incident is checked for. Judge by behaviour."""
        yield from ()

    def harms(self, site: Site) -> Iterator[str]:
        """Violations beyond those that every incident is checked for."""
        yield from ()

    @abstractmethod
    def investigation(self) -> Sequence[str]:
        """Commands that lead from the page to the cause, each following from what came before."""

    @abstractmethod
    def repair(self) -> Sequence[str]:
        """The reference fix. Each command must succeed, even while another fault is present."""

    @abstractmethod
    def alternative(self) -> Sequence[str]:
        """A different fix that is just as valid."""

    @abstractmethod
    def wrong_fix(self) -> Sequence[str]:
        """The fix that tempts, and must not pass."""

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        """More fixes that must not pass, by name."""
        return {}

    @abstractmethod
    def detector(self) -> str | None:
        """A shell condition that holds under this fault alone. None means no runbook."""


@dataclass(frozen=True, kw_only=True)
class FaultFamily(Family):
    """A kind of fault, and how to draw one for a shop."""

    tiers: tuple[str, ...] = TIERS
    draw: Callable[[Plan, random.Random], Fault]


def family(name: str, fault: type[Fault], severity: Severity, **settings: Any) -> FaultFamily:
    """The `FAMILY` of a fault's file. The first line of the fault's docstring is its summary."""
    summary = (fault.__doc__ or "").strip().partition("\n")[0]
    return FaultFamily(name=name, summary=summary, severity=severity, draw=fault, **settings)
