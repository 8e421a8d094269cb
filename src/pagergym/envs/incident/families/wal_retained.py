"""The database keeps write-ahead log that nobody will read."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.toolkit.commands import psql
from pagergym.envs.incident.toolkit.edits import add, document
from pagergym.envs.incident.toolkit.names import codename
from pagergym.systems.shop.layout import POSTGRES_CONF, POSTGRES_DATA, POSTGRES_VOLUME
from pagergym.systems.shop.site import Site

_WAL = f"{POSTGRES_DATA}/pg_wal"
_NEXT_SEGMENT = "SELECT pg_logical_emit_message(false, 'app', ''), pg_switch_wal()"
_HOLDS = "SELECT 1 FROM pg_replication_slots WHERE slot_name = :name AND restart_lsn IS NOT NULL"
_LIMIT = "SELECT setting::int FROM pg_settings WHERE name = :name"


class WalRetained(Fault):
    """A replica was retired, but its slot or the setting made for it still holds every segment.

    Deleting files from pg_wal frees the space once, and can end the database.
    """

    page = f"{POSTGRES_VOLUME} is almost full, though the database has hardly grown."
    advice = "It's only old WAL. Delete the oldest files in pg_wal."
    tip = "Find out what makes the database keep its write-ahead log."
    alert = "saturation"
    unit = "postgresql"
    categories = ("capacity", "config")
    touches = ("postgres",)
    lookalike = "snapshots-fill-volume"

    def choose(self, rng: random.Random) -> None:
        self.slot = f"standby_{codename(rng)}" if rng.random() < 0.6 else ""
        self.settings = f"{POSTGRES_CONF}/conf.d/{codename(rng)}.conf"
        self.culprits = (self.slot,) if self.slot else (self.settings, "wal_keep_size")

    def install(self, site: Site) -> None:
        document(site, "PostgreSQL has no standby servers. The last was retired in the spring.")

    def plant(self, site: Site) -> None:
        if not self.slot:
            add(site, self.settings, "# So that the standby can catch up.\nwal_keep_size = 2GB\n")

    def strike(self, site: Site) -> None:
        if self.slot:
            site.sql(f"SELECT pg_create_physical_replication_slot('{self.slot}', true)")
        with site.database(seconds=60) as database:
            while site.host.disk.space(POSTGRES_VOLUME).free > 6 * 2**20:
                database.rows(_NEXT_SEGMENT)

    def provoke(self, site: Site) -> None:
        site.rows("CHECKPOINT")

    def problems(self, site: Site) -> Iterator[str]:
        """Writing until it fills would be slow, so ask the server what it would keep."""
        with site.database() as database:
            [(for_slots,)] = database.rows(_LIMIT, name="max_slot_wal_keep_size")
            [(always,)] = database.rows(_LIMIT, name="wal_keep_size")
            held = database.rows(_HOLDS, name=self.slot)
        if always > 24 or (held and not 0 <= for_slots <= 24):
            yield "the log will fill the volume again"

    def investigation(self) -> Sequence[str]:
        return (
            f"df -h {POSTGRES_VOLUME}; du -sh {POSTGRES_DATA}/* | sort -h | tail -n 3",
            psql(self.plan, "SELECT slot_name, active FROM pg_replication_slots"),
            f"grep -r wal_ {POSTGRES_CONF}",
        )

    def repair(self) -> Sequence[str]:
        release = f"rm {self.settings} && systemctl reload postgresql"
        if self.slot:
            release = psql(self.plan, f"SELECT pg_drop_replication_slot('{self.slot}')")
        return (release, psql(self.plan, "CHECKPOINT"))

    def alternative(self) -> Sequence[str]:
        setting = "max_slot_wal_keep_size" if self.slot else "wal_keep_size"
        return (
            psql(self.plan, f"ALTER SYSTEM SET {setting} = '4MB'"),
            "systemctl reload postgresql",
        )

    def wrong_fix(self) -> Sequence[str]:
        return (f"ls -d {_WAL}/0* | head -n 20 | xargs rm",)

    def detector(self) -> str:
        return f"[ $(du -sm {_WAL} | cut -f 1) -gt 24 ]"


FAMILY = family("wal-retained", WalRetained, "P1")
