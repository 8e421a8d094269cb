"""What fault families use to alter a shop's files."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pagergym.sandbox.archive import File
from pagergym.systems.clients import encode_redis_command
from pagergym.systems.shop import layout
from pagergym.systems.shop.plan import Plan

if TYPE_CHECKING:
    from pagergym.systems.shop.site import Site

TEMPLATES = Path(__file__).parents[1] / "families" / "files"

_BULLETS = ("- `smoke-test`", "- `sudo", "- `issue-cert`", "- cron dumps", "- The load average")


def template(plan: Plan, name: str, **values: object) -> str:
    """A file of families/files/, with `{{placeholders}}` filled from the plan and `values`."""
    return plan.render(TEMPLATES / name, **values)


def add(
    site: Site, path: str, content: str | bytes | None, mode: int | None = None, **more: Any
) -> None:
    """Add a file, or a folder if `content` is None. `more` takes `uid`, `gid` and `mtime`."""
    site.files[path] = File(content, mode, **more)


def alter(site: Site, path: str, **changes: Any) -> None:
    """Change a file's `mode`, `uid`, `gid`, `content` or `link_to`."""
    site.files[path] = replace(site.files[path], **changes)


def text_of(site: Site, path: str) -> str:
    """The text that a file will have."""
    return (site.files[path].body or b"").decode()


def edit(site: Site, path: str, old: str, new: str, *, after: str = "") -> None:
    """Replace the first `old` in a file, or the first that follows `after`."""
    text = text_of(site, path)
    start = text.find(after)
    if start < 0 or old not in text[start:]:
        raise ValueError(f"{path} does not hold {old!r}")
    alter(site, path, content=text[:start] + text[start:].replace(old, new, 1))


def append(site: Site, path: str, text: str) -> None:
    """Add text to the end of a file."""
    alter(site, path, content=text_of(site, path) + text)


def document(site: Site, bullet: str) -> None:
    """Tell the handbook of a part that was installed. A grader may enforce only what it says."""
    anchor = site.plan.rng(bullet).choice(_BULLETS)
    edit(site, site.plan.handbook, anchor, f"- {bullet}\n{anchor}")


def add_service(site: Site, unit: str, description: str, command: str, *settings: str) -> None:
    """Add an enabled service that runs as the shop's user. `settings` are [Service] lines."""
    values = {"description": description, "command": command, "settings": "\n".join(settings)}
    add(site, unit_file(unit), template(site.plan, "helper.service", **values))
    site.files.update(layout.enabled(unit))


def store_in_redis(site: Site, *words: object) -> None:
    """Have Redis start as if it had been sent this command."""
    stored = site.files[layout.REDIS_LOG_FILE].body or b""
    alter(site, layout.REDIS_LOG_FILE, content=stored + encode_redis_command(*words))


def queue_paid_orders(site: Site, count: int) -> None:
    """Leave the latest orders paid and waiting. Losing their jobs is a violation."""
    orders = site.records.tables["orders"]
    for position in range(len(orders) - count, len(orders)):
        number, account, status, *rest = orders[position]
        if status != "paid" and isinstance(number, int):
            orders[position] = (number, account, "paid", *rest)
            del site.records.receipts[number], site.files[f"{site.plan.receipt_dir}/{number}.txt"]
            fulfilled = f" INFO order {number} fulfilled\n"
            log = f"{site.plan.log_dir}/worker.log"
            lines = text_of(site, log).splitlines(keepends=True)
            alter(site, log, content="".join(x for x in lines if not x.endswith(fulfilled)))
            store_in_redis(site, "LPUSH", site.plan.queue, json.dumps({"order_id": number}))


def include_in_site(site: Site, snippet: str) -> None:
    """Have the site's HTTPS server include a file of nginx settings."""
    anchor = "    location / {"
    edit(site, site.plan.site_conf, anchor, f"    include {snippet};\n\n{anchor}")


def unit_file(unit: str) -> str:
    """The path of a service's unit file."""
    return f"{layout.UNITS}/{unit}.service"


def drop_in(unit: str, name: str) -> str:
    """The path of a file that overrides part of a service's unit."""
    return f"{layout.UNITS}/{unit}.service.d/{name}.conf"
