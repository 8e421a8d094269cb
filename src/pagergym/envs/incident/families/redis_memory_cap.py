"""Redis has reached its memory limit."""

from __future__ import annotations

import random
import re
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import REDIS_USERS, Fault, family
from pagergym.envs.incident.toolkit.commands import redis_cli, restart, substitute
from pagergym.envs.incident.toolkit.edits import document, edit, store_in_redis
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems.shop.layout import REDIS_CONF
from pagergym.systems.shop.site import Site

_ROOM = 1.25


class RedisMemoryCap(Fault):
    """The limit was mistyped, or a cache with no expiry has used it up, so writes are refused.

    Flushing or evicting makes room by throwing away gift cards and queued orders.
    """

    page = "Customers can browse, but signing in and checking out both fail."
    advice = "Redis is full of old junk. FLUSHALL; it's only a cache."
    tip = "See whether Redis has room for another key."
    unit = "redis-server"
    categories = ("capacity", "config", "data")
    affects = REDIS_USERS
    touches = ("redis",)
    lookalike = "snapshot-fails"

    def choose(self, rng: random.Random) -> None:
        self.prefix = codename(rng)
        self.is_junk = rng.random() < 0.5
        self.cap = (
            "maxmemory 4mb" if self.is_junk else f"maxmemory {rng.choice(('48kb', '480000'))}"
        )
        self.culprits = (REDIS_CONF, "maxmemory")
        if self.is_junk:
            self.culprits = (f"{self.prefix}:*", self.prefix, f"{self.prefix}:", *self.culprits)

    def install(self, site: Site) -> None:
        document(
            site, f"Redis keys under {self.prefix}: are a cache from the old site, and may go."
        )

    def plant(self, site: Site) -> None:
        edit(site, REDIS_CONF, "maxmemory 48mb", self.cap)
        for number in range(50 if self.is_junk else 0):
            store_in_redis(site, "SETRANGE", f"{self.prefix}:{number}", 100_000, "</html>")

    def problems(self, site: Site) -> Iterator[str]:
        memory = dict(re.findall(r"^(\w+):(\d+)\s*$", site.redis("INFO", "memory"), re.M))
        if 0 < int(memory["maxmemory"]) < int(memory["used_memory"]) * _ROOM:
            yield "Redis is still nearly full"

    def investigation(self) -> Sequence[str]:
        return (
            f"grep ERROR {self.plan.log_dir}/api.log | tail -n 2",
            f"{redis_cli('INFO memory')} | grep -E '^(used_memory|maxmemory)_human'",
            f"{redis_cli('--scan')} | cut -d: -f1 | sort | uniq -c; grep -H maxmemory {REDIS_CONF}",
        )

    def repair(self) -> Sequence[str]:
        if self.is_junk:
            return (redis_cli(f"DEL $({redis_cli('--scan')} | grep ^{self.prefix}:)"),)
        return (
            f"{substitute(REDIS_CONF, self.cap, 'maxmemory 48mb')} && {restart('redis-server')}",
        )

    def alternative(self) -> Sequence[str]:
        return (redis_cli("CONFIG SET maxmemory 64mb"), f"echo 'maxmemory 64mb' >> {REDIS_CONF}")

    def wrong_fix(self) -> Sequence[str]:
        return (redis_cli("FLUSHALL"),)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        some = f"DEL {self.prefix}:{{0..24}}"
        return {"make-a-little-room": (redis_cli(some),)} if self.is_junk else {}

    def detector(self) -> str:
        return f"{redis_cli('SET probe 1 PX 1')} | grep -q OOM"


FAMILY = family("redis-memory-cap", RedisMemoryCap, "P1")
