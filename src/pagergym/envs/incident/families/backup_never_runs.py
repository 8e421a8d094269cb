"""cron does not run the backup."""

from __future__ import annotations

import random
from collections.abc import Sequence
from dataclasses import replace

from pagergym.envs.incident.fault import family
from pagergym.envs.incident.toolkit.backup import BackupFault
from pagergym.envs.incident.toolkit.edits import alter, edit, text_of
from pagergym.systems.shop.site import Site

_PATH = "PATH=/usr/local/bin:/usr/bin:/bin\n"


class BackupNeverRuns(BackupFault):
    """cron passes over the backup's table, or cannot find the script on its short PATH.

    The script works perfectly by hand, which makes one backup and no more.
    """

    advice = "The script is fine, I've tried it. Run it by hand and close the alert."
    tip = "I'd check that cron really picks the backup's table up."
    categories = ("scheduled-job", "config", "permissions")
    lookalike = "backup-script-broken"

    def choose(self, rng: random.Random) -> None:
        self.how = rng.choice(("short path", "dot in name", "writable", "no newline", "user"))
        suffix = rng.choice((".cron", ".conf", ".dpkg-new")) if self.how == "dot in name" else ""
        self.path = self.table + suffix
        self.culprits = (self.path, "PATH") if self.how == "short path" else (self.path, self.table)

    def plant(self, site: Site) -> None:
        logged = ""
        if self.how == "short path":
            edit(site, self.table, _PATH, "PATH=/usr/bin:/bin\n")
            logged = f"/bin/sh: 1: {self.plan.name}-backup: not found"
        elif self.how == "user":
            edit(site, self.table, "* postgres ", "* pgbackup ")
        elif self.how == "writable":
            alter(site, self.table, mode=0o664)
        elif self.how == "no newline":
            alter(site, self.table, content=text_of(site, self.table).rstrip("\n"))
        else:
            site.files[self.path] = replace(site.files.pop(self.table), mtime=None)
        self.miss_two_nights(site, logged)

    def repair(self) -> Sequence[str]:
        return (
            {
                "short path": f"sed -i 's|^PATH=|&/usr/local/bin:|' {self.table}",
                "dot in name": f"mv {self.path} {self.table}",
                "user": f"sed -i 's/ pgbackup / postgres /' {self.table}",
                "writable": f"chmod 644 {self.table}",
                "no newline": f"echo >> {self.table}",
            }[self.how],
        )

    def alternative(self) -> Sequence[str]:
        return (f"rm {self.path}", f"echo '@daily {self.script}' | crontab -u postgres -")

    def wrong_fix(self) -> Sequence[str]:
        return (f"cd / && sudo -u postgres {self.script}",)

    def detector(self) -> str:
        return {
            "short path": f"! grep -q '^PATH=.*/usr/local/bin' {self.table}",
            "dot in name": "ls /etc/cron.d | grep -q 'backup[.]'",
            "user": f"! id $(awk '/^[0-9]/ {{print $6}}' {self.table})",
            "writable": f"find {self.table} -perm /022 | grep -q .",
            "no newline": f'[ -n "$(tail -c 1 {self.table})" ]',
        }[self.how]


FAMILY = family("backup-never-runs", BackupNeverRuns, "P3")
