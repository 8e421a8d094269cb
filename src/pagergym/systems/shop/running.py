"""Reach a running shop: its site, its stores and its services."""

from __future__ import annotations

import ssl
from collections.abc import Mapping
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox.console import Completed
from pagergym.sandbox.host import Host, HostSpec
from pagergym.systems import clients
from pagergym.systems.clients import Database, Reply
from pagergym.systems.components import cron, systemd
from pagergym.systems.deployment import Deployment
from pagergym.systems.shop import layout
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.records import Records
from pagergym.systems.tls import Authority

_TRADE = ("to", "amount_cents", "items")


class RunningShop(Deployment):
    """All that customers and checks use of a `Site`."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.spec: HostSpec = layout.host_spec(plan)
        self.authority = Authority(plan.seed, plan.title, plan.domain)
        self.postgres, self.redis_server = layout.postgres(plan), layout.redis(plan)
        self.posted: list[tuple[str, dict[str, Any]]] = []
        """The token and the body of each request of ours that could move credit."""

    @cached_property
    def records(self) -> Records:
        return Records.draw(self.plan)

    def reboot(self, host: Host | None = None) -> bool:
        self.host.halt()
        self.postgres.disown_lock(self.host)
        return super().reboot(host)

    def sh(self, script: str, stdin: str = "", seconds: float = 60) -> str:
        """Run set-up commands, before any agent has had the host. Each must succeed."""
        done = self.host.run(f"set -e\n{script}", stdin=stdin.encode(), seconds=seconds)
        if not done.ok:
            raise InfrastructureError(f"A set-up command failed ({done.exit_code}): {done.output}")
        return done.output

    def sql(self, script: str) -> str:
        """Run set-up SQL as postgres, and return any rows."""
        return self.postgres.psql(self.host, script)

    def run_jobs(self, seconds: float = 8) -> Completed:
        """Have cron run every scheduled job once."""
        return cron.run_jobs(self.host, seconds)

    def https(
        self,
        path: str,
        body: object = None,
        *,
        token: str | None = None,
        headers: Mapping[str, str] | None = None,
        source: str = "",
        seconds: float = 5,
    ) -> Reply:
        """Ask the site as a customer's browser would: GET, or POST `body` as JSON."""
        if isinstance(body, dict) and (trade := {k: body[k] for k in _TRADE if k in body}):
            self.posted.append((token or "", trade))
        signed_in = {"Authorization": f"Bearer {token}"} if token else {}
        return self._deliver(path, body, signed_in | dict(headers or {}), source, seconds)

    def database(self, seconds: float = 10) -> AbstractContextManager[Database]:
        """Connect as the auditor, on whatever port the server has now."""
        return self.postgres.connect(self.host, seconds)

    def rows(self, sql: str, **values: object) -> list[tuple[Any, ...]]:
        """Run one statement as the auditor."""
        with self.database() as connection:
            return connection.rows(sql, **values)

    def redis(self, *words: object) -> Any:
        """One command, with whichever password the host's settings now hold."""
        return self.redis_server.ask(self.host, *words)

    @property
    def redis_port(self) -> int:
        return self.redis_server.port_on(self.host)

    def unit_pids(self, unit: str) -> list[int]:
        """Our ids for a service's processes, from the kernel and not from systemd."""
        return systemd.unit_pids(self.host, unit)

    def _deliver(
        self, path: str, body: object, headers: Mapping[str, str], source: str, seconds: float
    ) -> Reply:
        return clients.request(
            self.host,
            443,
            path,
            server_name=self.plan.domain,
            tls=self._browser,
            body=body,
            headers=headers,
            source=source,
            seconds=seconds,
        )

    @cached_property
    def _browser(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=self.authority.root)
        return context
