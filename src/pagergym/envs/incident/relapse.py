"""A line in the nightly housekeeping script that makes a fault's mistake again."""

from __future__ import annotations

import random
from dataclasses import dataclass, replace

from pagergym.systems.shop.local import housekeeping_script
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

_SHARE = 0.8
_FIRST_JOB = "# Capacity planning"


@dataclass(frozen=True)
class Relapse:
    """Putting the state right then lasts only until the night. The default does nothing."""

    script: str = ""
    why: str = ""
    command: str = ""

    @classmethod
    def draw(cls, plan: Plan, rng: random.Random, why: str, command: str) -> Relapse:
        """`why` is the comment above `command`, in plain words. `easy` hosts have no script."""
        script = housekeeping_script(plan)
        return cls(script, why, command) if script and rng.random() < _SHARE else cls()

    def plant(self, site: Site) -> None:
        """Add it to the script, before the first boot."""
        if self.script:
            file, job = site.files[self.script], f"# {self.why}\n{self.command}\n\n"
            text = str(file.content).replace(_FIRST_JOB, job + _FIRST_JOB)
            site.files[self.script] = replace(file, content=text)

    def investigation(self) -> list[str]:
        """Commands that find it."""
        return [f"cat /etc/crontab {self.script}"] if self.script else []

    def cure(self) -> list[str]:
        """Commands that take it out."""
        return [f"sed -i '/^# {self.why}$/,+2d' {self.script}"] if self.script else []
