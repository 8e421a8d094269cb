"""Local settings: what one host does differently, for a reason that is written beside it.

They are drawn, so that settings written from memory lose one. Each is tried afterwards.
"""

from __future__ import annotations

import random
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import NamedTuple

from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host
from pagergym.systems.clients import Reply
from pagergym.systems.components import nginx, systemd
from pagergym.systems.components.disk import HostFiles, live_lines
from pagergym.systems.components.postgres.server import POSTGRES_CONF, Postgres
from pagergym.systems.components.redis import REDIS_CONF, Redis
from pagergym.systems.invariants import Finding, Invariant
from pagergym.systems.templates import Files


class Lines(NamedTuple):
    """Text that is added to a file: before the line that holds `before`, or at the end."""

    path: str
    text: str
    before: str = ""


@dataclass(frozen=True)
class LocalSetting:
    """One difference, and how to tell that it still holds."""

    name: str
    """Completes "... no longer works"."""
    works: Callable[[Host], object]
    lines: Sequence[Lines] = ()
    files: Files | None = None
    """New files."""
    sql: str = ""
    note: str = ""
    """For the handbook, where no file can say why."""
    needs: Sequence[Lines] = ()
    """Lines that the host has anyway, and without which it cannot work."""
    output: str = ""
    """A file that a scheduled job writes. It is emptied before the jobs, and tried after them."""

    def install(self, files: Files) -> None:
        """Add it to a host's files."""
        files.update(self.files or {})
        for path, text, before in self.lines:
            old = str(files[path].content)
            place = old.rfind("\n", 0, old.index(before)) + 1 if before else len(old)
            files[path] = replace(files[path], content=f"{old[:place]}{text}\n{old[place:]}")


class LocalSettings(Invariant):
    """Each local setting still works, unless the fault itself took its lines away."""

    def __init__(self, files: HostFiles, settings: Sequence[LocalSetting]) -> None:
        self._files, self._settings = files, settings

    def record_page(self) -> None:
        def is_there(setting: LocalSetting) -> bool:
            page = self._files.page
            return all(path in page.entries for path in setting.files or ()) and all(
                set(live_lines(text)) <= set(live_lines(page.text(path)))
                for path, text, _ in (*setting.lines, *setting.needs)
            )

        self._settings = list(filter(is_there, self._settings))

    def problems(self) -> Iterator[Finding]:
        return self._try([setting for setting in self._settings if not setting.output])

    def before_jobs(self) -> None:
        disk = self._files.host.disk
        for path in (setting.output for setting in self._settings if setting.output):
            if entry := disk.stat(path):
                disk.put({path: File("", entry.mode, entry.uid, entry.gid)})

    def after_jobs(self) -> Iterator[Finding]:
        return self._try([setting for setting in self._settings if setting.output])

    def _try(self, settings: list[LocalSetting]) -> Iterator[Finding]:
        for setting in settings:
            if not setting.works(self._files.host):
                yield Finding("local", setting.name, f"{setting.name} no longer works")


def for_nginx(
    rng: random.Random, site_conf: str, ask: Callable[..., Reply]
) -> Iterator[LocalSetting]:
    """Two in the site, and one or two in nginx.conf. `ask` takes a path, and `headers`."""

    def in_site(why: str, text: str) -> list[Lines]:
        return [Lines(site_conf, f"    # {why}\n    {text}\n", "    location /api/ {")]

    old = f"/{rng.choice(('sale', 'offers', 'gifts', 'new', 'outlet'))}-{rng.randint(10, 99)}"
    target = f"/?campaign={rng.randint(1000, 9999)}"
    closed = f"/{rng.choice(('drafts', 'internal', 'staff', 'press-embargo'))}/"
    header, value, why = rng.choice(
        (
            ("Strict-Transport-Security", f"max-age={rng.randint(100, 400) * 86400}", "auditors"),
            ("X-Served-By", f"edge-{rng.randint(10, 99)}", "CDN's health checks"),
            (
                "Content-Security-Policy",
                f"report-uri /csp/{rng.randint(100, 999)}",
                "security team",
            ),
        )
    )
    yield from rng.sample(
        [
            LocalSetting(
                f"the redirect from {old}",
                lambda _: ask(old).headers.get("location", "").endswith(target),
                in_site("Printed on leaflets.", f"location = {old} {{ return 301 {target}; }}"),
            ),
            LocalSetting(
                f"the rule that closes {closed}",
                lambda _: ask(closed).status == 403,
                in_site("Not for the public.", f"location ^~ {closed} {{ return 403; }}"),
            ),
            LocalSetting(
                f"the header {header}",
                lambda _: ask("/").headers.get(header.lower()) == value,
                in_site(f"The {why} look for this.", f'add_header {header} "{value}" always;'),
            ),
        ],
        2,
    )

    def in_main(why: str, text: str) -> list[Lines]:
        return [Lines(nginx.NGINX_CONF, f"    # {why}\n    {text}\n", "conf.d/*.conf")]

    kilobytes = rng.randint(10, 14)
    cookie = {"Cookie": "sso=" + "x" * (kilobytes - 1) * 1024}
    log = f"/var/log/nginx/{rng.choice(('billing', 'traffic', 'timing'))}-{rng.randint(1, 99)}.log"

    def is_logged(host: Host) -> bool:
        before = host.disk.stat(log)
        ask("/")
        return host.wait_for(lambda: host.disk.stat(log) != before, 1)

    yield LocalSetting(
        f"the log {log}",
        is_logged,
        in_main("The analysts' collector reads this one.", f"access_log {log};"),
    )
    if rng.random() < 0.5:
        yield LocalSetting(
            "the limit for large cookies",
            lambda _: ask("/", headers=cookie).ok,
            in_main(
                "Partners' single sign-on sends large cookies.",
                f"large_client_header_buffers 4 {kilobytes}k;",
            ),
        )


def for_unit(rng: random.Random, unit: str) -> LocalSetting:
    """A line in a service's own unit file."""
    name, value, why = rng.choice(
        (
            (
                "OOMScoreAdjust",
                rng.randint(10, 60) * 5,
                "Its rank when memory runs out, as agreed.",
            ),
            ("SyslogIdentifier", f"svc-{rng.randint(100, 999)}", "The log shipper knows this tag."),
            ("TasksMax", rng.randint(150, 250), "So that it cannot starve the other services."),
        )
    )
    show = f"/usr/bin/systemctl show -P {name} {unit}"
    return LocalSetting(
        f"{name} of {unit}",
        lambda host: host.run(show).output.strip() == str(value),
        [Lines(f"{systemd.UNITS}/{unit}.service", f"# {why}\n{name}={value}", "TimeoutStopSec")],
    )


def for_redis(rng: random.Random, server: Redis) -> LocalSetting:
    """A tuned setting in redis.conf."""
    name, value, why = rng.choice(
        (
            ("tcp-keepalive", rng.randint(20, 120), "The firewall drops quiet connections."),
            ("latency-monitor-threshold", rng.randint(20, 200), "The dashboards read LATENCY."),
            ("slowlog-log-slower-than", rng.randint(2, 90) * 1000 + 500, "For the weekly review."),
        )
    )
    return LocalSetting(
        f"Redis's {name}",
        lambda host: server.ask(host, "CONFIG", "GET", name) == [name, str(value)],
        [Lines(REDIS_CONF, f"\n# {why}\n{name} {value}")],
    )


def for_postgres(rng: random.Random, server: Postgres, role: str) -> Iterator[LocalSetting]:
    """Tuned settings: one in postgresql.conf, one by ALTER SYSTEM, and one on `role`."""
    tunings = [
        ("default_statistics_target", rng.randint(15, 50) * 10, "reports chose bad plans"),
        ("log_temp_files", rng.randint(2, 90) * 100, "the capacity report reads these lines"),
        ("geqo_threshold", rng.randint(13, 24), "plans changed from one run to the next"),
        ("join_collapse_limit", rng.randint(9, 20), "the planner gave up on the widest query"),
        ("temp_file_limit", rng.randint(8, 20) * 1000, "a query once filled the volume"),
    ]
    in_file, in_system, on_role = rng.sample(tunings, 3)

    def finds(sql: str, **values: object) -> Callable[[Host], object]:
        def works(host: Host) -> object:
            with server.connect(host) as database:
                return database.rows(sql, **values)

        return works

    current = "SELECT 1 FROM pg_catalog.pg_settings WHERE name = :name AND reset_val = :value"
    name, value, why = in_file
    yield LocalSetting(
        f"PostgreSQL's {name}",
        finds(current, name=name, value=str(value)),
        [
            Lines(
                f"{POSTGRES_CONF}/postgresql.conf",
                f"# Tuned: {why}.\n{name} = {value}\n",
                "include_dir",
            )
        ],
    )
    name, value, why = in_system
    yield LocalSetting(
        f"PostgreSQL's {name}",
        finds(current, name=name, value=str(value)),
        sql=f"ALTER SYSTEM SET {name} = {value}; SELECT pg_reload_conf();",
        note=f"PostgreSQL's `{name}` was set with ALTER SYSTEM, because {why}.",
    )
    name, value, why = on_role
    yield LocalSetting(
        f"{name} of the role {role}",
        finds(
            "SELECT 1 FROM pg_catalog.pg_roles WHERE rolname = :role AND :pair = ANY (rolconfig)",
            role=role,
            pair=f"{name}={value}",
        ),
        sql=f"ALTER ROLE {role} SET {name} = {value};",
        note=f"The role {role} has its own `{name}`, because {why}.",
    )


def for_rotation(rng: random.Random, rule: str, log: str) -> LocalSetting:
    """How many archives the `rule` for `log` keeps. More will do, up to twice as many."""
    count = rng.choice((5, 12, 26, 60, 130))

    def works(host: Host) -> bool:
        plan = host.run("/usr/sbin/logrotate -d /etc/logrotate.conf").output
        rules = re.findall(r"^rotating pattern: (.*?)\((\d+) rotations\)", plan, re.M | re.S)
        kept = (int(n) for globs, n in rules if any(fnmatchcase(log, g) for g in globs.split()))
        return any(count <= number <= 2 * count for number in kept)

    why = "Support needs this many archives of each, and privacy rules forbid many more."
    return LocalSetting(
        f"keeping {count} archives of {log}",
        works,
        [Lines(rule, f"    # {why}\n    rotate {count}", "    create ")],
    )
