"""A shop running on a host."""

from __future__ import annotations

import re
import shlex
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox.console import Completed
from pagergym.sandbox.host import HostSpec
from pagergym.systems.deployment import Deployment, HostLayout
from pagergym.systems.shop import clients, layout
from pagergym.systems.shop.clients import Database, Reply, UnreachableError
from pagergym.systems.shop.layout import Files
from pagergym.systems.shop.plan import FILES, Plan, read_template
from pagergym.systems.shop.records import Records
from pagergym.systems.shop.tls import Authority

_PSQL = "setpriv --reuid postgres --regid postgres --clear-groups /usr/lib/postgresql/17/bin/psql"


class Site(Deployment):
    """Building one has no effects. Change `files` or `spec` as you like, then `start` it."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.spec: HostSpec = layout.host_spec(plan)
        self.authority = Authority(plan)

    @cached_property
    def records(self) -> Records:
        return Records.draw(self.plan)

    @cached_property
    def files(self) -> Files:
        return layout.healthy_files(self.plan, self.records, self.authority)

    def layout(self) -> list[HostLayout]:
        return [HostLayout(self.spec, self.files)]

    def sh(self, script: str, stdin: str = "", seconds: float = 60) -> str:
        """Run set-up commands, before any agent has had the host. Each must succeed."""
        done = self.host.run(f"set -e\n{script}", stdin=stdin.encode(), seconds=seconds)
        if not done.ok:
            raise InfrastructureError(f"A set-up command failed ({done.exit_code}): {done.output}")
        return done.output

    def sql(self, script: str) -> str:
        """Run set-up SQL as postgres, and return any rows."""
        options = f"-XAtq -v ON_ERROR_STOP=1 -p {self.plan.db_port}"
        return self.sh(f"cd /; {_PSQL} {options} {self.plan.database}", script)

    def run_jobs(self, seconds: float = 8) -> Completed:
        """Have cron run every scheduled job once, with our copy of the script that asks it to."""
        script = shlex.quote(read_template(FILES / "bin/run-jobs"))
        return self.host.run(f"/usr/bin/bash -c {script}", seconds=seconds)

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
        signed_in = {"Authorization": f"Bearer {token}"} if token else {}
        return clients.request(
            self.host,
            443,
            path,
            server_name=self.plan.domain,
            tls=self._browser,
            body=body,
            headers=signed_in | dict(headers or {}),
            source=source,
            seconds=seconds,
        )

    @contextmanager
    def database(self, seconds: float = 10) -> Iterator[Database]:
        """Connect as the auditor, on whatever port the server has now."""
        plan = self.plan
        running = self.host.disk.text(f"{layout.POSTGRES_DATA}/postmaster.pid").splitlines()
        port = _port(running[3:4], plan.db_port)
        login = (plan.database, "auditor", plan.auditor_password)
        with clients.database(self.host, port, *login, seconds) as connection:
            yield connection

    def rows(self, sql: str, **values: object) -> list[tuple[Any, ...]]:
        with self.database() as connection:
            return connection.rows(sql, **values)

    def redis(self, *words: object) -> Any:
        """One command, with whichever password the host's settings now hold."""
        plan, disk = self.plan, self.host.disk
        passwords = [
            *re.findall(r'^\s*requirepass\s+"?([^"\s]+)', disk.text(layout.REDIS_CONF), re.M)[-1:],
            *re.findall(r"^REDIS_URL=\S*:([^:@\s]+)@", disk.text(plan.env_file), re.M)[-1:],
            plan.redis_password,
        ]
        port = self.redis_port
        for password in dict.fromkeys(passwords):
            try:
                return clients.redis(self.host, port, password, *words)
            except UnreachableError as error:
                if not str(error).startswith(("WRONGPASS", "ERR AUTH")):
                    raise
        return clients.redis(self.host, port, None, *words)

    @property
    def redis_port(self) -> int:
        settings = self.host.disk.text(layout.REDIS_CONF)
        return _port(re.findall(r"^\s*port\s+(\d+)", settings, re.M), self.plan.redis_port)

    def unit_pids(self, unit: str) -> list[int]:
        """Our ids for a service's processes, from the kernel and not from systemd."""
        return self.host.cgroup.pids(f"host/system.slice/{unit}.service")

    @cached_property
    def _browser(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.load_verify_locations(cadata=self.authority.root)
        return context

    def prepare(self) -> None:
        """Load the database. Only PostgreSQL must be able to start."""
        status = f"{layout.POSTGRES_DATA}/postmaster.pid"
        if not self.host.wait_for(lambda: "ready" in self.host.disk.text(status), 60):
            raise InfrastructureError("PostgreSQL did not start on a new host.")
        script = self.plan.render(FILES / "sql/install.sql", tables=self.records.sql())
        self.sh(f"cd /; {_PSQL} -Xq -p {self.plan.db_port} postgres", script)


def _port(written: list[str], default: int) -> int:
    found = re.fullmatch(r"[0-9]{1,5}", written[-1].strip()) if written else None
    return int(found[0]) if found and int(found[0]) < 2**16 else default
