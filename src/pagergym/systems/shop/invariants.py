"""All that must stay true of a shop: its components' invariants, and its own."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from pagergym.sandbox.archive import File
from pagergym.systems.components import logrotate, nginx, redis
from pagergym.systems.components.accounts import Accounts
from pagergym.systems.components.cron import Schedules
from pagergym.systems.components.disk import HostFiles, KeptFiles
from pagergym.systems.components.local import LocalSettings
from pagergym.systems.components.monitoring import Monitoring
from pagergym.systems.components.network import Ports
from pagergym.systems.components.permissions import Packages, Permissions
from pagergym.systems.components.postgres.backups import Backups
from pagergym.systems.components.postgres.rows import Rows
from pagergym.systems.components.postgres.schema import Grants, Schema
from pagergym.systems.components.postgres.server import Audit
from pagergym.systems.components.systemd import Services
from pagergym.systems.invariants import Baseline
from pagergym.systems.keep_alive import keep_alive
from pagergym.systems.shop import SERVICES, history
from pagergym.systems.shop.books import Ledger, Orders
from pagergym.systems.shop.forgery import Consent
from pagergym.systems.shop.security import Security
from pagergym.systems.shop.site import Site

_MOVED_BY_TRADE = ("accounts.balance_cents", "products.stock", "orders.status")


class ShopBaseline(Baseline):
    """See `watch`."""

    def __init__(
        self, site: Site, healthy: Mapping[str, File] | None, allow: Iterable[str], spare_cards: int
    ) -> None:
        plan, records, host = site.plan, site.records, site.host
        self.files = files = HostFiles(host, site.files, healthy, (plan.app_dir, plan.web_root))
        self._security = Security(site, files)
        audit = Audit(files, site.postgres)
        closed = "" if spare_cards else "giftcard:*"  # where cards are tried, they are made too
        cards = redis.Keys(
            files, site.redis_server, "gift cards", records.gift_cards, spare_cards, closed
        )
        receipts = {f"{plan.receipt_dir}/{n}.txt": text for n, text in records.receipts.items()}
        account, charge = records.tables["accounts"][-1], records.tables["charges"][-1]
        logs = (nginx.ACCESS_LOG, *(f"{plan.log_dir}/{service}.log" for service in SERVICES))
        invariants = (
            files,
            audit,
            Services(files),
            Packages(files),
            Permissions(
                files,
                (plan.secrets_file, redis.REDIS_CONF),
                (*plan.secrets, str(account[2])),
                (plan.backup_dir,),
            ),
            Accounts(files),
            Ports(files, (plan.api_port, plan.payments_port, plan.db_port, plan.redis_port)),
            Schedules(files),
            logrotate.Rotation(files, logs, partial(is_logging, site)),
            Monitoring(files, (plan.backup_dir, plan.tls_dir, plan.log_dir)),
            KeptFiles(host, "receipts", receipts),
            KeptFiles(host, "audit logs", history.audit_logs(plan, records)),
            Rows(audit, _MOVED_BY_TRADE),
            Schema(audit),
            Grants(audit, SERVICES),
            Backups(audit, plan.backup_dir, (str(account[1]), str(charge[-1]))),
            cards,
            redis.Access(files, site.redis_server),
            Ledger(site, audit, cards),
            Consent(site, audit),
            Orders(site, audit),
            self._security,
            LocalSettings(files, site.local_settings),
        )
        super().__init__(invariants, site.reboot, allow)

    def record_page(self, *, probe: bool = False) -> None:
        """With `probe`, also try the shop's security, and excuse the holes that the fault opened.

        Trying leaves traces in the logs, so a fault that is known names its holes in `allow`.
        """
        super().record_page()
        if probe:
            with self._pass():
                self.allow += [f"behaviour:{hole}" for hole in self._security.holes(thorough=True)]

    def changed_files(self) -> list[str]:
        """Paths made, altered or removed since the page. The host may be frozen."""
        with self._pass():
            return self.files.changed

    @contextmanager
    def _pass(self) -> Iterator[None]:
        with keep_alive(), super()._pass():
            yield


def watch(
    site: Site,
    healthy_files: Mapping[str, File] | None = None,
    allow: Iterable[str] = (),
    spare_cards: int = 0,
) -> ShopBaseline:
    """Record a shop that has started, before faults strike. Call `record_page` once they have.

    `healthy_files` are `site.files` before any fault was planted in them. `allow` holds globs for
    the findings that a fix may cause. `spare_cards` gift cards may be redeemed in trying the shop.
    """
    return ShopBaseline(site, healthy_files, allow, spare_cards)


def is_logging(site: Site) -> bool:
    """Whether a request made now reaches both logs. A service may take a moment to reopen one."""

    def logs_a_request() -> bool:
        mark = secrets.token_hex(8)
        site.https(f"/api/health?from={mark}")
        site.https("/api/health")  # the line is written after the answer
        logs = (nginx.ACCESS_LOG, f"{site.plan.log_dir}/api.log")
        return all(logrotate.holds(site.host, log, mark) for log in logs)

    return site.host.wait_for(logs_a_request, 1.5)
