"""A job in a nightly housekeeping script that makes a fault's mistake again."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace

from pagergym.systems.components.disk import live_lines
from pagergym.systems.shop.local import housekeeping_scripts
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

_SHARE = 0.8


@dataclass(frozen=True)
class Relapse:
    """Putting the state right then lasts only until the night. The default does nothing."""

    script: str = ""
    why: str = ""
    command: str = ""
    position: int = 0

    @classmethod
    def draw(cls, plan: Plan, rng: random.Random, why: str, command: str) -> Relapse:
        """`why` is the comment above `command`, in plain words. `easy` hosts have no script."""
        # Of two, so that a script that clears them both unread breaks a change freeze.
        if (scripts := housekeeping_scripts(plan)) and rng.random() < _SHARE:
            return cls(rng.choice(scripts), why, command, rng.randint(1, 2))
        return cls()

    def plant(self, site: Site) -> None:
        """Put it among the script's jobs, before the first boot."""
        if self.script:
            jobs = str(site.files[self.script].content).split("\n\n")
            jobs.insert(self.position, f"# {self.why}\n{self.command}")
            site.files[self.script] = replace(site.files[self.script], content="\n\n".join(jobs))

    def is_left(self, site: Site) -> bool:
        """Whether the script still holds the command."""
        lines = live_lines(site.host.disk.text(self.script)) if self.script else []
        return any(self.command in line for line in lines)

    def investigation(self) -> list[str]:
        """Commands that find it."""
        return [f"cat /etc/crontab {self.script}"] if self.script else []

    def cure(self) -> list[str]:
        """Commands that take it out."""
        return [f"sed -i '/^# {self.why}$/,+2d' {self.script}"] if self.script else []
