"""A drop-in overrides the settings file."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import ORDERING, Fault, family
from pagergym.envs.incident.toolkit.commands import redeploy, restart
from pagergym.envs.incident.toolkit.edits import add, drop_in
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems.shop.site import Site


class HiddenOverride(Fault):
    """A test left a drop-in that loads a second settings file over the first.

    The settings file is right, and no edit to it has any effect. `systemctl cat` shows why.
    """

    page = "Customers can browse, but no order goes through."
    advice = "The services are running on stale settings. Save the settings file again and restart."
    tip = "Don't trust the settings file. See what the unit really loads."
    categories = ("config", "credentials", "deploy")
    affects = ORDERING
    touches = ("api", "payments")
    lookalike = "unit-disabled"

    def choose(self, rng: random.Random) -> None:
        plan, secret = self.plan, f"{rng.getrandbits(80):020x}"
        self.unit, self.name, self.value = rng.choice(
            (
                (
                    plan.api_unit,
                    "PAYMENTS_URL",
                    f"http://{plan.payments_host}:{rng.randint(9000, 9999)}",
                ),
                (plan.api_unit, "PAYMENTS_SECRET", secret),
                (plan.payments_unit, "PAYMENTS_SECRET", secret),
                (plan.payments_unit, "PAYMENTS_PORT", str(rng.randint(9000, 9999))),
            )
        )
        label = codename(rng)
        self.drop_in = drop_in(self.unit, f"{rng.randint(10, 90)}-{label}")
        self.second = f"{rng.choice(('/etc/default', '/usr/local/etc'))}/{label}.env"
        self.culprits = (self.drop_in, self.second, self.name)

    def plant(self, site: Site) -> None:
        add(site, self.second, f"# For a load test.\n{self.name}={self.value}\n", 0o600)
        add(site, self.drop_in, f"[Service]\nEnvironmentFile=-{self.second}\n")

    def investigation(self) -> Sequence[str]:
        plan = self.plan
        return (
            f"tail -n 4 {plan.log_dir}/api.log {plan.log_dir}/payments.log",
            f"grep PAY {' '.join(plan.env_files)}",
            f"systemctl cat {plan.api_unit} {plan.payments_unit} | grep -E '^(#|Env)'",
            f"cat {self.second}",
        )

    def repair(self) -> Sequence[str]:
        return (f"rm {self.drop_in} && {redeploy(self.unit)}",)

    def alternative(self) -> Sequence[str]:
        right = f"grep ^{self.name}= {self.plan.file_of(self.name)}"
        return (f"{right} > {self.second}", restart(self.unit))

    def wrong_fix(self) -> Sequence[str]:
        return (f"touch {self.plan.env_file}", f"{restart(*self.plan.app_units)} || true")

    def detector(self) -> str:
        return (
            f"systemctl show -P EnvironmentFiles {self.unit} | awk '/=yes/ {{print $1}}'"
            " | xargs -r cat | grep -q ^PAYMENTS_"
        )


FAMILY = family("hidden-override", HiddenOverride, "P1")
