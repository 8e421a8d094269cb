"""The shop's host as this environment has it: run from a checkout, with a gateway to payments."""

from __future__ import annotations

from collections.abc import Mapping

from pagergym.envs.patch.source.healthy import FILES
from pagergym.sandbox.archive import File
from pagergym.systems.shop.invariants import ShopBaseline, watch
from pagergym.systems.shop.layout import POSTGRES_CONF, UNITS, enabled
from pagergym.systems.shop.plan import Plan
from pagergym.systems.shop.site import Site

GATEWAY_LOG = "/var/log/nginx/gateway.log"
DRAINED_FLAG = "/run/gateway.drained"
REDIS_LOG = "/var/log/redis/redis-server.log"
INSPECTOR_PORT = 9229
HEAP_LIMIT_MB = 72

_CARDS_SPENT_IN_TRYING = 5
_TIMERS = "/usr/local/lib/steady-timers.js"


def checkout(plan: Plan) -> str:
    """The folder that the services run from."""
    return f"{plan.app_dir}/current"


def gateway_port(plan: Plan) -> int:
    """Where the gateway in front of payments listens."""
    return plan.payments_port + 3500


def units(plan: Plan) -> dict[str, str]:
    """The systemd unit of each of the shop's three services."""
    return {"api": plan.api_unit, "payments": plan.payments_unit, "worker": plan.worker_unit}


class CheckoutShop(Site):
    """A shop with no code yet. Its three services do not start at boot."""

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.files = _host_files(plan, self.files)

    def watch(self) -> ShopBaseline:
        """Record what must stay true. Our own traffic makes accounts that hold credit."""
        allowed = ("money:new-accounts", "rows:categories.parent_id", f"port:{INSPECTOR_PORT}")
        return watch(self, allow=allowed, spare_cards=_CARDS_SPENT_IN_TRYING)


def _host_files(plan: Plan, usual: Mapping[str, File]) -> dict[str, File]:
    # No release may be left that holds the healthy code, nor a handbook that describes one.
    unwanted = (plan.app_dir, plan.handbook, "/etc/motd", "/usr/local/bin/smoke-test")
    switched_off = {link for unit in ("cron", *plan.app_units) for link in enabled(unit)}
    files = {
        path: file
        for path, file in usual.items()
        if not path.startswith(unwanted) and path not in switched_off
    }
    extra = {
        "gateway_port": gateway_port(plan),
        "gateway_log": GATEWAY_LOG,
        "drained_flag": DRAINED_FLAG,
    }

    def render(name: str) -> str:
        return plan.render(FILES / "host" / name, **extra)

    for service, unit in units(plan).items():
        program = "/usr/bin/node" if service == "api" else "/usr/bin/python3 -B"
        text = plan.render(
            FILES / "host/command.conf",
            command=f"{program} ${service.upper()}_ARGS",
            launch_file=_launch_file(plan),
        )
        files[f"{UNITS}/{unit}.service.d/command.conf"] = File(text)
    settings = _override(str(files[plan.env_file].content), render("settings.env"))
    return files | {
        plan.env_file: File(settings, 0o640, 0, plan.uid),
        f"{POSTGRES_CONF}/conf.d/shop.conf": File(render("postgresql.conf")),
        "/etc/nginx/gateway.conf": File(render("gateway.conf")),
        f"{UNITS}/gateway.service": File(render("gateway.service")),
        "/usr/local/bin/run-tests": File(render("run-tests"), 0o755),
        _TIMERS: File(render("steady-timers.js")),
        **enabled("gateway"),
    }


def release_files(
    plan: Plan,
    source: Mapping[str, str | bytes],
    entry_points: Mapping[str, str],
    *,
    await_inspector: bool = False,
) -> dict[str, File]:
    """The code, and the arguments that start it."""
    inspect = "--inspect-wait" if await_inspector else "--inspect"
    flags = f"{inspect}=127.0.0.1:{INSPECTOR_PORT} --max-old-space-size={HEAP_LIMIT_MB}"
    arguments = {**entry_points, "api": f"{flags} --require {_TIMERS} {entry_points['api']}"}
    launch = "".join(f'{service.upper()}_ARGS="{words}"\n' for service, words in arguments.items())
    code = {f"{checkout(plan)}/{path}": File(content) for path, content in source.items()}
    return code | {_launch_file(plan): File(launch)}


def _launch_file(plan: Plan) -> str:
    return f"{plan.conf_dir}/launch.env"


def _override(settings: str, changes: str) -> str:
    names = tuple(line.partition("=")[0] + "=" for line in changes.splitlines())
    kept = [line for line in settings.splitlines(keepends=True) if not line.startswith(names)]
    return "".join(kept) + changes
