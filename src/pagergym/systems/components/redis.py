"""Redis."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host
from pagergym.systems import clients
from pagergym.systems.clients import UnreachableError
from pagergym.systems.components import render, settings, systemd
from pagergym.systems.templates import Files, packaged_user

REDIS_CONF = "/etc/redis/redis.conf"
REDIS_DATA = "/var/lib/redis"
REDIS_LOG_FILE = f"{REDIS_DATA}/appendonlydir/appendonly.aof.1.incr.aof"


@dataclass(frozen=True)
class Redis:
    """One server's settings."""

    port: int
    password: str
    listen: str
    holds: str
    """What exists only here, for a comment in its settings."""
    client_settings: Sequence[str] = ()
    """Files on its host whose REDIS_URL may hold a newer password."""

    def files(self, keys: Mapping[str, str]) -> Files:
        """The service, which starts with `keys`."""
        owner = packaged_user("redis")
        folder, _, log_name = REDIS_LOG_FILE.rpartition("/")
        stored = b"".join(clients.encode_redis_command("SET", *pair) for pair in keys.items())
        manifest = f"file {log_name} seq 1 type i\n"
        return {
            REDIS_CONF: File(render("redis.conf", **vars(self)), 0o640, *owner),
            f"{systemd.UNITS}/redis-server.service": settings("redis-server.service"),
            folder: File(None, 0o750, *owner),
            REDIS_LOG_FILE: File(stored, 0o640, *owner),
            f"{folder}/appendonly.aof.manifest": File(manifest, 0o640, *owner),
            **systemd.enabled("redis-server"),
        }

    def port_on(self, host: Host) -> int:
        """The port that the host's settings now hold."""
        written = re.findall(r"^\s*port\s+(\d+)", host.disk.text(REDIS_CONF), re.M)
        return clients.port_number(written, self.port)

    def ask(self, host: Host, *words: object) -> Any:
        """One command, with whichever password the host's settings now hold."""
        own = host.disk.text(REDIS_CONF)
        theirs = "\n".join(map(host.disk.text, self.client_settings))
        passwords = [
            *re.findall(r'^\s*requirepass\s+"?([^"\s]+)', own, re.M)[-1:],
            *re.findall(r"^REDIS_URL=\S*:([^:@\s]+)@", theirs, re.M)[-1:],
            self.password,
        ]
        port = self.port_on(host)
        for password in dict.fromkeys(passwords):
            try:
                return clients.redis(host, port, password, *words)
            except UnreachableError as error:
                if not str(error).startswith(("WRONGPASS", "ERR AUTH")):
                    raise
        return clients.redis(host, port, None, *words)
