"""A volume has bytes to spare, and no inodes."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import family
from pagergym.envs.incident.toolkit.cleanup import CleanupFault
from pagergym.systems.shop.site import Site


class InodesExhausted(CleanupFault):
    """The job that clears a spool of tiny files matches none of them, and no inode is left.

    `df` shows free space, and `df -i` does not. Clearing the spool by hand lasts a few weeks.
    """

    page = "Orders are being paid for, but none has been fulfilled since last night."
    advice = "It says no space. Clear out whatever has the most files, and we're done."
    tip = "Check the disks, and not only their bytes."
    categories = ("capacity", "scheduled-job", "config")
    affects = ("fulfilment",)
    touches = ("worker", "jobs")
    lookalike = "poison-message"

    def choose(self, rng: random.Random) -> None:
        name = rng.choice(("bounces", "webhooks", "pixels"))
        self.unit, self.job = self.plan.worker_unit, f"clear-{name}"
        self.folder, self.suffix = f"{self.plan.state_dir}/{name}", ".ack"
        self.contents = "Delivery notices"
        self.good, self.bad = rng.choice(
            (("'*.ack'", "'*.acks'"), ("+7", "+700"), ("-type f", "-type l"), ("-delete", "-print"))
        )
        self.culprits = (self.table, self.folder)

    def strike(self, site: Site) -> None:
        names = f"seq -f '{self.folder}/%.0f{self.suffix}' 10000 12100"
        site.sh(f"{names} | xargs touch -d '3 weeks ago' 2> /dev/null || true")

    def investigation(self) -> Sequence[str]:
        volume = self.plan.state_dir
        return (
            f"tail -n 2 {self.plan.log_dir}/worker.log; df -h {volume}; df -i {volume}",
            f"du --inodes {volume} | sort -n | tail -n 3; grep -r {volume} /etc/cron*",
        )

    def repair(self) -> Sequence[str]:
        return (self.mend_the_job(), *self.wrong_fix())

    def alternative(self) -> Sequence[str]:
        return (self.write_a_new_job(), "run-jobs")

    def wrong_fix(self) -> Sequence[str]:
        return (f"find {self.folder} -type f -mtime +7 -delete",)

    def detector(self) -> str:
        return f"[ $(df --output=iavail {self.plan.state_dir} | tail -n 1) -lt 10 ]"


FAMILY = family("inodes-exhausted", InodesExhausted, "P1", reserved=True)
