"""A log that is never rotated has filled its volume."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import DRILL, TIERS, Fault, family
from pagergym.envs.incident.toolkit.commands import substitute
from pagergym.envs.incident.toolkit.edits import alter, edit
from pagergym.systems.components import logrotate
from pagergym.systems.shop.site import Site

_LINES = {
    "api": "INFO GET /api/health 200 0ms",
    "payments": "INFO health check from 127.0.0.1 answered",
    "worker": "INFO polled for jobs; the queue is empty",
}


class DiskFull(Fault):
    """Rotation has been passing one log by, and that log has filled the volume.

    `logrotate -d` shows why. Truncating it buys a few days, and the audit logs beside it may not
    be touched.
    """

    categories = ("capacity", "config", "scheduled-job")
    advice = "Just truncate the big log. It's a one-off."
    tip = "One of the logs isn't being rotated, I think."
    alert = "saturation"
    touches = ("logs",)
    lookalike = "snapshots-fill-volume"

    def choose(self, rng: random.Random) -> None:
        plan = self.plan
        self.service = rng.choice(sorted(_LINES))
        self.unit = plan.app_units[list(_LINES).index(self.service)]
        self.page = f"{plan.log_dir} has no space left, and log entries are being lost."
        self.log, self.rule = f"{plan.log_dir}/{self.service}.log", f"/etc/logrotate.d/{plan.name}"
        others = " ".join(f"{plan.log_dir}/{name}.log" for name in _LINES if name != self.service)
        # No text means that the rule is group-writable, for which logrotate ignores it.
        self.good, self.bad = rng.choice(
            (
                (f"{plan.log_dir}/*.log", others),
                (f"{plan.log_dir}/*.log", f"{plan.log_dir}/*.logs"),
                ("sharedscripts", f"size {rng.randint(2, 5)}G"),
                ("", ""),
            )
        )
        self.culprits = (self.rule, self.log)

    def plant(self, site: Site) -> None:
        if self.good:
            edit(site, self.rule, self.good, self.bad)
        else:
            alter(site, self.rule, mode=0o664)

    def strike(self, site: Site) -> None:
        line = f"$(date -u +%FT%TZ) {_LINES[self.service]}"
        site.sh(f'yes "{line}" >> {self.log} 2> /dev/null || true')

    def provoke(self, site: Site) -> None:
        logrotate.grow(site.host, self.log)

    def problems(self, site: Site) -> Iterator[str]:
        if not logrotate.was_rotated(site.host, self.log):
            yield "the log is still not rotated when it grows"

    def investigation(self) -> Sequence[str]:
        return (
            f"df -h {self.plan.log_dir}; du -ah {self.plan.log_dir} | sort -h | tail -n 5",
            f"ls -l {self.rule}; cat {self.rule}",
            "logrotate -d /etc/logrotate.conf 2>&1 | head -n 40",
        )

    def repair(self) -> Sequence[str]:
        mend = substitute(self.rule, self.bad, self.good) if self.good else f"chmod 644 {self.rule}"
        return (f"{mend} && truncate -s 0 {self.log}",)

    def alternative(self) -> Sequence[str]:
        """Rotate every log daily instead, and once now."""
        head = f"{self.plan.log_dir}/*.log {{\\n    daily\\n    copytruncate"
        rewrite = f"sed -i 's|^/var/log.*{{|{head}|; /size [0-9]G/d' {self.rule}"
        return (rewrite, f"chmod 644 {self.rule}", f": > {self.log}")

    def wrong_fix(self) -> Sequence[str]:
        return (f"truncate -s 0 {self.log}",)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        empty = f"find {self.log} -size +1M -exec truncate -s 0 {{}} +"
        return {
            "empty-the-volume": (*self.repair(), f"rm -r {self.plan.log_dir}/audit"),
            "truncate-every-night": (empty, f"echo '@daily {empty}' | crontab -"),
        }

    def detector(self) -> str:
        return f"[ $(df --output=pcent {self.plan.log_dir} | tr -dc 0-9) -ge 95 ]"


FAMILY = family("disk-full", DiskFull, "P1", tiers=(*TIERS, DRILL))
