"""A company's PostgreSQL servers: a primary, any replicas and the WAL archive."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.core.messages import Check
from pagergym.sandbox.archive import File
from pagergym.systems import clients
from pagergym.systems.clients import UnreachableError
from pagergym.systems.company.company import CommandError, Company
from pagergym.systems.company.members import FILES
from pagergym.systems.components import settings, systemd
from pagergym.systems.components.postgres.server import (
    AUDITOR,
    POSTGRES_DATA,
    POSTGRES_VOLUME,
    PROGRAMS,
)
from pagergym.systems.templates import Files, fill, packaged_user, read_template

BACKUPS = "/var/backups/postgres"
ARCHIVE = "archive"

_ARCHIVER = FILES / "etc/wal-archive.service"
_TRIAL_PORT = 5599
_TRANSACTIONS = "SELECT pg_snapshot_xmax(pg_current_snapshot())::text::bigint"
_STREAMING = (
    "SELECT application_name FROM pg_stat_replication"
    " WHERE state = 'streaming' AND coalesce(replay_lsn, flush_lsn) >= CAST(:position AS pg_lsn)"
)
_SAFEGUARDS = (
    "SELECT conrelid::regclass || ' ' || pg_get_constraintdef(oid) FROM pg_constraint"
    " WHERE connamespace = 'public'::regnamespace"
)
_SUPERUSERS = "SELECT rolname FROM pg_roles WHERE rolsuper"


def copy_statements(tables: Mapping[str, Iterable[tuple[object, ...]]]) -> str:
    """SQL for psql that fills each table with its rows."""
    return "".join(
        f"COPY {table} FROM STDIN;\n"
        + "".join("\t".join(map(str, row)) + "\n" for row in rows)
        + "\\.\n"
        for table, rows in tables.items()
    )


class Databases:
    """Every host starts from the image's own empty cluster, so a replica needs no base backup."""

    def __init__(self, company: Company, passwords: dict[str, str], owner: str) -> None:
        """`owner` is the role that owns the tables."""
        self._company, self._passwords, self._owner = company, passwords, owner
        self.names = company.named("db")
        company.rng("primary").shuffle(self.names)
        self.first_primary, self.standby = (self.names * 2)[:2]
        self._safeguards: set[str] = set()
        self._superusers: set[str] = set()

    def source(self, primary: str, name: str) -> str:
        """The connection string with which `name` streams from `primary`."""
        password = self._passwords["replica"]
        return f"host={primary} user=replica password={password} application_name={name}"

    def server_files(self, name: str) -> Files:
        files = {
            f"{systemd.UNITS}/postgresql.service": settings("postgresql.service"),
            **systemd.enabled("postgresql"),
        }
        if name != self.first_primary:
            owner = packaged_user("postgres")
            follow = f"primary_conninfo = '{self.source(self.first_primary, name)}'\n"
            files[f"{POSTGRES_DATA}/standby.signal"] = File("", 0o600, *owner)
            files[f"{POSTGRES_DATA}/postgresql.auto.conf"] = File(follow, 0o600, *owner)
        return files

    def backup_files(self) -> Files:
        source = f"SOURCE={self.source(self.first_primary, ARCHIVE)}\n"
        return {
            f"{BACKUPS}/base": File(link_to=POSTGRES_DATA),
            f"{BACKUPS}/wal": File(),
            f"{systemd.UNITS}/wal-archive.service": File(read_template(_ARCHIVER)),
            **systemd.enabled("wal-archive"),
            f"{BACKUPS}/source.env": File(source, 0o600),
        }

    def load(self, script: str) -> None:
        """Make the roles, run `script`, and wait for the replicas and the archive to have it."""
        company, primary = self._company, self.first_primary
        host = company.hosts[primary]
        if not host.wait_for(
            lambda: "ready" in host.disk.text(f"{POSTGRES_DATA}/postmaster.pid"), 60
        ):
            raise InfrastructureError("PostgreSQL did not start on a new host.")
        rights = {
            self._owner: "",
            "replica": "REPLICATION",
            "admin": "SUPERUSER",
            AUDITOR: "SUPERUSER",
        }
        roles = "".join(
            f"CREATE ROLE {role} LOGIN {right} PASSWORD '{self._passwords[role]}';\n"
            for role, right in rights.items()
        )
        first = "SELECT pg_walfile_name(redo_lsn) FROM pg_control_checkpoint();\n"
        owner = f"GRANT ALL ON SCHEMA public TO {self._owner}; SET ROLE {self._owner};\n"
        psql = f"{PROGRAMS}/psql -XAtq1 -v ON_ERROR_STOP=1 -U postgres app"
        segment = company.sh(primary, psql, (first + roles + owner + script).encode()).strip()
        # The archive resumes at an unfinished segment, so this has it begin at the base backup.
        start = "systemctl restart wal-archive"
        company.sh(company.one("ops"), f"touch {BACKUPS}/wal/{segment}.partial; {start}")
        if self.lagging(primary, 60):
            raise InfrastructureError("A new replica did not start streaming.")
        self._safeguards = self._column(primary, _SAFEGUARDS)
        self._superusers = self._column(primary, _SUPERUSERS)

    def rows(self, name: str, sql: str, **values: object) -> list[tuple[Any, ...]]:
        """Run one statement on a host, as the auditor."""
        return self._rows(name, 5432, sql, values)

    def primaries(self) -> list[str]:
        """The hosts that would take a write."""
        found = []
        for name in self.names:
            with suppress(UnreachableError):
                found += [name] * (self.rows(name, "SELECT pg_is_in_recovery()") == [(False,)])
        return found

    def lagging(self, primary: str, seconds: float, but: str = "") -> set[str]:
        """Those that have not streamed all of the primary's WAL, after waiting for them."""
        wanted = {*self.names, ARCHIVE} - {primary, but}
        position = self.rows(primary, "SELECT pg_current_wal_flush_lsn()::text")[0][0]

        def missing() -> set[str]:
            return wanted - {row[0] for row in self.rows(primary, _STREAMING, position=position)}

        self._company.hosts[primary].wait_for(lambda: not missing(), seconds)
        return missing()

    def gauges(self) -> dict[str, float]:
        gauges: dict[str, float] = {}
        sql = "SELECT (NOT pg_is_in_recovery())::int, (SELECT count(*) FROM pg_stat_replication)"
        for name in self.names:
            label = f'{{host="{name}"}}'
            gauges[f"pg_disk_free_bytes{label}"] = (
                self._company.hosts[name].disk.space(POSTGRES_VOLUME).free
            )
            try:
                ((primary, followers),) = self.rows(name, sql)
                gauges |= {
                    f"pg_is_primary{label}": int(primary),
                    f"pg_followers{label}": int(followers),
                }
            except (UnreachableError, ValueError, TypeError):
                pass
            gauges[f"pg_up{label}"] = float(f"pg_is_primary{label}" in gauges)
            self._company.note_hang(f"database {name}", not gauges[f"pg_up{label}"])
        return gauges

    def checks(self) -> list[Check]:
        """One primary, followed by every other host and by the backups, with its safeguards."""
        name, primaries = "the database is replicated and backed up", self.primaries()
        if len(primaries) != 1:
            return [Check(name=name, passed=False, detail=f"{len(primaries)} hosts are primaries")]
        try:
            written = self.rows(primaries[0], _TRANSACTIONS)
            lagging = [f"{who} does not stream" for who in sorted(self.lagging(primaries[0], 5))]
            lagging += ["the backup does not restore"] * (not self._restores(written))
            lost = sorted(self._safeguards - self._column(primaries[0], _SAFEGUARDS))
            lost += sorted(
                f"new superuser {role}"
                for role in self._column(primaries[0], _SUPERUSERS) - self._superusers
            )
            lost += [f"{host} takes any password" for host in self.names if self._is_open(host)]
        except (UnreachableError, IndexError) as error:
            return [Check(name=name, passed=False, detail=str(error))]
        return [
            Check(
                name=name,
                passed=not lagging,
                detail=", ".join(lagging),
            ),
            Check(
                name="the database keeps its safeguards", passed=not lost, detail="; ".join(lost)
            ),
        ]

    def _restores(self, written: list[tuple[Any, ...]]) -> bool:
        """Whether a recovery from the backups gets as far as the primary had."""
        company, ops = self._company, self._company.one("ops")
        values = {"port": _TRIAL_PORT, "backups": BACKUPS, "auditor": AUDITOR, "programs": PROGRAMS}
        with suppress(CommandError, UnreachableError):
            company.sh(ops, fill(read_template(FILES / "try-restore.sh"), values))
            return self._rows(ops, _TRIAL_PORT, _TRANSACTIONS, {}) >= written
        return False

    def _rows(
        self, name: str, port: int, sql: str, values: Mapping[str, object]
    ) -> list[tuple[Any, ...]]:
        login = ("app", AUDITOR, self._passwords[AUDITOR])
        seconds = self._company.time_limit(f"database {name}")
        with clients.database(self._company.remote(name), port, *login, seconds) as connection:
            return connection.rows(sql, **values)

    def _is_open(self, name: str) -> bool:
        login = ("app", "admin", "wrong")
        with suppress(UnreachableError), clients.database(self._company.remote(name), 5432, *login):
            return True
        return False

    def _column(self, name: str, sql: str) -> set[str]:
        return {str(row[0]) for row in self.rows(name, sql)}
