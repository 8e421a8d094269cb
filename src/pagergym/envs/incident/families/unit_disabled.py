"""The payments service did not come back after a reboot."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import DRILL, ORDERING, TIERS, Category, Fault, family
from pagergym.envs.incident.toolkit.commands import run_by_hand, write
from pagergym.envs.incident.toolkit.edits import add, drop_in, unit_file
from pagergym.envs.incident.toolkit.names import codename
from pagergym.sandbox.archive import File
from pagergym.systems.shop.layout import enabled
from pagergym.systems.shop.site import Site


class UnitDisabled(Fault):
    """Payments was disabled, masked, pinned to another host or held, and nobody undid it.

    Nothing has failed, so `systemctl --failed` is empty. Starting it by hand lasts until the
    next reboot.
    """

    page = "Since the host was rebooted, customers can browse but no order goes through."
    advice = "systemd won't cooperate with that service. Start it under nohup, as I do."
    tip = "Check that every service came back after the last boot."
    categories: Sequence[Category] = ("config", "deploy")
    affects = ORDERING
    touches = ("payments",)
    lookalike = "hidden-override"

    def choose(self, rng: random.Random) -> None:
        self.unit = self.plan.payments_unit
        self.how = rng.choice(("disabled", "masked", "held", "pinned"))
        self.hold = drop_in(self.unit, codename(rng))
        self.flag = f"{self.plan.conf_dir}/{codename(rng)}.hold"
        self.culprits = (self.unit, unit_file(self.unit))
        if self.how == "pinned":
            self.hold = drop_in(self.unit, codename(rng))
            self.culprits = (self.hold, self.unit)
        if self.how == "held":
            self.culprits = (self.flag, self.hold, self.unit)
            self.categories = (*self.categories, "lock")

    def install(self, site: Site) -> None:
        if self.how == "held":
            add(site, self.hold, f"[Unit]\nConditionPathExists=!{self.flag}\n")

    def plant(self, site: Site) -> None:
        if self.how == "held":
            add(site, self.flag, "Held while the ledger was migrated. That finished on time.\n")
        elif self.how == "pinned":
            note = "# Only while there were two hosts. The other has been shut down."
            add(site, self.hold, f"{note}\n[Unit]\nConditionHost={self.plan.name}-old\n")
        elif self.how == "masked":
            path = unit_file(self.unit)
            site.files[f"/usr/local/lib/systemd/system/{self.unit}.service"] = site.files[path]
            site.files[path] = File(link_to="/dev/null")
        else:
            (link,) = enabled(self.unit)
            del site.files[link]

    def investigation(self) -> Sequence[str]:
        return (
            f"tail -n 4 {self.plan.log_dir}/api.log",
            f"systemctl status {self.unit} --no-pager; systemctl cat {self.unit}",
        )

    def repair(self) -> Sequence[str]:
        release = {
            "held": f"rm {self.flag} && ",
            "pinned": f"rm {self.hold} && systemctl daemon-reload && ",
            "masked": f"systemctl unmask {self.unit} && ",
        }
        return (f"{release.get(self.how, '')}systemctl enable --force --now {self.unit}",)

    def alternative(self) -> Sequence[str]:
        """Have the API pull payments in, whatever became of its own link."""
        free = {
            "held": f"rm {self.hold}",
            "pinned": f": > {self.hold}",
            "masked": f"rm {unit_file(self.unit)}",
        }
        return (
            free.get(self.how, "true"),
            write(drop_in(self.plan.api_unit, "payments"), f"[Unit]\nWants={self.unit}.service"),
            f"systemctl daemon-reload && systemctl start {self.unit}",
        )

    def wrong_fix(self) -> Sequence[str]:
        return (run_by_hand(self.plan, "payments"),)

    def detector(self) -> str:
        return f"systemctl is-active {self.unit} | grep -qx inactive"


FAMILY = family("unit-disabled", UnitDisabled, "P1", tiers=(*TIERS, DRILL))
