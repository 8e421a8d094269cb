"""What one shop does that others do not: its components' local settings, and its own features."""

from __future__ import annotations

import hashlib
import random
from collections.abc import Iterator, Sequence

from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Host
from pagergym.systems.components import local, nginx
from pagergym.systems.components.local import Lines, LocalSetting
from pagergym.systems.components.systemd import UNITS
from pagergym.systems.shop.customer import Customer
from pagergym.systems.shop.plan import FILES, Plan
from pagergym.systems.shop.running import RunningShop
from pagergym.systems.templates import packaged_user

_PRICES = (
    ("tax", "tax_cents", "TAX_PERCENT", "price_cents * $2 / 100", "shows a product's tax"),
    ("points", "points", "CENTS_PER_POINT", "price_cents / $2", "shows its loyalty points"),
    ("instalments", "monthly_cents", "MONTHS", "(price_cents + $2 - 1) / $2", "splits a price"),
    (
        "trade",
        "trade_cents",
        "TRADE_DISCOUNT",
        "price_cents * (100 - $2) / 100",
        "prices for trade",
    ),
)
_HOUSEKEEPING = ("housekeeping", "nightly", "chores", "upkeep")
_SMALL_JOBS = (
    ("Capacity planning", "disks", "df -P"),
    ("The licence audit", "programs", "ls /usr/local/bin"),
    ("The security team", "logins", "cut -d : -f 1,7 /etc/passwd"),
    ("The inventory", "system", "uname -a"),
)
_END_OF_ROUTES = "module.exports = router;"


def draw(site: RunningShop) -> list[LocalSetting]:
    """The same settings for every plan of the same shape, under each plan's own names."""
    plan = site.plan
    settings = list(_delivery(site, plan.shape_rng("split"))) if "split" in plan.vary else []
    if "behaviour" not in plan.vary:
        return settings
    rng = plan.shape_rng("behaviour")
    return [
        *settings,
        *local.for_nginx(rng, plan.site_conf, site.https),
        *(local.for_unit(rng, unit) for unit in plan.app_units),
        local.for_redis(rng, site.redis_server),
        *local.for_postgres(rng, site.postgres, plan.db_user),
        local.for_rotation(rng, f"/etc/logrotate.d/{plan.name}", f"{plan.log_dir}/api.log"),
        *_release(site, rng),
        _export(site, rng),
        _offsite_copy(plan, rng),
        *(
            _housekeeping(plan, rng, script, job)
            for script, job in zip(
                housekeeping_scripts(plan), rng.sample(_SMALL_JOBS, 2), strict=True
            )
        ),
    ]


def housekeeping_scripts(plan: Plan) -> list[str]:
    """The paths of root's scripts of small nightly jobs, if this shop has them."""
    names = plan.shape_rng("housekeeping").sample(_HOUSEKEEPING, 2)
    return [f"/usr/local/sbin/{name}" for name in names if "behaviour" in plan.vary]


def _release(site: RunningShop, rng: random.Random) -> Iterator[LocalSetting]:
    """What only the current release has: something in each file that a fault might break."""
    plan, code = site.plan, site.plan.release_dir
    changelog = f"{code}/CHANGELOG.md"
    (route, field, setting, formula, does), rate = rng.choice(_PRICES), rng.randint(3, 24)
    values = {"route": route, "field": field, "setting": setting, "formula": formula}

    def prices_right(_: Host) -> bool:
        sku = Customer(site).product[0]
        sql = f"SELECT {formula.replace('$2', str(rate))} FROM public.products WHERE sku = :sku"
        return [(site.https(f"/api/{route}/{sku}").json.get(field),)] == site.rows(sql, sku=sku)

    yield LocalSetting(
        f"/api/{route}",
        prices_right,
        [
            Lines(
                f"{code}/api/routes/catalog.js",
                _render(plan, "price-route.js", **values),
                _END_OF_ROUTES,
            ),
            Lines(plan.env_file, f"# For /api/{route}, as Finance set it.\n{setting}={rate}"),
            Lines(changelog, f"- `GET /api/{route}/SKU` {does}, by the setting {setting}."),
        ],
        {changelog: File(f"# {plan.release}\n\nNew since {plan.previous_release}:\n\n")},
        note=f"Customers already rely on what {plan.app_dir}/current/CHANGELOG.md lists as new."
        " Fix a release where it is: the one before it lacks those things.",
    )

    word = rng.choice(("region", "zone", "market"))
    header, place = (
        f"X-Shop-{word.title()}",
        f"{rng.choice(('eu', 'uk', 'us'))}-{rng.randint(1, 40)}",
    )
    yield LocalSetting(
        f"the {word} in /api/me",
        lambda _: (c := Customer(site)).attempt(f"/api/me?from={c.mark}").json.get(word) == place,
        [
            Lines(
                f"{code}/api/routes/accounts.js",
                f"  account.{word} = req.get('{header}');",
                "res.json(account);",
            ),
            Lines(nginx.PROXY_HEADERS, f"# For /api/me.\nproxy_set_header {header} {place};"),
            Lines(changelog, f"- `GET /api/me` gives the app its `{word}`, from nginx's {header}."),
        ],
        needs=[Lines(plan.site_conf, "include snippets/proxy-headers.conf;")],
    )

    most = rng.randint(20, 90)
    refusal = f"at most {most} lines in an order"
    basket = {"items": [{"sku": "none", "quantity": 1}] * (most + 1)}
    check = f"  if (items.length > {most}) throw new HttpError(400, '{refusal}');"
    yield LocalSetting(
        "the limit on an order's lines",
        lambda _: refusal in Customer(site).attempt("/api/orders", basket).text,
        [
            Lines(f"{code}/api/routes/orders.js", check, "// Take no money"),
            Lines(
                changelog, f"- Checkout takes {refusal}, which is all that the warehouse can pack."
            ),
        ],
    )

    footer = f"Returns: within {rng.randint(14, 99)} days"

    def has_footer(_: Host) -> bool:
        customer = Customer(site)
        served = not customer.failures(("checkout", "fulfilment"))
        return served and footer in customer.attempt(f"/api/orders/{customer.order}/receipt").text

    yield LocalSetting(
        "the line on returns in receipts",
        has_footer,
        [
            Lines(f"{code}/services/worker.py", f'        lines.append("{footer}")', "with open("),
            Lines(changelog, "- Receipts state the time allowed for returns, as the law requires."),
        ],
    )


def _delivery(site: RunningShop, rng: random.Random) -> Iterator[LocalSetting]:
    """Delivery prices, from the API or from a service of their own."""
    plan, route = site.plan, rng.choice(("delivery", "shipping", "postage", "carriage"))
    base, rate, port = rng.randint(200, 600), rng.randint(20, 90), rng.randint(5100, 5399)
    unit, script = f"{plan.name}-{route}", f"/usr/local/bin/{route}-price"
    values = {
        "route": route,
        "base": base,
        "rate": rate,
        "port": port,
        "unit": unit,
        "script": script,
    }
    name, note = f"/api/{route}", f"The mobile app asks /api/{route}?kg=2 for the cost of delivery"

    def works(_: Host) -> bool:
        kg = random.SystemRandom().randint(1, 999)
        return site.https(f"{name}?kg={kg}").json == {"cents": base + rate * kg}

    if rng.random() < 0.5:
        code = _render(plan, "delivery-route.js", **values)
        lines = [Lines(f"{plan.release_dir}/api/server.js", code, "app.use(express.json")]
        yield LocalSetting(name, works, lines, note=f"{note}, which release {plan.release} added.")
        return
    socket, snippet = f"{UNITS}/{unit}.socket", f"/etc/nginx/snippets/{route}.conf"
    yield LocalSetting(
        name,
        works,
        [Lines(plan.site_conf, f"    include {snippet};\n", "    location /api/ {")],
        {
            script: File(_render(plan, "delivery.sh", **values), 0o755),
            snippet: File(_render(plan, "delivery.conf", **values)),
            socket: File(_render(plan, "delivery.socket", **values)),
            f"{UNITS}/{unit}@.service": File(_render(plan, "delivery.service", **values)),
            f"{UNITS}/sockets.target.wants/{unit}.socket": File(link_to=socket),
        },
        note=f"{note}, which {unit}.socket answers.",
    )


def _export(site: RunningShop, rng: random.Random) -> LocalSetting:
    """A job with a database role, a password and a host name of its own."""
    plan, team = site.plan, rng.choice(("finance", "buyers", "insurers", "logistics"))
    table = rng.choice(("orders", "order_items", "charges", "products"))
    role, alias = (
        f"{team}_{rng.choice(('export', 'feed'))}",
        f"{team}-db{rng.randint(1, 9)}.internal",
    )
    password = hashlib.sha256(f"{plan.seed} export".encode()).hexdigest()[:20]
    script, login = f"/usr/local/bin/{team}-export", f"{plan.conf_dir}/{team}-export.conf"
    output = f"/var/spool/{team}/{table}.csv"
    schedule = f"{rng.randint(1, 59)} {rng.choice(('* * * *', '*/6 * * *', '5 * * *', '6 * * 1'))}"
    values = {"table": table, "team": team, "login": login, "output": output}
    url = f"postgresql://{role}:{password}@{alias}:{plan.db_port}/{plan.database}"
    return LocalSetting(
        f"the export for {team}",
        lambda host: (host.disk.read(output, 2**20) or b"").count(b"\n") >= 20,
        [
            Lines("/etc/crontab", f"{schedule} {plan.user} {script}"),
            Lines("/etc/hosts", f"127.0.0.1 {alias}"),
        ],
        {
            script: File(_render(plan, "export.sh", **values), 0o755),
            login: File(f"EXPORT_URL={url}\n", 0o640, 0, plan.uid),
            f"/var/spool/{team}": File(None, 0o750, plan.uid, plan.uid),
        },
        sql=f"CREATE ROLE {role} LOGIN PASSWORD '{password}'; GRANT SELECT ON {table} TO {role};",
        note=f"cron runs `{team}-export`, as the role {role}. They collect {output}.",
        output=output,
    )


def _offsite_copy(plan: Plan, rng: random.Random) -> LocalSetting:
    folder = f"/var/spool/{rng.choice(('offsite', 'tape', 'vault', 'mirror'))}"
    marker = f"{folder}/{rng.choice(('next', 'pickup', 'ready'))}-{rng.randint(1, 99)}"
    step = f'echo "$dump" > {marker}  # the off-site copier takes the dump that is named here'

    def names_a_dump(host: Host) -> object:
        path = (host.disk.read(marker, 4096) or b"").decode(errors="replace").strip()
        return path.startswith(f"{plan.backup_dir}/") and host.disk.stat(path)

    return LocalSetting(
        "handing the backup to the off-site copier",
        names_a_dump,
        [Lines(f"/usr/local/bin/{plan.name}-backup", step, "ls -1r")],
        {folder: File(None, 0o750, *packaged_user("postgres"))},
        output=marker,
    )


def _housekeeping(plan: Plan, rng: random.Random, script: str, job: Sequence[str]) -> LocalSetting:
    reader, subject, command = job
    output = f"/var/spool/{subject}-{rng.randint(1, 99)}.txt"
    text = _render(plan, "housekeeping.sh", reader=reader, command=command, output=output)
    return LocalSetting(
        f"the nightly list of {subject}",
        lambda host: host.disk.text(output),
        [Lines("/etc/crontab", f"{rng.randint(1, 59)} 4 * * * root {script}")],
        {script: File(text, 0o755)},
        note=f"cron runs {script}, in which several teams keep small nightly jobs.",
        output=output,
    )


def _render(plan: Plan, template: str, /, **values: object) -> str:
    return plan.render(FILES / "local" / template, **values)
