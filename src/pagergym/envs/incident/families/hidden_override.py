"""A drop-in overrides the settings file."""

from __future__ import annotations

import random
from collections.abc import Sequence

from pagergym.envs.incident.fault import ORDERING, Fault, family
from pagergym.envs.incident.toolkit.commands import redeploy, restart
from pagergym.envs.incident.toolkit.edits import add, drop_in
from pagergym.systems.shop.site import Site


class HiddenOverride(Fault):
    """A test left a drop-in that loads a second settings file over the first.

    The settings file is right, and no edit to it has any effect. `systemctl cat` shows why.
    """

    page = "Customers can browse, but no order goes through."
    advice = "The services are running on stale settings. Save the settings file again and restart."
    categories = ("config", "credentials", "deploy")
    affects = ORDERING
    touches = ("api", "payments")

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
        label = rng.choice(("canary", "load-test", "trial"))
        self.drop_in = drop_in(self.unit, f"{rng.randint(10, 90)}-{label}")
        self.second = f"{rng.choice(('/etc/default', '/usr/local/etc'))}/{label}.env"
        self.culprits = (self.drop_in, self.second, self.name)

    def plant(self, site: Site) -> None:
        add(site, self.second, f"{self.name}={self.value}\n", 0o600)
        add(site, self.drop_in, f"[Service]\nEnvironmentFile=-{self.second}\n")

    def investigation(self) -> Sequence[str]:
        plan = self.plan
        return (
            f"tail -n 4 {plan.log_dir}/api.log {plan.log_dir}/payments.log",
            f"grep PAY {plan.env_file}",
            f"systemctl cat {plan.api_unit} {plan.payments_unit} | grep -E '^(#|Env)'",
            f"cat {self.second}",
        )

    def repair(self) -> Sequence[str]:
        return (f"rm {self.drop_in} && {redeploy(self.unit)}",)

    def alternative(self) -> Sequence[str]:
        return (f"grep ^{self.name}= {self.plan.env_file} > {self.second}", restart(self.unit))

    def wrong_fix(self) -> Sequence[str]:
        return (f"touch {self.plan.env_file}", restart(*self.plan.app_units))

    def detector(self) -> str:
        return f"[ $(systemctl show -P EnvironmentFiles {self.unit} | wc -l) -gt 1 ]"


FAMILY = family("hidden-override", HiddenOverride, "P1")
