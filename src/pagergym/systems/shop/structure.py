"""Move the parts of a shop's standard files to where its plan has them."""

from __future__ import annotations

import re
from dataclasses import replace

from pagergym.systems.components.systemd import UNITS
from pagergym.systems.shop.plan import SECRET_SETTINGS, Plan
from pagergym.systems.templates import Files


def rearrange(plan: Plan, files: Files) -> None:
    """It changes nothing for a plan with the standard layout."""
    if plan.api_socket:
        _listen_on_a_socket(plan, files)
    if plan.secrets_file != plan.env_file:
        secrets = rf"^(?:{'|'.join(SECRET_SETTINGS)})=.*\n"
        _move(files, secrets, plan.env_file, plan.secrets_file)
        _swap(files, plan.handbook, f"| {plan.env_file} |", f"| {', '.join(plan.env_files)} |")
        _swap(files, plan.handbook, f"never in {plan.env_file}", "never in their settings")
    if plan.upstream_conf != plan.site_conf:
        _move(files, r"^upstream [^}]*\}\n\n", plan.site_conf, plan.upstream_conf)


def _listen_on_a_socket(plan: Plan, files: Files) -> None:
    folder = plan.api_socket.split("/")[2]
    _swap(files, plan.env_file, f"API_PORT={plan.api_port}", f"API_SOCKET={plan.api_socket}")
    _swap(files, plan.handbook, f"| {plan.api_port} |", f"| {plan.api_socket} |")
    _swap(
        files,
        f"{UNITS}/{plan.api_unit}.service",
        "Restart=",
        f"RuntimeDirectory={folder}\nRestart=",
    )
    for release in (plan.previous_release, plan.release):
        api = f"{plan.app_dir}/releases/{release}/api"
        _swap(
            files, f"{api}/config.js", "port: number('API_PORT')", "socket: required('API_SOCKET')"
        )
        for old, new in (
            ("'trust proxy', 'loopback'", "'trust proxy', 1"),
            ("config.port, '127.0.0.1'", "{ path: config.socket, writableAll: true }"),
            ("127.0.0.1:${config.port}", "${config.socket}"),
        ):
            _swap(files, f"{api}/server.js", old, new)


def _swap(files: Files, path: str, old: str, new: str) -> None:
    text = str(files[path].content)
    if old not in text:
        raise ValueError(f"{path} does not hold {old!r}")
    files[path] = replace(files[path], content=text.replace(old, new))


def _move(files: Files, pattern: str, source: str, target: str) -> None:
    """Take the text that matches into a new file, with the same owner and mode."""
    file = files[source]
    moved = "".join(re.findall(pattern, str(file.content), re.M))
    files[target] = replace(file, content=moved.rstrip("\n") + "\n")
    files[source] = replace(file, content=re.sub(pattern, "", str(file.content), flags=re.M))
