"""The shop's names as shell variables, so that a runbook's scripts can work on any host."""

from __future__ import annotations

import re
import shlex
from dataclasses import fields, replace
from typing import Any

from pagergym.systems.shop.plan import Plan

FACTS = "/etc/shop.facts"

_PUBLIC = (
    *("name", "title", "hostname", "domain", "user", "uid", "database", "db_user", "queue"),
    *("api_unit", "payments_unit", "worker_unit", "api_port", "payments_port", "db_port"),
    *("redis_port", "db_host", "redis_host", "payments_host", "api_address", "api_url"),
    *("app_dir", "release", "previous_release", "conf_dir", "env_file", "secrets_file", "tls_dir"),
    *("site_conf", "upstream_conf", "web_root", "log_dir", "state_dir", "receipt_dir"),
    *("backup_dir", "test_sku"),
)
_MARK = re.compile(r"@(SHOP_[A-Z_]+)@")
_FIRST_MARK = 1_987_650_000


def text(plan: Plan) -> str:
    """The file's content."""
    lines = (f"SHOP_{name.upper()}={shlex.quote(str(getattr(plan, name)))}\n" for name in _PUBLIC)
    return (
        "# This shop's names. Scripts that read them here work on every shop's host.\n"
        + "".join(lines)
    )


def marked(plan: Plan) -> Plan:
    """A plan with a mark for each name. `with_variables` turns the marks into variables."""
    numbers = {field.name for field in fields(plan) if isinstance(getattr(plan, field.name), int)}
    marks: dict[str, Any] = {
        name: _FIRST_MARK + index * 100 if name in numbers else f"@SHOP_{name.upper()}@"
        for index, name in enumerate(_PUBLIC)
    }
    return replace(plan, **marks)


def with_values(script: str, plan: Plan) -> str:
    """A script that was written for a marked plan, as it would be for `plan`."""
    return _MARK.sub(lambda mark: str(getattr(plan, mark[1][5:].lower())), _numbers_named(script))


def with_variables(script: str) -> str:
    """A script that was written for a marked plan, as it should be for any host."""
    quotes, pieces = [""], []
    for piece in re.split(r"""(@SHOP_[A-Z_]+@|\$\(|['"()])""", _numbers_named(script)):
        mark = _MARK.fullmatch(piece)
        pieces.append(
            (f"'\"${mark[1]}\"'" if quotes[-1] == "'" else f"${{{mark[1]}}}") if mark else piece
        )
        if piece in ("'", '"') and quotes[-1] in ("", piece):
            quotes[-1] = "" if quotes[-1] else piece
        elif (piece == "$(" and quotes[-1] != "'") or (piece == "(" and not quotes[-1]):
            quotes.append("")
        elif piece == ")" and not quotes[-1] and len(quotes) > 1:
            quotes.pop()
    return "".join(pieces)


def _numbers_named(script: str) -> str:
    for index, name in enumerate(_PUBLIC):
        script = script.replace(str(_FIRST_MARK + index * 100), f"@SHOP_{name.upper()}@")
    return script
