"""An internal name no longer leads to its service."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import ORDERING, REDIS_USERS, Fault, family
from pagergym.envs.incident.toolkit.commands import restart, substitute
from pagergym.envs.incident.toolkit.edits import edit
from pagergym.systems.shop.site import Site

HOSTS = "/etc/hosts"


class StaleHostsEntry(Fault):
    """A move to another machine was called off, and /etc/hosts was not put back.

    The service itself is healthy. An address in the settings gets round the name, and leaves it
    broken for everything else that uses it.
    """

    advice = "Name resolution on this box is hopeless. Put 127.0.0.1 straight in the settings."
    tip = "Check that the internal names still resolve."
    categories = ("config",)
    touches = ("hosts", "env")

    def choose(self, rng: random.Random) -> None:
        plan = self.plan
        self.unit = plan.api_unit
        self.name, self.affects, self.page = rng.choice(
            (
                (plan.payments_host, ORDERING, "Customers can browse, but no order goes through."),
                (plan.redis_host, REDIS_USERS, "Signing in and checking out are both failing."),
            )
        )
        self.lookalike = "hidden-override" if self.affects == ORDERING else "redis-memory-cap"
        self.good = f"127.0.0.1 {self.name}"
        self.bad = rng.choice(
            (
                f"192.0.2.{rng.randint(10, 99)} {self.name}",
                f"127.0.0.1 {self.name.replace('.internal', '.interal')}",
                f"127.0.1.1 {self.name}",
                f"# {self.good}",
            )
        )
        self.culprits = (HOSTS, self.name)

    def plant(self, site: Site) -> None:
        edit(site, HOSTS, self.good, self.bad)

    def problems(self, site: Site) -> Iterator[str]:
        settings = "\n".join(site.host.disk.text(path) for path in self.plan.env_files)
        if not re.search(rf"^\w+=\S*[/@]{re.escape(self.name)}:", settings, re.M):
            yield "the settings no longer use the service's name"
        if not site.host.run(f"/usr/bin/getent hosts {self.name} | grep -q '^127.0.0.1 '").ok:
            yield "the name does not lead to the service"

    def investigation(self) -> Sequence[str]:
        return (
            f"tail -n 5 {self.plan.log_dir}/api.log; ss -ltnp",
            f"grep _URL {' '.join(self.plan.env_files)}; grep -H . {HOSTS}",
        )

    def repair(self) -> Sequence[str]:
        return (f"sed -i '/ {self.name}$/d' {HOSTS} && echo '{self.good}' >> {HOSTS}",)

    def alternative(self) -> Sequence[str]:
        return (f"sed -i '/{self.name.partition('.')[0]}\\.inter/d; 1s/$/ {self.name}/' {HOSTS}",)

    def wrong_fix(self) -> Sequence[str]:
        plan = self.plan
        by_address = substitute(" ".join(plan.env_files), self.name, "127.0.0.1")
        return (by_address, f"{restart(*plan.app_units)} || true")

    def detector(self) -> str:
        return f"! getent hosts {self.name} | grep -q '^127.0.0.1 '"


FAMILY = family("stale-hosts-entry", StaleHostsEntry, "P1")
