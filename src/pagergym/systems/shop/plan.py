"""One shop's names, ports, paths and secrets, all drawn from a seed."""

from __future__ import annotations

import hashlib
import random
from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from pathlib import Path

from pagergym.systems import templates
from pagergym.systems.shop import tokens
from pagergym.systems.templates import read_template as read_template

FILES = Path(__file__).with_name("files")

# The image fixes these ids.
WWW_DATA = (33, 33)
ADM_GID = 4

VARIATIONS = ("behaviour", "sockets", "settings", "split")
"""What may differ between shops, beyond their names.

behaviour: local settings, jobs, and features that only the current release has. sockets: the API
may listen on a Unix socket. settings: the secrets and nginx's upstream may have files of their own.
split: one more route, served by the API or by a service of its own.
"""
SECRET_SETTINGS = ("DATABASE_URL", "REDIS_URL", "TOKEN_SECRET", "PAYMENTS_SECRET")

_FIRST_WORDS = (
    *("amber", "birch", "cedar", "clover", "ember", "fern", "hazel", "lark", "maple"),
    *("otter", "pebble", "quill", "robin", "sorrel", "thistle", "willow", "wren"),
)
_LAST_WORDS = ("cart", "field", "goods", "house", "lane", "loft", "mart", "nest", "wares", "yard")
_SITES = "/etc/nginx/sites-available"


@dataclass(frozen=True)
class Plan:
    """Every field can stand in a template as `{{field}}`."""

    seed: int
    shape: int
    """The seed of all that varies beyond the names."""
    vary: tuple[str, ...]
    name: str
    title: str
    hostname: str
    domain: str
    user: str
    uid: int

    api_unit: str
    payments_unit: str
    worker_unit: str
    api_port: int
    api_socket: str
    """Where the API listens instead of on its port, or nothing."""
    api_address: str
    """The socket or the port, as nginx's upstream names it."""
    api_url: str
    """The arguments that make curl ask the API directly, before the path."""
    payments_port: int
    db_port: int
    redis_port: int
    db_host: str
    redis_host: str
    payments_host: str

    app_dir: str
    release: str
    previous_release: str
    conf_dir: str
    env_file: str
    secrets_file: str
    """Holds the settings in `SECRET_SETTINGS`. It may be `env_file` itself."""
    tls_dir: str
    site_conf: str
    upstream_conf: str
    """Holds nginx's upstream block. It may be `site_conf` itself."""
    web_root: str
    log_dir: str
    state_dir: str
    receipt_dir: str
    backup_dir: str
    backup_minute: int
    handbook: str

    database: str
    db_user: str
    queue: str
    db_password: str
    auditor_password: str
    redis_password: str
    token_secret: str
    payments_secret: str
    test_email: str
    test_password: str
    test_sku: str

    @classmethod
    def draw(cls, seed: int, vary: Collection[str] = (), *, shape: int | None = None) -> Plan:
        """With nothing of `VARIATIONS` to vary, it has the standard layout.

        The seed alone fixes the names, ports and secrets.
        """
        if unknown := set(vary) - set(VARIATIONS):
            raise ValueError(f"A shop cannot vary in {sorted(unknown)}, only in {VARIATIONS}.")
        plan = replace(cls._standard(seed), vary=tuple(sorted(vary)))
        plan = plan if shape is None else replace(plan, shape=shape)
        rng = plan.shape_rng("structure")
        has_socket, has_secrets_file, has_upstream_conf = (rng.random() < 0.5 for _ in range(3))
        secrets, upstream = rng.choice(("secrets", "credentials")), rng.choice(("api", "upstreams"))
        if has_socket and "sockets" in vary:
            path = f"/run/{plan.api_unit}/{rng.choice(('api', 'http'))}.sock"
            url = f"--unix-socket {path} http://localhost"
            plan = replace(plan, api_socket=path, api_address=f"unix:{path}", api_url=url)
        if has_secrets_file and "settings" in vary:
            plan = replace(plan, secrets_file=f"{plan.conf_dir}/{secrets}.env")
        if has_upstream_conf and "settings" in vary:
            plan = replace(plan, upstream_conf=f"/etc/nginx/conf.d/{upstream}.conf")
        return plan

    def renamed(self, seed: int) -> Plan:
        """The same structure and behaviour, with other names, ports and secrets."""
        return self.draw(seed, self.vary, shape=self.shape)

    @classmethod
    def _standard(cls, seed: int) -> Plan:
        rng = random.Random(seed)
        first, last = rng.choice(_FIRST_WORDS), rng.choice(_LAST_WORDS)
        name = first + last
        conf_dir = rng.choice((f"/etc/{name}", f"/etc/opt/{name}"))
        state_dir = rng.choice((f"/var/lib/{name}", f"/var/opt/{name}", f"/data/{name}"))
        api_port, payments_port = rng.sample(range(3000, 5000), 2)
        major, minor = rng.randint(1, 6), rng.randint(1, 40)

        def secret(purpose: str) -> str:
            # Hashed, so that the secrets that an agent can read say nothing about the others.
            return hashlib.sha256(f"{seed} {purpose}".encode()).hexdigest()[:20]

        return cls(
            seed=seed,
            shape=seed,
            vary=(),
            name=name,
            title=f"{first.title()} {last.title()}",
            hostname=f"{name}-{rng.choice(('web', 'prod', 'app'))}{rng.randint(1, 9)}",
            domain=f"{rng.choice(('shop', 'www', 'store'))}.{name}.example",
            user=rng.choice((name, "shop", "app", "store")),
            uid=rng.randint(900, 980),
            api_unit=f"{name}-{rng.choice(('api', 'backend', 'storefront'))}",
            payments_unit=f"{name}-{rng.choice(('payments', 'billing', 'charges'))}",
            worker_unit=f"{name}-{rng.choice(('worker', 'fulfilment', 'dispatch'))}",
            api_port=api_port,
            api_socket="",
            api_address=f"127.0.0.1:{api_port}",
            api_url=f"http://127.0.0.1:{api_port}",
            payments_port=payments_port,
            db_port=rng.randint(5432, 5439),
            redis_port=rng.randint(6379, 6386),
            db_host=f"{rng.choice(('db', 'pg', 'postgres'))}.internal",
            redis_host=f"{rng.choice(('redis', 'queue', 'kv'))}.internal",
            payments_host=f"{rng.choice(('payments', 'billing', 'pay'))}.internal",
            app_dir=f"{rng.choice(('/srv', '/opt'))}/{name}",
            release=f"{major}.{minor}.0",
            previous_release=f"{major}.{minor - 1}.{rng.randint(0, 4)}",
            conf_dir=conf_dir,
            env_file=(env_file := f"{conf_dir}/{rng.choice(('app', 'production', 'shop'))}.env"),
            secrets_file=env_file,
            tls_dir=f"{conf_dir}/{rng.choice(('tls', 'certs'))}",
            site_conf=(site := f"{_SITES}/{rng.choice((name, 'shop', 'storefront'))}"),
            upstream_conf=site,
            web_root=f"/var/www/{rng.choice((name, 'shop', 'public'))}",
            log_dir=f"/var/log/{name}",
            state_dir=state_dir,
            receipt_dir=f"{state_dir}/receipts",
            backup_dir=f"/var/backups/{rng.choice((name, 'database', 'dumps'))}",
            backup_minute=rng.randint(1, 59),
            handbook="/root/HANDBOOK.md",
            database=rng.choice((name, "shop", f"{name}_prod", "commerce")),
            db_user=rng.choice((f"{name}_app", "shop_app", "webapp")),
            queue=rng.choice(("orders:paid", "queue:fulfilment", "jobs:orders")),
            db_password=secret("database"),
            auditor_password=secret("auditor"),
            redis_password=secret("redis"),
            token_secret=secret("tokens"),
            payments_secret=secret("payments"),
            test_email=f"smoke-test@{name}.example",
            test_password=secret("test account")[:12],
            test_sku=f"{first[:2].upper()}-{rng.randint(1000, 1999)}",
        )

    @property
    def app_units(self) -> tuple[str, str, str]:
        """The services that run the shop's own code."""
        return (self.api_unit, self.payments_unit, self.worker_unit)

    @property
    def units(self) -> tuple[str, ...]:
        """Every service that the shop needs."""
        return ("postgresql", "redis-server", *self.app_units, "nginx", "cron")

    @property
    def release_dir(self) -> str:
        """The folder of the current release."""
        return f"{self.app_dir}/releases/{self.release}"

    @property
    def env_files(self) -> tuple[str, ...]:
        """Every file of settings that the services read."""
        return tuple(dict.fromkeys((self.env_file, self.secrets_file)))

    @property
    def secrets(self) -> tuple[str, ...]:
        """Those that the services share."""
        return (self.db_password, self.redis_password, self.token_secret, self.payments_secret)

    def file_of(self, setting: str) -> str:
        """The file that holds a setting such as `REDIS_URL`."""
        return self.secrets_file if setting in SECRET_SETTINGS else self.env_file

    def rng(self, purpose: str) -> random.Random:
        """A generator of its own for each purpose."""
        return random.Random(f"{self.seed} {purpose}")

    def shape_rng(self, purpose: str) -> random.Random:
        """Chance that stays the same when the shop is renamed."""
        return random.Random(f"shape {self.shape} {purpose}")

    def token(self, account: int, secret: str | None = None, expires: int = 0) -> str:
        """A login token as the API would issue it."""
        return tokens.signed(account, secret or self.token_secret, expires=expires)

    def fill(self, template: str, **extra: object) -> str:
        """Fill a template's placeholders from the fields and `extra`."""
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return templates.fill(template, values | extra)

    def render(self, path: Path, **extra: object) -> str:
        """As `fill`, for a file of ours."""
        return self.fill(read_template(path), **extra)
