"""Names that no script can know beforehand."""

from __future__ import annotations

import random


def codename(rng: random.Random) -> str:
    """A made-up word, such as teams give their side services. Faults and twins both bear them."""
    return "".join(rng.choice("bdgklmnprstvz") + rng.choice("aeiou") for _ in range(3))
