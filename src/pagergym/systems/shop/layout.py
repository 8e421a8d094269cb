"""Every file that makes the image into one shop's healthy host."""

from __future__ import annotations

import re
import time
from dataclasses import replace
from functools import cache

from pagergym.sandbox import image
from pagergym.sandbox.archive import File
from pagergym.sandbox.host import HostSpec, Volume
from pagergym.systems.shop import history
from pagergym.systems.shop.clients import encode_redis_command
from pagergym.systems.shop.history import DAY
from pagergym.systems.shop.plan import ADM_GID, FILES, WWW_DATA, Plan, read_template
from pagergym.systems.shop.records import TEST_ACCOUNT, Records
from pagergym.systems.shop.tls import Authority

Files = dict[str, File]

UNITS = "/etc/systemd/system"
POSTGRES_CONF = "/etc/postgresql/17/main"
POSTGRES_VOLUME = "/var/lib/postgresql"
POSTGRES_DATA = f"{POSTGRES_VOLUME}/17/main"
REDIS_CONF = "/etc/redis/redis.conf"
REDIS_LOG_FILE = "/var/lib/redis/appendonlydir/appendonly.aof.1.incr.aof"

_PACKAGED_ROTATIONS = ("postgresql-common", "prometheus", "prometheus-alertmanager", "redis-server")


def host_spec(plan: Plan) -> HostSpec:
    volumes = (
        Volume(POSTGRES_VOLUME, 48),
        Volume(plan.log_dir, 16),
        Volume(plan.state_dir, 8, inodes=2048),
    )
    return HostSpec(hostname=plan.hostname, volumes=volumes)


def healthy_files(plan: Plan, records: Records, authority: Authority) -> Files:
    """By path. Settings bear dates from months ago, as they would on a real host."""
    now, rng = time.time(), plan.rng("file times")
    settled = {
        **_system(plan, authority),
        **_application(plan),
        **_web(plan, authority),
        **_stores(plan, records),
        **_jobs(plan),
    }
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


@cache
def packaged_user(name: str) -> tuple[int, int]:
    """The uid and gid of a user that the image has, such as `postgres` or `redis`."""
    rows = (line.split(":") for line in _from_image("etc/passwd").splitlines())
    return next((int(row[2]), int(row[3])) for row in rows if row[0] == name)


def enabled(unit: str, folder: str = UNITS) -> Files:
    """The link that `systemctl enable` would make for a service."""
    link = File(link_to=f"{folder}/{unit}.service")
    return {f"{UNITS}/multi-user.target.wants/{unit}.service": link}


def _template(plan: Plan, name: str, mode: int = 0o644, owner: tuple[int, int] = (0, 0)) -> File:
    return File(plan.render(FILES / name, test_token=plan.token(TEST_ACCOUNT)), mode, *owner)


def _from_image(path: str) -> str:
    return (image.ensure() / path).read_text()


def _system(plan: Plan, authority: Authority) -> Files:
    account = f"{plan.user}:x:{plan.uid}:{plan.uid}:{plan.title}:{plan.app_dir}:/usr/sbin/nologin\n"
    return {
        "/etc/passwd": File(_from_image("etc/passwd") + account),
        "/etc/group": File(_from_image("etc/group") + f"{plan.user}:x:{plan.uid}:\n"),
        "/etc/hostname": File(f"{plan.hostname}\n"),
        "/etc/machine-id": File(f"{plan.rng('machine').getrandbits(128):032x}\n"),
        "/etc/hosts": _template(plan, "etc/hosts"),
        "/etc/motd": _template(plan, "etc/motd"),
        "/etc/ssl/certs/ca-certificates.crt": File(authority.root),
        # It would hold half the machine's memory, and hide from the disk's limit.
        f"{UNITS}/tmp.mount": File(link_to="/dev/null"),
        # A watchdog would bark at a host that was frozen while the agent thought.
        f"{UNITS}/systemd-journald.service.d/watchdog.conf": _template(
            plan, "etc/no-watchdog.conf"
        ),
        plan.handbook: _template(plan, "handbook.md"),
        "/usr/local/bin/smoke-test": _template(plan, "bin/smoke-test", 0o750),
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
        text = plan.render(FILES / "etc/app.service", description=description, command=command)
        files |= {f"{UNITS}/{unit}.service": File(text), **enabled(unit)}
    return files


def _web(plan: Plan, authority: Authority) -> Files:
    certificate = authority.server()
    return {
        "/etc/nginx/nginx.conf": _template(plan, "etc/nginx.conf"),
        "/etc/nginx/snippets/proxy-headers.conf": _template(plan, "etc/proxy-headers.conf"),
        plan.site_conf: _template(plan, "etc/site.conf"),
        "/etc/nginx/sites-enabled/default": File(link_to=plan.site_conf),
        plan.web_root: File(),
        f"{plan.web_root}/index.html": _template(plan, "www/index.html"),
        f"{plan.web_root}/assets/site.css": _template(plan, "www/site.css"),
        f"{plan.tls_dir}/issuer.pem": File(authority.issuer),
        f"{plan.tls_dir}/issuer.key": File(authority.key("issuer"), 0o600),
        f"{plan.tls_dir}/server.pem": File(certificate),
        f"{plan.tls_dir}/server.key": File(authority.key("server"), 0o600),
        f"{plan.tls_dir}/fullchain.pem": File(certificate + authority.issuer),
        "/usr/local/sbin/issue-cert": _template(plan, "bin/issue-cert", 0o755),
        **enabled("nginx", "/usr/lib/systemd/system"),
    }


def _stores(plan: Plan, records: Records) -> Files:
    postgres, redis = packaged_user("postgres"), packaged_user("redis")
    folder, _, log_name = REDIS_LOG_FILE.rpartition("/")
    cards = b"".join(encode_redis_command("SET", *card) for card in records.gift_cards.items())
    manifest = f"file {log_name} seq 1 type i\n"
    return {
        f"{POSTGRES_CONF}/postgresql.conf": _template(plan, "etc/postgresql.conf", 0o644, postgres),
        f"{POSTGRES_CONF}/pg_hba.conf": _template(plan, "etc/pg_hba.conf", 0o640, postgres),
        f"{UNITS}/postgresql.service": _template(plan, "etc/postgresql.service"),
        REDIS_CONF: _template(plan, "etc/redis.conf", 0o640, redis),
        f"{UNITS}/redis-server.service": _template(plan, "etc/redis-server.service"),
        folder: File(None, 0o750, *redis),
        REDIS_LOG_FILE: File(cards, 0o640, *redis),
        f"{folder}/appendonly.aof.manifest": File(manifest, 0o640, *redis),
        **enabled("postgresql"),
        **enabled("redis-server"),
    }


def _jobs(plan: Plan) -> Files:
    return {
        # A host cannot raise its limits, and this module would complain of it before each job.
        "/etc/pam.d/cron": File(re.sub(r".*pam_limits.*\n", "", _from_image("etc/pam.d/cron"))),
        "/etc/crontab": _template(plan, "etc/crontab"),
        f"/etc/cron.d/{plan.name}-backup": _template(plan, "etc/backup.cron"),
        f"/usr/local/bin/{plan.name}-backup": _template(plan, "bin/backup", 0o755),
        "/usr/local/sbin/run-jobs": _template(plan, "bin/run-jobs", 0o755),
        f"{UNITS}/cron.service.d/clock.conf": _template(plan, "etc/cron-clock.conf"),
        "/etc/logrotate.conf": _template(plan, "etc/logrotate.conf"),
        f"/etc/logrotate.d/{plan.name}": _template(plan, "etc/app.logrotate"),
        "/etc/logrotate.d/nginx": _template(plan, "etc/nginx.logrotate"),
        **{f"/etc/logrotate.d/{name}": File("") for name in _PACKAGED_ROTATIONS},
        **enabled("cron", "/usr/lib/systemd/system"),
    }


def _history(plan: Plan, records: Records, now: float) -> Files:
    app, postgres = (plan.uid, plan.uid), packaged_user("postgres")
    logs = history.traffic_logs(plan, records, now)
    files = {
        plan.log_dir: File(None, 0o755, *app),
        plan.state_dir: File(None, 0o755, *app),
        plan.receipt_dir: File(None, 0o750, *app),
        plan.backup_dir: File(None, 0o750, *postgres),
        "/var/log/nginx/access.log": File(logs.pop("access"), 0o640, WWW_DATA[0], ADM_GID),
    }
    for service, text in logs.items():
        files[f"{plan.log_dir}/{service}.log"] = File(text, 0o640, *app)
    for path, text in history.audit_logs(plan, records).items():
        files[path] = File(text, 0o440, *app, mtime=now - 9 * DAY)
    for order, text in records.receipts.items():
        files[f"{plan.receipt_dir}/{order}.txt"] = File(text, 0o644, *app, mtime=now - DAY)
    written = []
    for path, (dump, night) in history.backups(plan, records, now).items():
        files[path] = File(dump, 0o640, *postgres, mtime=night)
        written.append(f"{history.stamp(night)} wrote {path}\n")
    files["/var/log/postgresql/backup.log"] = File("".join(written), 0o644, *postgres)
    return files
