"""People who know things and own things, and who are sometimes wrong."""

from __future__ import annotations

import random
from collections.abc import Callable
from dataclasses import dataclass, field

TEAMS = ("support", "development", "infrastructure", "security")

_NAMES = (
    *("Amara", "Bao", "Carys", "Dmitri", "Esi", "Farid", "Greta", "Hugo", "Imani", "Jonas"),
    *("Keiko", "Lars", "Mirela", "Nikhil", "Odile", "Pavel", "Rosa", "Sefa", "Tomas", "Yara"),
)


@dataclass
class Colleague:
    """They say all that they know, however they are asked, so that wording never matters."""

    name: str
    team: str
    knows: list[str] = field(default_factory=list)
    offers: dict[str, tuple[str, Callable[[], str]]] = field(default_factory=dict)
    """By request: what they would do, and the doing of it, which returns their answer."""

    def reply(self) -> str:
        """What they know, and what they can be asked to do."""
        said = " ".join(self.knows) or "Nothing on my side that I know of."
        offers = [
            f'\nOn request "{name}" I will {what}.' for name, (what, _) in self.offers.items()
        ]
        return f"{self.name}: {said}{''.join(offers)}"


def draw_colleagues(rng: random.Random) -> dict[str, Colleague]:
    """One for each team."""
    names = rng.sample(_NAMES, len(TEAMS))
    return {team: Colleague(name, team) for team, name in zip(TEAMS, names, strict=True)}
