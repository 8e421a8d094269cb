"""The one timeline that logs, metrics, tickets and `date` share. Minute 0 is the page."""

from __future__ import annotations

import random
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

HISTORY = -120
"""The first minute of which there are records."""
BOOT = -10
"""The first minute that really runs. Records from before it are generated."""
DAY = 24 * 60

_PEAK_EVERY, _PEAK_MINUTES = 20, 4


@dataclass(frozen=True)
class Timeline:
    """Turns minutes since the page into times of day."""

    page: datetime
    peak_offset: int

    @classmethod
    def draw(cls, rng: random.Random) -> Timeline:
        """A working hour in the past, since Prometheus refuses samples from the future."""
        since = timedelta(days=rng.randrange(300), minutes=rng.randrange(9 * 60, 18 * 60))
        return cls(datetime(2025, 2, 1, tzinfo=UTC) + since, rng.randrange(_PEAK_EVERY))

    def time(self, minute: float) -> datetime:
        return self.page + timedelta(minutes=minute)

    def epoch(self, minute: float) -> float:
        return self.time(minute).timestamp()

    def clock(self, minute: int) -> str:
        return f"{self.time(minute):%H:%M}"

    def stamp(self, minute: int) -> str:
        return f"{self.time(minute):%Y-%m-%d %H:%M}"

    def is_peak(self, minute: int) -> bool:
        return (minute + self.peak_offset) % _PEAK_EVERY < _PEAK_MINUTES
