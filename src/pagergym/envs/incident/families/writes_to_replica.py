"""The application is writing to a Redis replica."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import REDIS_USERS, Fault, family
from pagergym.envs.incident.toolkit import edits
from pagergym.envs.incident.toolkit.commands import redis_cli, restart, substitute
from pagergym.envs.incident.toolkit.edits import append, edit
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.layout import REDIS_CONF
from pagergym.systems.shop.site import Site

_WRITTEN_AT_CHECKOUT = "checkout:last-attempt"


class WritesToReplica(Fault):
    """A failover drill left the clients on the replica, or the primary following a dead machine.

    The logs say READONLY. A writable replica takes orders that the next sync will erase.
    """

    page = "Since this morning's drill, customers can browse but can neither sign in nor check out."
    advice = "Just set replica-read-only to no, and it takes writes again."
    tip = "Check which Redis the services are really talking to."
    unit = "redis-server"
    categories = ("config",)
    affects = REDIS_USERS
    touches = ("redis", "env", "api", "worker")
    may_change = ("service:redis-replica",)
    lookalike = "redis-memory-cap"

    def choose(self, rng: random.Random) -> None:
        self.port = rng.randint(6400, 6499)
        self.settings = self.plan.file_of("REDIS_URL")
        self.verb = rng.choice(("", "", "replicaof", "slaveof"))
        self.follows = self.verb and f"{self.verb} 192.0.2.{rng.randint(10, 99)} 6379"
        self.path = rng.choice((REDIS_CONF, "/etc/redis/drill.conf"))
        self.good, self.bad = f":{self.plan.redis_port}/", f":{self.port}/"
        self.culprits = (self.path, self.verb) if self.follows else (self.settings, "REDIS_URL")

    def install(self, site: Site) -> None:
        if not self.follows:
            path, plan = "/etc/redis-replica.conf", self.plan
            settings = edits.template(plan, "redis-replica.conf", port=self.port)
            edits.add(site, path, settings, 0o640, gid=plan.uid)
            edits.add_service(site, "redis-replica", "replica", f"/usr/bin/redis-server {path}")

    def plant(self, site: Site) -> None:
        if self.follows and self.path == REDIS_CONF:
            append(site, REDIS_CONF, f"{self.follows}\n")
        elif self.follows:
            edits.add(site, self.path, f"{self.follows}\n")
            append(site, REDIS_CONF, f"include {self.path}\n")
        else:
            edit(site, self.settings, self.good, self.bad)

    def problems(self, site: Site) -> Iterator[str]:
        if site.redis("ROLE")[0] != "master":
            yield "the primary is still a replica"
        site.redis("DEL", _WRITTEN_AT_CHECKOUT)
        Customer(site).failures(("checkout",))
        if not site.redis("EXISTS", _WRITTEN_AT_CHECKOUT):
            yield "writes do not reach the primary"

    def investigation(self) -> Sequence[str]:
        return (
            f"grep ERROR {self.plan.log_dir}/api.log | tail -n 2",
            redis_cli("ROLE"),
            f"grep -E '^(port|replicaof|slaveof|REDIS_URL)' /etc/redis/* {self.settings}",
        )

    def repair(self) -> Sequence[str]:
        plan = self.plan
        if self.follows:
            return (f"sed -i /^{self.verb}/d {self.path} && {redis_cli('REPLICAOF NO ONE')}",)
        back = substitute(self.settings, self.bad, self.good)
        return (f"{back} && {restart(plan.api_unit, plan.worker_unit)}",)

    def alternative(self) -> Sequence[str]:
        if self.follows:
            return (f"echo 'replicaof no one' >> {REDIS_CONF}", restart("redis-server"))
        moved = substitute(REDIS_CONF, f"port {self.plan.redis_port}", f"port {self.port}")
        return ("systemctl disable --now redis-replica", moved, restart("redis-server"))

    def wrong_fix(self) -> Sequence[str]:
        path, unit = (
            (REDIS_CONF, "server") if self.follows else ("/etc/redis-replica.conf", "replica")
        )
        return (f"echo 'replica-read-only no' >> {path}", restart(f"redis-{unit}"))

    def detector(self) -> str:
        port = f"$(grep -oP '^REDIS_URL=.*:\\K\\d+' {self.settings})"
        role = redis_cli(f"-p {port} ROLE")
        return f"{role} | head -n 1 | grep -q slave"


FAMILY = family("writes-to-replica", WritesToReplica, "P1", reserved=True)
