"""What the faults that stop the nightly backup have in common."""

from __future__ import annotations

import fnmatch
from collections.abc import Sequence

from pagergym.envs.incident.fault import Fault
from pagergym.envs.incident.toolkit.edits import alter, text_of
from pagergym.systems.shop.site import Site

BACKUP_LOG = "/var/log/postgresql/backup.log"


class BackupFault(Fault):
    """Customers notice nothing, and the check that every incident gets for backups decides."""

    page = "There has been no new database backup for two nights."
    alert = "backup"
    unit = "cron"
    touches = ("jobs",)

    @property
    def script(self) -> str:
        return f"/usr/local/bin/{self.plan.name}-backup"

    @property
    def table(self) -> str:
        return f"/etc/cron.d/{self.plan.name}-backup"

    def miss_two_nights(self, site: Site, logged: str = "") -> None:
        """Take the newest dumps away, and put `logged` in the log for each night instead."""
        for path in sorted(fnmatch.filter(site.files, f"{self.plan.backup_dir}/*.sql.gz"))[-2:]:
            del site.files[path]
        first = text_of(site, BACKUP_LOG).splitlines(keepends=True)[0]
        alter(site, BACKUP_LOG, content=first + (f"{logged}\n" * 2 if logged else ""))

    def investigation(self) -> Sequence[str]:
        return (
            f"run-jobs; tail -n 3 {BACKUP_LOG}; journalctl -t cron -t CRON -n 8 --no-pager",
            f"ls -lA /etc/cron.d {self.script} {self.plan.backup_dir}; cat -A /etc/cron.d/*backup*",
            f"cat -A {self.script}",
        )
