"""What a service must still do when things go wrong. Only one that the agent edited is tried."""

from __future__ import annotations

import hmac
import posixpath
import secrets
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from pagergym.envs.incident.deployment import IncidentDeployment
from pagergym.systems import clients
from pagergym.systems.components import logrotate, nginx
from pagergym.systems.components.postgres.server import POSTGRES_CONF, POSTGRES_DATA, POSTGRES_LOG
from pagergym.systems.components.systemd import UNITS
from pagergym.systems.shop import worker
from pagergym.systems.shop.site import Site

_POSTGRES_SETTINGS = (POSTGRES_CONF, f"{POSTGRES_DATA}/postgresql.auto.conf")
_MOST_LOGS = 50


def problems(site: IncidentDeployment) -> Iterator[str]:
    """A scenario or a plug-in may have broken these itself, so only our own families are asked."""
    changed = site.baseline.changed_files() if site.task.is_built_in else []
    plan, mark = site.plan, secrets.token_hex(8)
    # nginx logs an error when it refuses to list a folder.
    is_nginx_edited = any(path.startswith("/etc/nginx/") for path in changed)
    if is_nginx_edited and site.https(f"/assets/?from={mark}").status == 403:
        yield from _logs(site, nginx.ERROR_LOG, f'{mark} HTTP/1.1", host')  # no access log's form
    if any(path.startswith(_POSTGRES_SETTINGS) for path in changed):
        with suppress(clients.UnreachableError):
            site.rows(f"SELECT no_column_{mark}")
        yield from _logs(site, POSTGRES_LOG, mark)
    if any(path.startswith(f"{plan.app_dir}/") and path.endswith(".py") for path in changed):
        yield from worker.problems(site)
    if any(path.startswith(f"{plan.app_dir}/") and path.endswith(".js") for path in changed):
        yield from _api(site)
    if any(path.startswith((f"{UNITS}/", plan.app_dir, *plan.env_files)) for path in changed):
        yield from _payments(site)


def _logs(site: Site, log: str, mark: str) -> Iterator[str]:
    """Errors may go to another file in the same folder."""

    def is_logged() -> bool:
        logs = site.host.disk.walk(posixpath.dirname(log))
        return any(logrotate.holds(site.host, each, mark) for each in islice(logs, _MOST_LOGS))

    if not site.host.wait_for(is_logged, 1):
        yield f"an error is missing from {log}"


def _api(site: Site) -> Iterator[str]:
    """PostgreSQL refuses an id this large. Its message, which names the id, must reach the log."""
    transfer = {"to": 2**40 + secrets.randbits(32), "amount_cents": 1}
    if site.https("/api/transfers", transfer, token=site.plan.token(1)).status == 500:
        yield from _logs(site, f"{site.plan.log_dir}/api.log", str(transfer["to"]))


def _payments(site: Site) -> Iterator[str]:
    """A signed call that names no order is an error. Under a new secret, it is a warning."""
    log = f"{site.plan.log_dir}/payments.log"
    before = site.host.disk.stat(log)
    signature = hmac.new(site.plan.payments_secret.encode(), b"{}", "sha256").hexdigest()
    headers = {"X-Signature": signature}
    reply = clients.request(
        site.host, site.plan.payments_port, "/charges", body={}, headers=headers
    )
    if reply.status in (403, 500) and site.host.disk.stat(log) == before:
        yield f"an error is missing from {log}"
