"""A family of outages."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from pagergym.core.environment import Family

TIERS = ("easy", "medium", "hard", "expert", "shift")


@dataclass(frozen=True, kw_only=True)
class OutageFamily(Family):
    """A fault and its twin."""

    fault: Any
    """A subclass of `Fault`."""


def family(name: str, fault: Any, *, reserved: bool = False) -> OutageFamily:
    """The first line of the fault's docstring is the summary. `shift` needs it to have an alert."""
    return OutageFamily(
        name=name,
        summary=fault.__doc__.partition("\n")[0],
        tiers=TIERS if fault.alert else TIERS[:-1],
        reserved=reserved,
        fault=fault,
    )
