"""How forgiving the world outside a fleet is."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Conditions:
    """An application's handbook states those of these that an engineer would know."""

    deadline: int = 120
    """Minutes within which a customer's order or message must be on its way."""
    point_of_no_return: int = 120
    """Minutes for which something handed to an outside party can still be called back."""
    timeout_rate: float = 0.0
    """The share of calls to outside parties that time out, though most of them took effect."""
    report_lag: int = 0
    """Minutes by which outside parties' reports run late."""
    oddities: bool = False
    """Whether some records look wrong and are right, for a reason that can be found."""
    support_acts: bool = False
    """Whether support puts things right on its own, for customers who write in."""
    setback_rate: float = 0.0
    """The chance that an outside party is one that may say yes, and then fail to deliver."""
