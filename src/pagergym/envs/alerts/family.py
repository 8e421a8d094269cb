"""What a family and a tier choose."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from pagergym.core.environment import Family

if TYPE_CHECKING:
    from pagergym.envs.alerts.company import Company
    from pagergym.envs.alerts.defects import Draft, Fault


@dataclass(frozen=True)
class Tier:
    """How large a task is, and how much its tickets say."""

    services: int
    teams: int
    tickets: int
    steps: int
    wording: Literal["spelt-out", "named", "outcome", "symptom"]
    decoys: bool = False
    surprises: bool = False
    """It also has the tickets of `defects.expert`, which `tickets` does not count."""


TIERS = {
    "easy": Tier(1, 4, 5, 40, "spelt-out"),
    "medium": Tier(2, 5, 10, 70, "named"),
    "hard": Tier(3, 7, 14, 110, "outcome", decoys=True),
    "expert": Tier(8, 10, 3, 200, "symptom", decoys=True, surprises=True),
}


@dataclass(frozen=True, kw_only=True)
class AlertsFamily(Family):
    """What most of a queue is about, and the tempting way to get it wrong."""

    defects: tuple[str, ...]
    """Most tickets are about these, and one is always about the first."""
    suits: Callable[[Fault], bool] = lambda fault: True
    """Narrows the places where those defects go."""
    wrong_fix: Callable[[Company, Fault, Draft], None]
    """The tempting mistake, made on a draft that still has the fault."""
    postmortems: bool = False
    """A ticket about a missed alert points to a postmortem for its story."""
    tiers: tuple[str, ...] = tuple(TIERS)
