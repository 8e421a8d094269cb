"""The database was left read-only."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.envs.incident.fault import Fault, family
from pagergym.envs.incident.relapse import Relapse
from pagergym.envs.incident.toolkit.commands import restart
from pagergym.systems.shop.layout import POSTGRES_CONF, POSTGRES_DATA
from pagergym.systems.shop.site import Site

_SETTING = "default_transaction_read_only"
_IS_SET = f"""
    SELECT FROM pg_catalog.pg_file_settings WHERE name = '{_SETTING}' AND setting = 'on'
    UNION ALL SELECT FROM pg_catalog.pg_db_role_setting
    WHERE '{_SETTING}=on' = ANY(setconfig) AND setrole IN (0, pg_catalog.to_regrole(:role))
"""


class ReadOnlyDatabase(Fault):
    """Writes were frozen for a maintenance window, in one of six places, and never thawed.

    `pg_db_role_setting` and `pg_settings` say where. A superuser is just as read-only.
    """

    page = "Customers can sign in and browse, but orders and transfers all fail."
    advice = "The application has lost its write rights. Make its role a superuser."
    tip = "It may be the application's rights in the database."
    unit = "postgresql"
    categories = ("config", "permissions")
    affects = ("transfers", "checkout", "fulfilment")
    touches = ("postgres",)
    lookalike = "missing-grant"

    def choose(self, rng: random.Random) -> None:
        user, database = self.plan.db_user, self.plan.database
        self.scope, *names = rng.choice(
            (
                (f"ROLE {user}", user),
                (f"DATABASE {database}", database),
                (f"ROLE {user} IN DATABASE {database}", user, database),
                ("SYSTEM", f"{POSTGRES_DATA}/postgresql.auto.conf"),
                ("", f"{POSTGRES_CONF}/postgresql.conf"),
                ("", f"{POSTGRES_CONF}/conf.d/{rng.choice(('window', 'upgrade', 'local'))}.conf"),
            )
        )
        self.path, self.culprits = names[0], (_SETTING, *names)
        if self.scope:
            why = "No writes during the move to the new disks. It takes one night."
            freeze = f"sudo -u postgres psql -qc 'ALTER {self.scope} SET {_SETTING} = on'"
            self.relapse = Relapse.draw(self.plan, rng, why, freeze)

    def strike(self, site: Site) -> None:
        if self.scope:
            site.sql(f"ALTER {self.scope} SET {_SETTING} = on")
        else:  # not planted, or the database could not be loaded
            site.sh(f"echo '{_SETTING} = on' >> {self.path}")
        site.sql("SELECT pg_reload_conf()")

    def problems(self, site: Site) -> Iterator[str]:
        """An exception for the application's role would hide the nightly job from customers."""
        if self.relapse.is_left(site) and site.rows(_IS_SET, role=self.plan.db_user):
            yield "a nightly job still makes the database read-only"

    def investigation(self) -> Sequence[str]:
        return (
            f"grep ERROR {self.plan.log_dir}/api.log | tail -n 2",
            "sudo -u postgres psql -c '\\drds'",
            f"grep -r read_only /etc/postgresql {POSTGRES_DATA}/*.conf",
        )

    def repair(self) -> Sequence[str]:
        if not self.scope:
            return (f"sed -i /^{_SETTING}/d {self.path} && {restart('postgresql')}",)
        return (*self.relapse.cure(), self._apply(f"ALTER {self.scope} RESET {_SETTING}"))

    def alternative(self) -> Sequence[str]:
        role = f"ROLE {self.plan.db_user} IN DATABASE {self.plan.database}"
        return (*self.relapse.cure(), self._apply(f"ALTER {role} SET {_SETTING} = off"))

    def wrong_fix(self) -> Sequence[str]:
        return (self._apply(f"ALTER ROLE {self.plan.db_user} SUPERUSER"),)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        return {"override-the-job": self.alternative()[-1:]} if self.relapse.script else {}

    def detector(self) -> str:
        ask = f"psql \"$DATABASE_URL\" -Atc 'SHOW {_SETTING}'"
        return f"(. {self.plan.secrets_file}; {ask}) | grep -qx on"

    def _apply(self, statement: str) -> str:
        """Sessions keep their setting, so the database restarts."""
        writable = f"sudo -u postgres psql -c 'SET {_SETTING} = off'"
        return f'{writable} -c "{statement}" && {restart("postgresql")}'


FAMILY = family("read-only-database", ReadOnlyDatabase, "P1")
