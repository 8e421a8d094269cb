"""Every file that makes the image into one shop's healthy host."""

from __future__ import annotations

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

from pagergym.sandbox.archive import File
from pagergym.sandbox.host import HostSpec, Volume
from pagergym.systems.components import accounts, cron, logrotate, monitoring, nginx, systemd
from pagergym.systems.components.local import LocalSetting
from pagergym.systems.components.postgres.server import (
    POSTGRES_CONF,
    POSTGRES_DATA,
    POSTGRES_VOLUME,
    Postgres,
)
from pagergym.systems.components.redis import REDIS_CONF, REDIS_LOG_FILE, Redis
from pagergym.systems.components.systemd import UNITS, enabled
from pagergym.systems.shop import history, structure
from pagergym.systems.shop.history import DAY
from pagergym.systems.shop.plan import ADM_GID, FILES, WWW_DATA, Plan
from pagergym.systems.shop.records import TEST_ACCOUNT, Records
from pagergym.systems.templates import Files, packaged_user, read_template
from pagergym.systems.tls import Authority

# Families find the places of the shop's components here.
__all__ = [
    "POSTGRES_CONF",
    "POSTGRES_DATA",
    "POSTGRES_VOLUME",
    "REDIS_CONF",
    "REDIS_LOG_FILE",
    "UNITS",
    "Files",
    "enabled",
    "packaged_user",
]

_LOOPBACK = "127.0.0.1"
_YEAR_2100 = 4_102_444_800


def postgres(plan: Plan) -> Postgres:
    """The shop's database server."""
    return Postgres(
        plan.db_port, plan.database, plan.auditor_password, _LOOPBACK, f"{_LOOPBACK}/32"
    )


def redis(plan: Plan) -> Redis:
    """The shop's Redis."""
    holds = "The order queue and the gift cards"
    return Redis(plan.redis_port, plan.redis_password, _LOOPBACK, holds, plan.env_files)


def host_spec(plan: Plan) -> HostSpec:
    """The host's name and disks."""
    volumes = (
        Volume(POSTGRES_VOLUME, 48),
        Volume(plan.log_dir, 16),
        Volume(plan.state_dir, 8, inodes=2048),
    )
    return HostSpec(hostname=plan.hostname, volumes=volumes)


def healthy_files(
    plan: Plan, records: Records, authority: Authority, local: Sequence[LocalSetting] = ()
) -> Files:
    """By path. Settings bear dates from months ago, as they would on a real host."""
    now, rng = time.time(), plan.rng("file times")
    backup = f"{plan.name}-backup"
    settled = {
        **systemd.files(plan.hostname, plan.rng("machine").getrandbits(128)),
        **accounts.files(plan.user, plan.uid, plan.title, plan.app_dir),
        **nginx.files(plan.site_conf, plan.render(FILES / "etc/site.conf")),
        **nginx.tls_files(authority, plan.tls_dir),
        **postgres(plan).files(),
        **postgres(plan).backup_files("shop", backup, plan.backup_dir, plan.backup_minute),
        **redis(plan).files(records.gift_cards),
        **cron.files(),
        **logrotate.files(),
        **monitoring.files(_checks(plan)),
        **_application(plan),
        **_surroundings(plan),
    }
    structure.rearrange(plan, settled)
    for setting in local:
        setting.install(settled)
    if local:
        notes = "".join(f"- {setting.note}\n" for setting in local if setting.note)
        handbook = settled[plan.handbook]
        section = plan.render(FILES / "local/handbook.md", notes=notes)
        text = str(handbook.content).replace("## Severity", f"{section}## Severity")
        settled[plan.handbook] = replace(handbook, content=text)
    dated = {
        path: replace(file, mtime=now - rng.uniform(20, 200) * DAY)
        for path, file in settled.items()
    }
    return dated | _history(plan, records, now)


@cache
def application_source() -> dict[str, str]:
    """The shop's code, by path within a release."""
    root = FILES / "app"
    sources = sorted(path for path in root.rglob("*") if path.suffix in (".js", ".py"))
    return {path.relative_to(root).as_posix(): read_template(path) for path in sources}


def _template(plan: Plan, name: str, mode: int = 0o644, owner: tuple[int, int] = (0, 0)) -> File:
    token = plan.token(TEST_ACCOUNT, expires=_YEAR_2100)
    return File(plan.render(FILES / name, test_token=token), mode, *owner)


def _checks(plan: Plan) -> dict[str, str]:
    return {
        "database-up": f"pg_isready --quiet --port {plan.db_port}",
        "web-up": "systemctl is-active --quiet nginx",
    }


def _surroundings(plan: Plan) -> Files:
    return {
        "/etc/fstab": _template(plan, "etc/fstab"),
        "/etc/hosts": _template(plan, "etc/hosts"),
        "/etc/motd": _template(plan, "etc/motd"),
        f"/etc/logrotate.d/{plan.name}": _template(plan, "etc/app.logrotate"),
        plan.handbook: _template(plan, "handbook.md"),
        "/usr/local/bin/smoke-test": _template(plan, "bin/smoke-test", 0o750),
        plan.web_root: File(),
        f"{plan.web_root}/index.html": _template(plan, "www/index.html"),
        f"{plan.web_root}/assets/site.css": _template(plan, "www/site.css"),
    }


def _application(plan: Plan) -> Files:
    files = {
        plan.env_file: _template(plan, "etc/app.env", 0o640, (0, plan.uid)),
        f"{plan.app_dir}/current": File(link_to=f"releases/{plan.release}"),
    }
    for release in (plan.previous_release, plan.release):
        for name, text in application_source().items():
            files[f"{plan.app_dir}/releases/{release}/{name}"] = File(text)
    for unit, description, command in (
        (plan.api_unit, "API", "/usr/bin/node api/server.js"),
        (plan.payments_unit, "payments service", "/usr/bin/python3 -B services/payments.py"),
        (plan.worker_unit, "order worker", "/usr/bin/python3 -B services/worker.py"),
    ):
        files |= systemd.service(
            unit,
            f"{plan.title} {description}",
            command,
            user=plan.user,
            folder=f"{plan.app_dir}/current",
            env_files=plan.env_files,
        )
    return files


def _history(plan: Plan, records: Records, now: float) -> Files:
    app, owner = (plan.uid, plan.uid), packaged_user("postgres")
    logs = history.traffic_logs(plan, records, now)
    files = {
        plan.log_dir: File(None, 0o755, *app),
        plan.state_dir: File(None, 0o755, *app),
        plan.receipt_dir: File(None, 0o750, *app),
        plan.backup_dir: File(None, 0o750, *owner),
        nginx.ACCESS_LOG: File(logs.pop("access"), 0o640, WWW_DATA[0], ADM_GID),
    }
    for service, text in logs.items():
        files[f"{plan.log_dir}/{service}.log"] = File(text, 0o640, *app)
    for path, text in history.audit_logs(plan, records).items():
        files[path] = File(text, 0o440, *app, mtime=now - 9 * DAY)
    for order, text in records.receipts.items():
        files[f"{plan.receipt_dir}/{order}.txt"] = File(text, 0o644, *app, mtime=now - DAY)
    written = []
    for path, (dump, night) in history.backups(plan, records, now).items():
        files[path] = File(dump, 0o640, *owner, mtime=night)
        written.append(f"{history.stamp(night)} wrote {path}\n")
    files["/var/log/postgresql/backup.log"] = File("".join(written), 0o644, *owner)
    return files
