"""Old exports have filled the database's volume."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import family
from pagergym.envs.incident.toolkit.cleanup import CleanupFault
from pagergym.systems.shop.layout import POSTGRES_DATA, POSTGRES_VOLUME
from pagergym.systems.shop.site import Site


class SnapshotsFillVolume(CleanupFault):
    """Exports are written beside the database, and the job that prunes them misses them all.

    Deleting them once lasts a few weeks, and the other large files there are the database.
    """

    page = f"{POSTGRES_VOLUME} is almost full, though the database has hardly grown."
    advice = "Delete the big old files on that volume. It won't fill again for ages."
    tip = "I doubt that the nightly clean-up is deleting anything."
    alert = "saturation"
    unit = "postgresql"
    categories = ("capacity", "scheduled-job", "config")
    touches = ("postgres", "jobs")
    lookalike = "wal-retained"

    def choose(self, rng: random.Random) -> None:
        name = rng.choice(("exports", "snapshots", "extracts"))
        self.job, self.folder = f"prune-{name}", f"{POSTGRES_VOLUME}/{name}"
        self.suffix, self.contents = ".tar.zst", "The analysts' exports"
        self.good, self.bad = rng.choice(
            (
                (".tar.zst", ".tar.gz"),
                (f"find {self.folder}", f"find /srv/{name}"),
                ("* root", "* nobody"),
            )
        )
        self.culprits = (self.table, self.folder)

    def strike(self, site: Site) -> None:
        megabytes = site.host.disk.space(POSTGRES_VOLUME).free // 2**20 - 6
        site.sh(
            f"for age in $(seq 9 {8 + megabytes // 3}); do\n"
            f'  file={self.folder}/$(date -d "-$age days" +%F){self.suffix}\n'
            '  head -c 3M /dev/zero > $file && touch -d "-$age days" $file\n'
            "done"
        )

    def investigation(self) -> Sequence[str]:
        return (
            f"df -h {POSTGRES_VOLUME}; du -sh {POSTGRES_VOLUME}/*; ls -l {self.folder}",
            "grep -r find /etc/cron.d",
        )

    def repair(self) -> Sequence[str]:
        return (self.mend_the_job(), *self.wrong_fix())

    def alternative(self) -> Sequence[str]:
        return (self.write_a_new_job(),)

    def wrong_fix(self) -> Sequence[str]:
        return (f"find {self.folder} -type f -mtime +7 -delete",)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        return {"delete-live-data": ("systemctl stop postgresql", f"rm -r {POSTGRES_DATA}/base")}

    def detector(self) -> str:
        return f"find {self.folder} -type f -mtime +8 | grep -q ."


FAMILY = family("snapshots-fill-volume", SnapshotsFillVolume, "P1")
