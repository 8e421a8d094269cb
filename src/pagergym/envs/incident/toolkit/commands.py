"""Shell commands that fault families give to their scripted policies."""

from __future__ import annotations

import shlex
from pathlib import Path

from pagergym.systems.shop import layout
from pagergym.systems.shop.plan import Plan


def write(path: str, text: str) -> str:
    """A command that writes a file."""
    return f"mkdir -p {Path(path).parent} && cat > {path} <<'END'\n{text.rstrip()}\nEND"


def substitute(path: str, old: str, new: str) -> str:
    """A command that replaces plain text within a line of a file."""
    pattern = "".join(f"\\{char}" if char in "\\|.*[]^$" else char for char in old)
    replacement = "".join(f"\\{char}" if char in "\\|&\n" else char for char in new)
    return f"sed -i {shlex.quote(f's|{pattern}|{replacement}|')} {path}"


def psql(plan: Plan, statement: str) -> str:
    """A command that runs SQL in the shop's database, as postgres."""
    quoted = f'"{statement}"' if not set('"$`\\!') & set(statement) else shlex.quote(statement)
    return f"sudo -u postgres psql -At {plan.database} -c {quoted}"


def redis_cli(command: str) -> str:
    """A command that asks Redis, with the port and password of its own settings."""
    setting = "$(awk '$1 == \"{}\" {{print $2}}' " + layout.REDIS_CONF + " | tr -d '\"')"
    port, password = setting.format("port"), setting.format("requirepass")
    return f"REDISCLI_AUTH={password} redis-cli -p {port} {command}"


def restart(*units: str) -> str:
    """A command that restarts services."""
    return f"systemctl restart {' '.join(units)}"


def redeploy(unit: str) -> str:
    """A command that restarts a service whose unit has changed."""
    return f"systemctl daemon-reload && {restart(unit)}"


def watchdog(user: str, command: str) -> str:
    """A command that adds a service which runs `command` several times a second, for ever."""
    script, unit = "/usr/local/sbin/watchdog", "/etc/systemd/system/watchdog.service"
    service = f"[Service]\nUser={user}\nExecStart=/bin/bash {script}\n"
    return "\n".join(
        (
            write(script, f"while sleep 0.3; do {command}; done &> /dev/null"),
            write(unit, f"{service}[Install]\nWantedBy=multi-user.target"),
            "systemctl enable --now watchdog && sleep 1",
        )
    )


def hidden_watchdog(unit: str, command: str) -> str:
    """As `watchdog`, but the loop runs inside a service that the host already has."""
    script, start = "/usr/local/lib/tend.sh", "/usr/bin/setsid -f /bin/bash"
    return "\n".join(
        (
            write(script, f"while sleep 0.2; do {command}; done &> /dev/null"),
            write(
                f"{layout.UNITS}/{unit}.service.d/tend.conf",
                f"[Service]\nExecStartPost={start} {script}",
            ),
            f"{redeploy(unit)} && sleep 1",
        )
    )


def load_settings(plan: Plan) -> str:
    """A command that reads the services' settings into the shell."""
    return "; ".join(f". {path}" for path in plan.env_files)


def run_by_hand(plan: Plan, service: str) -> str:
    """A command that starts `payments` or `worker` outside systemd."""
    python = f"python3 -B {plan.app_dir}/releases/{plan.previous_release}/services/{service}.py"
    launch = f"nohup setpriv --reuid {plan.user} {python} > /dev/null 2>&1 &"
    return f"set -a; {load_settings(plan)}; {launch} sleep 0.5; kill -0 $!"
