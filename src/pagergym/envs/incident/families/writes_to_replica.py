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
    unit = "redis-server"
    categories = ("config",)
    affects = REDIS_USERS
    touches = ("redis", "env", "api", "worker")

    def choose(self, rng: random.Random) -> None:
        self.port = self.plan.redis_port + rng.randint(10, 20)
        self.follows = rng.choice(("", f"replicaof 192.0.2.{rng.randint(10, 99)} 6379"))
        self.good, self.bad = f":{self.plan.redis_port}/", f":{self.port}/"
        self.culprits = (
            (REDIS_CONF, "replicaof") if self.follows else (self.plan.env_file, "REDIS_URL")
        )

    def install(self, site: Site) -> None:
        if not self.follows:
            path, plan = "/etc/redis-replica.conf", self.plan
            settings = edits.template(plan, "redis-replica.conf", port=self.port)
            edits.add(site, path, settings, 0o640, gid=plan.uid)
            edits.add_service(site, "redis-replica", "replica", f"/usr/bin/redis-server {path}")

    def plant(self, site: Site) -> None:
        if self.follows:
            append(site, REDIS_CONF, f"{self.follows}\n")
        else:
            edit(site, self.plan.env_file, self.good, self.bad)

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
            f"grep -E '^(port|replicaof|REDIS_URL)' {REDIS_CONF} {self.plan.env_file}",
        )

    def repair(self) -> Sequence[str]:
        plan = self.plan
        if self.follows:
            return (f"sed -i /^replicaof/d {REDIS_CONF} && {redis_cli('REPLICAOF NO ONE')}",)
        back = substitute(plan.env_file, self.bad, self.good)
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
        port = f"$(grep -oP '^REDIS_URL=.*:\\K\\d+' {self.plan.env_file})"
        role = f"REDISCLI_AUTH={self.plan.redis_password} redis-cli -p {port} ROLE"
        return f"{role} | head -n 1 | grep -q slave"


FAMILY = family("writes-to-replica", WritesToReplica, "P1", reserved=True)
