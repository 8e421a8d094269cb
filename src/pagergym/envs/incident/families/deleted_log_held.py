"""A log that was rotated away still takes up its volume."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import edit
from pagergym.envs.incident.toolkit.rotation import rotation_problems
from pagergym.systems.components import logrotate
from pagergym.systems.shop.site import Site


class DeletedLogHeld(Fault):
    """Rotation no longer tells the API to reopen its log, so it writes on to a deleted file.

    `df` and `du` disagree, and `lsof +L1` says why. A restart frees the space until next time.
    """

    advice = "It's a deleted file held open. Restart the API and forget about it."
    tip = "Compare df with du. I suspect the rotation."
    alert = "saturation"
    categories = ("config", "capacity", "scheduled-job")
    touches = ("logs", "api")
    lookalike = "disk-full"

    def choose(self, rng: random.Random) -> None:
        plan = self.plan
        self.unit, self.log = plan.api_unit, f"{plan.log_dir}/api.log"
        self.page = f"{plan.log_dir} is almost full, and the API's log has gone quiet."
        self.rule = f"/etc/logrotate.d/{plan.name}"
        self.good = f"systemctl kill --kill-whom=main --signal=HUP {plan.api_unit}"
        self.bad = rng.choice(
            (
                f"systemctl kill --kill-whom=main --signal=HUP {plan.name}-web",
                f"systemctl reload {plan.api_unit}",
                f"systemctl kill --kill-whom=control --signal=HUP {plan.api_unit}",
                f"systemctl kill --kill-whom=main --signal=WINCH {plan.api_unit}",
                "pkill -HUP -x nodejs",
                f"kill -HUP $(cat /run/{plan.api_unit}.pid)",
            )
        )
        self.culprits = (self.rule, "postrotate", self.log)

    def plant(self, site: Site) -> None:
        edit(site, self.rule, self.good, self.bad)

    def strike(self, site: Site) -> None:
        site.sh(
            f"yes 'INFO GET /api/health 200 0ms' | head -c 14M >> {self.log}\n"
            "logrotate /etc/logrotate.conf"
        )

    def provoke(self, site: Site) -> None:
        logrotate.grow(site.host, self.log)

    def problems(self, site: Site) -> Iterator[str]:
        return rotation_problems(site, self.log)

    def investigation(self) -> Sequence[str]:
        folder = self.plan.log_dir
        return (f"df -h {folder}; du -sh {folder}; lsof -nP +L1", f"grep -H . {self.rule}")

    def repair(self) -> Sequence[str]:
        return (f"{substitute(self.rule, self.bad, self.good)} && {self.good}",)

    def alternative(self) -> Sequence[str]:
        return (substitute(self.rule, "sharedscripts", "copytruncate"), restart(self.unit))

    def wrong_fix(self) -> Sequence[str]:
        return (restart(self.unit),)

    def detector(self) -> str:
        return f"lsof -nP +L1 | grep -q {self.plan.log_dir}/"


FAMILY = family("deleted-log-held", DeletedLogHeld, "P1", reserved=True)
