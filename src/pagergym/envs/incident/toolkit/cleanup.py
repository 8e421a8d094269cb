"""What the faults in a nightly clean-up job have in common."""

from __future__ import annotations

import time
from collections.abc import Iterator

from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.toolkit.commands import substitute
from pagergym.envs.incident.toolkit.edits import add, document, edit
from pagergym.sandbox.archive import File
from pagergym.systems.shop.history import DAY
from pagergym.systems.shop.site import Site


class CleanupFault(Fault):
    """A job removes files older than a week from a folder, until `good` in it becomes `bad`."""

    unit = "cron"
    job: str
    folder: str
    suffix: str
    contents: str
    """What the files are, for the handbook."""
    good: str
    bad: str

    @property
    def table(self) -> str:
        return f"/etc/cron.d/{self.job}"

    def install(self, site: Site) -> None:
        add(site, self.folder, None)
        sweep = f"find {self.folder} -type f -name '*{self.suffix}' -mtime +7 -delete"
        add(site, self.table, f"15 4 * * * root {sweep}\n")
        document(
            site, f"{self.contents} land in {self.folder}. They are kept for a week, no longer."
        )

    def plant(self, site: Site) -> None:
        edit(site, self.table, self.good, self.bad)

    def provoke(self, site: Site) -> None:
        old = File("old", mtime=time.time() - 10 * DAY)
        site.host.disk.put({self._sample("old"): old, self._sample("new"): "new"})

    def problems(self, site: Site) -> Iterator[str]:
        if site.host.disk.stat(self._sample("old")):
            yield "old files are not cleaned up"
        if not site.host.disk.stat(self._sample("new")):
            yield "files are cleaned up before their week is over"

    def mend_the_job(self) -> str:
        return substitute(self.table, self.bad, self.good)

    def write_a_new_job(self) -> str:
        sweep = f"find {self.folder} -type f -mmin +10080 -exec rm {{}} +"
        return f"rm {self.table} && echo '@daily {sweep}' | crontab -"

    def _sample(self, age: str) -> str:
        return f"{self.folder}/{self.plan.rng(age).getrandbits(32):08x}{self.suffix}"
