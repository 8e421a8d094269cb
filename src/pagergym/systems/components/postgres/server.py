"""A PostgreSQL server with one database."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host
from pagergym.systems import clients
from pagergym.systems.clients import Database, UnreachableError
from pagergym.systems.components import render, settings, systemd
from pagergym.systems.components.disk import HostFiles
from pagergym.systems.invariants import Invariant
from pagergym.systems.templates import Files, packaged_user

POSTGRES_CONF = "/etc/postgresql/17/main"
POSTGRES_VOLUME = "/var/lib/postgresql"
POSTGRES_DATA = f"{POSTGRES_VOLUME}/17/main"
POSTGRES_LOG = "/var/log/postgresql/postgresql-17-main.log"
PROGRAMS = "/usr/lib/postgresql/17/bin"
AUDITOR = "auditor"
"""The superuser as which graders connect."""

_STATUS = f"{POSTGRES_DATA}/postmaster.pid"


@dataclass(frozen=True)
class Postgres:
    """One server's settings."""

    port: int
    database: str
    auditor_password: str
    listen: str
    clients: str
    """The network from which roles may log in with a password."""

    def files(self) -> Files:
        """The service and its settings. The image has the empty cluster."""
        owner, values = packaged_user("postgres"), vars(self)
        conf, rules = render("postgresql.conf", **values), render("pg_hba.conf", **values)
        return {
            f"{POSTGRES_CONF}/postgresql.conf": File(conf, 0o644, *owner),
            f"{POSTGRES_CONF}/pg_hba.conf": File(rules, 0o640, *owner),
            f"{systemd.UNITS}/postgresql.service": settings("postgresql.service"),
            **systemd.enabled("postgresql"),
        }

    def backup_files(self, owner: str, name: str, folder: str, minute: int) -> Files:
        """The script `name`, and the job that has it dump `owner`'s database every night."""
        script = render("backup", **vars(self), owner=owner, folder=folder)
        return {
            f"/etc/cron.d/{name}": settings("backup.cron", name=name, minute=minute),
            f"/usr/local/bin/{name}": File(script, 0o755),
        }

    def install(self, host: Host, script: str) -> None:
        """On a new host, make the database and the auditor, and run the psql `script` in it."""
        if not host.wait_for(lambda: "ready" in host.disk.text(_STATUS), 60):
            raise InfrastructureError("PostgreSQL did not start on a new host.")
        self.psql(host, render("install.sql", **vars(self)) + script, "postgres")

    def psql(self, host: Host, script: str, database: str = "") -> str:
        """Run set-up SQL as postgres, before any agent has had the host, and return any rows."""
        psql = f"setpriv --reuid postgres --regid postgres --clear-groups {PROGRAMS}/psql"
        options = f"-XAtq -v ON_ERROR_STOP=1 -p {self.port} {database or self.database}"
        done = host.run(f"cd /; {psql} {options}", stdin=script.encode(), seconds=60)
        if not done.ok:
            raise InfrastructureError(f"A set-up command failed ({done.exit_code}): {done.output}")
        return done.output

    def disown_lock(self, host: Host) -> None:
        """Call it while the host is off. The dead server's pid may be another's at the next boot.

        PostgreSQL would then refuse to start. It passes over a lock that names its own parent.
        """
        if entry := host.disk.stat(_STATUS):
            with suppress(OSError):  # a full disk
                host.disk.put({_STATUS: File("1\n", entry.mode, entry.uid, entry.gid)})

    def port_on(self, host: Host) -> int:
        """The port that the running server has."""
        return clients.port_number(host.disk.text(_STATUS).splitlines()[3:4], self.port)

    @contextmanager
    def connect(self, host: Host, seconds: float = 10) -> Iterator[Database]:
        """Connect as the auditor, on whatever port the server has now."""
        login = (self.database, AUDITOR, self.auditor_password)
        with clients.database(host, self.port_on(host), *login, seconds) as connection:
            yield connection


class Audit(Invariant):
    """The auditor's connection, which the invariants of one database share during a pass."""

    store = "postgresql"

    def __init__(self, files: HostFiles, server: Postgres) -> None:
        self.files, self.server = files, server
        self._open = ExitStack()
        self._connection: Database | UnreachableError | None = None

    @property
    def connection(self) -> Database:
        """A server that does not answer is waited for only once."""
        if self._connection is None:
            try:
                self._connection = self._open.enter_context(
                    self.server.connect(self.files.host, 15)
                )
                self._connection.rows(render("audit.sql"))
            except UnreachableError as error:
                self._connection = error
        if isinstance(self._connection, UnreachableError):
            raise self._connection
        return self._connection

    def rows(self, sql: str, **values: object) -> list[tuple[Any, ...]]:
        """Run one statement. Tables must be named with their schema."""
        return self.connection.rows(sql, **values)

    def forget(self) -> None:
        self._connection = None
        self._open.close()

    def revive(self) -> None:
        self.files.restore(POSTGRES_CONF, "postgresql.service", "postgresql.auto.conf")
