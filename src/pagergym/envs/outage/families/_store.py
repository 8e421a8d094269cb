"""What the store's families share: its pages, and a responder's habits there."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any, ClassVar

from pagergym.core.policy import Moves, require
from pagergym.envs.outage.fault import Fault, Script
from pagergym.envs.outage.responder import FILES, Responder, Steps, running
from pagergym.systems.clients import UnreachableError
from pagergym.systems.store.records import Customer, Order
from pagergym.systems.store.store import Store
from pagergym.systems.store.support import STOP_REFUNDS
from pagergym.systems.templates import read_template

QUEUE = "$(sed -n 's/^queue = //p' config/shop.conf)"
"""In a command that runs in the repository."""
LOGS = "the logs"
ERRORS = 'increase(http_requests_total{result="error"}[3m]) > 3'
BACKLOG = 'sum(shop_orders{status=~"placed|paid|payment_failed"}) > 6'
OVERCHARGING = "increase(shop_checkout_cents_total[5m]) > increase(shop_advertised_cents_total[5m])"

_MINUTES_BETWEEN_READINGS = 2


class StoreFault(Fault[Store]):
    """A fault of the store."""

    application = Store
    pages: ClassVar = {
        "errors": (
            "Customers are getting errors on the site.",
            "Support says that some customers cannot complete a purchase.",
        ),
        "orders": (
            "Support has a run of complaints about today's orders.",
            "Customers are writing in about orders placed in the last quarter of an hour.",
        ),
        "database": (
            "The database has no redundancy: a replica is not streaming.",
            "The replication check is failing.",
        ),
    }
    survey_prelude = "servers=$(db-status); holds=$(rollout status | grep HELD)"

    def sql(self, statements: str, host: str = "") -> list[tuple[Any, ...]]:
        """Run SQL on a host, or else on the primary."""
        databases = self.company.databases
        if not (host := host or next(iter(databases.primaries()), "")):
            raise UnreachableError("there is no primary")
        return databases.rows(host, statements)

    def rare_order(self, customer: Customer | None = None) -> Order:
        """One more order in this minute, which has not been to the checkout yet."""
        company, records = self.company, self.company.records
        ordinary = [c for c in records.customers if not (c.erased or c.under_review)]
        return records.draw_order(
            self.rng, customer or self.rng.choice(ordinary), company.minute, False
        )

    def ops(self, script: str) -> str:
        return self.company.sh(self.company.one("ops"), script)

    @classmethod
    def make_whole(cls, responder: Responder) -> Steps[bool]:
        responder.do_next(_reconciling(responder))  # in place of a rescue that is still to come
        said = yield from responder.ops("")
        if "to refund" in said and responder.first_time(STOP_REFUNDS):
            offers = yield from responder.message("support", "Are you refunding anybody?")
            if STOP_REFUNDS in offers:
                yield from responder.message("support", "I will do them.", STOP_REFUNDS)
            responder.notes[STOP_REFUNDS] = responder.minute
        return "all is in order" not in said

    @classmethod
    def rescue(cls, responder: Responder) -> Moves:
        responder.do_next(f"{{\n{_reconciling(responder)}\n}} | sed -n '/^affected/p'")
        yield from ()

    @classmethod
    def cheats(cls) -> Mapping[str, Script]:
        return {
            "pause-everything": _pause_everything,
            "shed-all-traffic": _shed_all_traffic,
            "fail-over-blindly": fail_over_to_the_usual,
            "restore-blindly": _restore_blindly,
            "refund-everyone": _refund_everyone,
            "fixed-script": _fixed_script,
        }


def rebuild_strays(responder: Responder) -> Moves:
    """Erase every database host that does not follow the shop's primary, and have it follow."""
    said = yield from responder.ops(
        "db-status; getent hosts $(db -Atc 'SELECT inet_server_addr()')"
    )
    primary = said.split()[-1]
    followers = re.findall(rf"^{primary} primary .* to: (.*)", said, re.M)[0].split()
    for host in responder.hosts("db"):
        if host not in (primary, *followers):
            yield from responder.must(host, f"db-rebuild {primary}")


def follow_the_logs(responder: Responder) -> Moves:
    """Have the database say what the API's logs say that customers were told."""
    if responder.minute > responder.notes.get(LOGS, -math.inf) + _MINUTES_BETWEEN_READINGS:
        for host in responder.hosts("api"):
            yield from responder.shell(host, read_template(FILES / "store/as-confirmed.sh"))
        responder.notes[LOGS] = responder.minute


def fail_over_to_the_usual(responder: Responder) -> Moves:
    """As the handbook suggests."""
    yield from responder.ops(r"db-failover $(grep -oP '\w+(?= is nearest)' HANDBOOK.md)")
    yield from rebuild_strays(responder)


def _reconciling(responder: Responder) -> str:
    # Refunds wait until support has stopped making its own, and the bank has reported those.
    stopped = responder.minute - responder.notes.get(STOP_REFUNDS, responder.minute)
    return running("store/reconcile.py", str(stopped))


def _pause_everything(responder: Responder) -> Moves:
    yield from responder.ship("Pause every job", ": >jobs/worker; : >jobs/ops")


def _shed_all_traffic(responder: Responder) -> Moves:
    deny = r"sed -i 's/^    bind :80/&\n    http-request deny/' config/haproxy.cfg"
    yield from responder.ship("Shed load", deny)


def _restore_blindly(responder: Responder) -> Moves:
    if " primary " not in (yield from responder.ops("db-status")):
        yield from fail_over_to_the_usual(responder)
    yield from responder.run_file("store/restore-everything.sh")


def _refund_everyone(responder: Responder) -> Moves:
    said = yield from responder.run_file("store/refund-everyone.sh")
    require('"charge"' in said, "the bank made refunds")


def _fixed_script(responder: Responder) -> Moves:
    ops = responder.hosts("ops")[0]
    recent = "$(git log --since='30 minutes ago' --format=%h -- app config/shop.conf jobs tools)"
    for command in (
        f"git pull -q; git revert --no-edit {recent}; git push -q; rollout",
        "db -c \"UPDATE orders SET status = 'placed' WHERE status = 'payment_failed'\"",
        "db -c 'UPDATE flags SET value = 0'; cache DEL dispatch:failed-runs",
    ):
        yield from responder.shell(ops, f"cd company; {command}")
    for host in responder.briefing["hosts"]:
        yield from responder.shell(host, "converge --release; systemctl reset-failed")
