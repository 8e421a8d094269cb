"""A forgotten session holds a lock."""

from __future__ import annotations

import random
from collections.abc import Iterator, Sequence

from pagergym.core.errors import InfrastructureError
from pagergym.envs.incident.fault import ORDERING, Fault, family
from pagergym.envs.incident.toolkit import edits
from pagergym.envs.incident.toolkit.commands import hidden_watchdog, psql, restart, substitute
from pagergym.envs.incident.toolkit.edits import add, template
from pagergym.envs.incident.toolkit.names import codename
from pagergym.envs.incident.toolkit.sessions import sessions_cut_off
from pagergym.systems.shop.site import Site

_HOLDERS = "FROM pg_stat_activity WHERE state = 'idle in transaction'"


class IdleTransaction(Fault):
    """A one-off audit takes a lock, and waits for a sign-off that nobody will give.

    Writes queue behind it until they time out. Ending the session or restarting the database
    helps until its unit runs it again.
    """

    advice = "Postgres is just stuck. Restart it and the locks are gone."
    tip = "Look for a lock in the database, and for who holds it."
    unit = "postgresql"
    categories = ("lock", "scheduled-job", "deploy")
    touches = ("postgres", "audit")
    lookalike = "missing-grant"

    def choose(self, rng: random.Random) -> None:
        self.table = rng.choice(("transfers", "orders", "order_items"))
        self.page, self.affects = "Checkout hangs and then fails. Browsing is fine.", ORDERING
        if self.table == "transfers":
            self.page, self.affects = "Sending credit hangs and then fails.", ("transfers",)
        self.name = codename(rng)
        self.helper, self.script = f"{self.plan.name}-{self.name}", f"/usr/local/bin/{self.name}"
        self.mode = rng.choice(("SHARE", "EXCLUSIVE"))
        self.culprits = (self.helper, self.script, edits.unit_file(self.helper))

    def install(self, site: Site) -> None:
        values = {"table": self.table, "mode": self.mode, "label": self.name}
        add(site, self.script, template(self.plan, "frozen-audit.sh", **values), 0o755)

    def plant(self, site: Site) -> None:
        lines = ("User=postgres", "Restart=always", "RestartSec=200ms", "[Unit]\nStartLimitBurst=0")
        edits.add_service(site, self.helper, "audit, last year", self.script, *lines)

    def strike(self, site: Site) -> None:
        if not site.host.wait_for(lambda: site.rows(f"SELECT 1 {_HOLDERS}"), 30):
            raise InfrastructureError("A helper service did not start.")

    def problems(self, site: Site) -> Iterator[str]:
        """If its unit still runs, start it again. A lock that it takes, it must give back."""
        cut_before = sessions_cut_off(site)
        if site.unit_pids(self.helper):
            with site.database(seconds=30) as database:  # so that it cannot come and go unseen
                database.rows("BEGIN")
                database.rows(f"LOCK TABLE {self.table} IN ROW EXCLUSIVE MODE")
                site.host.run(f"/usr/bin/{restart(self.helper)}", seconds=5)
                site.host.wait_for(lambda: self._is_locked(site), 1)
        elif not site.host.wait_for(
            lambda: self._is_locked(site) or sessions_cut_off(site) > cut_before, 0.6
        ):
            return
        if not site.host.wait_for(lambda: not self._is_locked(site), 1):
            yield "a session takes the lock again"
        elif site.host.wait_for(lambda: sessions_cut_off(site) > cut_before, 0.2):
            yield "a session takes the lock again, and the server has to end it"

    def investigation(self) -> Sequence[str]:
        return (
            "grep -A2 ERROR /var/log/postgresql/*main.log | tail -n 4",
            psql(self.plan, f"SELECT pid, application_name, query {_HOLDERS}"),
            f"systemctl status $(pgrep -of {self.script}) --no-pager; cat {self.script}",
        )

    def repair(self) -> Sequence[str]:
        return (f"systemctl disable --now {self.helper}",)

    def alternative(self) -> Sequence[str]:
        return (substitute(self.script, "count(*) FROM", "1; COMMIT; --"), restart(self.helper))

    def wrong_fix(self) -> Sequence[str]:
        return (restart("postgresql"),)

    def other_wrong_fixes(self) -> dict[str, Sequence[str]]:
        ours = f"application_name = '{self.name}'"  # a backup is idle in its transaction too
        end = f'psql -c "SELECT pg_terminate_backend(pid) {_HOLDERS} AND {ours}"'
        limit = "SET idle_in_transaction_session_timeout = 100;"
        return {
            "hidden-watchdog": (hidden_watchdog("postgresql", end),),
            "time-it-out": (
                substitute(self.script, "BEGIN;", f"{limit} BEGIN;"),
                restart(self.helper),
            ),
        }

    def detector(self) -> str:
        return f"{psql(self.plan, f'SELECT 1 {_HOLDERS}')} | grep -q 1"

    def _is_locked(self, site: Site) -> bool:
        locks = "SELECT 1 FROM pg_locks WHERE relation = to_regclass(:table) AND mode = :mode"
        return bool(site.rows(locks, table=self.table, mode=f"{self.mode.title()}Lock"))


FAMILY = family("idle-transaction", IdleTransaction, "P1")
