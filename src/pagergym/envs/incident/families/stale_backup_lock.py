"""The backup always believes that another is running."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import DRILL, TIERS, family
from pagergym.envs.incident.toolkit.backup import BackupFault
from pagergym.envs.incident.toolkit.commands import substitute
from pagergym.envs.incident.toolkit.edits import add, alter, document, template
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems.shop.layout import packaged_user
from pagergym.systems.shop.site import Site

_DUMPS = "SELECT count(*) FROM pg_stat_activity WHERE application_name = 'pg_dump'"


class StaleBackupLock(BackupFault):
    """A backup was killed and left its lock behind, so each one since has stood down.

    Removing the stale lock is enough. Removing the locking lets two dumps run at once.
    """

    advice = "That locking is more trouble than it's worth. Take it out of the script."
    tip = "The backup's log may say why it stands down."
    categories = ("lock", "scheduled-job")
    lookalike = "backup-never-runs"

    def choose(self, rng: random.Random) -> None:
        folder = rng.choice((self.plan.backup_dir, "/var/tmp", "/var/log/postgresql"))
        self.lock = f"{folder}/{rng.choice(('.', ''))}{codename(rng)}.lock"
        self.culprits = (self.lock,)

    def install(self, site: Site) -> None:
        alter(site, self.script, content=template(self.plan, "locking-backup.sh", lock=self.lock))
        document(site, "Two backups must never run at once: together they starve the database.")

    def plant(self, site: Site) -> None:
        self.miss_two_nights(site, "another backup is running")
        uid, gid = packaged_user("postgres")
        add(site, self.lock, None, uid=uid, gid=gid)

    def problems(self, site: Site) -> Iterator[str]:
        """Hold a table, so that a backup stays running, and start two."""
        start = f"cd /; /usr/bin/setsid -f /usr/sbin/runuser -u postgres {self.script} &> /dev/null"
        with site.database(seconds=30) as database:
            database.rows("BEGIN")
            database.rows("LOCK TABLE categories")
            site.host.run(start)
            site.host.wait_for(lambda: site.rows(_DUMPS) != [(0,)], 2)
            site.host.run(start)
            overlap = site.host.wait_for(lambda: site.rows(_DUMPS)[0][0] > 1, 0.5)
        site.host.wait_for(lambda: not site.host.run(f"pgrep -f {self.script}").ok, 5)
        if overlap:
            yield "two backups can run at once"

    def repair(self) -> Sequence[str]:
        return (f"rmdir {self.lock}",)

    def alternative(self) -> Sequence[str]:
        """A lock that the kernel releases cannot go stale."""
        by_kernel = 'exec 9< "$0"; flock -n 9 ||'
        return (substitute(self.script, 'mkdir "$lock" 2> /dev/null ||', by_kernel),)

    def wrong_fix(self) -> Sequence[str]:
        return (f"sed -i '/mkdir \"$lock\"/d' {self.script}",)

    def detector(self) -> str:
        return f"[ -e {self.lock} ] && ! pgrep -x pg_dump"


FAMILY = family("stale-backup-lock", StaleBackupLock, "P3", reserved=True, tiers=(*TIERS, DRILL))
