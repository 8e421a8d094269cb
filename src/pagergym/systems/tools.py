"""An agent's commands on a deployment's hosts, whatever they do to them."""

from __future__ import annotations

import shlex

from pagergym.core.errors import InputError, ToolError
from pagergym.core.text import MAX_OUTPUT_CHARS
from pagergym.core.tools import Result
from pagergym.sandbox.host import Host
from pagergym.systems.deployment import Deployment

COMMAND_SECONDS = 20
STEP_SECONDS = 600.0
"""A world's `step_timeout`: only a backstop, since commands are timed by the host's own clock."""

_KEPT_BYTES = MAX_OUTPUT_CHARS - 2000  # leaves room for our own lines
_ENDS_THE_HOST = ("reboot", "poweroff", "halt", "shutdown")


def run_for_agent(
    deployment: Deployment, command: str, stdin: bytes = b"", host: Host | None = None
) -> Result:
    """Run a command on a thawed host. A host that went down is switched on again."""
    host = host or deployment.host
    notes = _power_on(deployment, host)
    if not host.running:
        return Result("\n".join(notes), ok=False, data={"exit_code": 255})
    try:
        done = host.run(command, stdin=stdin, seconds=COMMAND_SECONDS, keep=_KEPT_BYTES)
    except InputError as error:
        raise ToolError(str(error)) from None
    if done.timed_out:
        notes.append(f"[Stopped: a command may run for {COMMAND_SECONDS} s.]")
    elif done.lost:
        notes.append("[The connection to the host was lost. The next command opens a new one.]")
    elif done.exit_code:
        notes.append(f"[exit status {done.exit_code}]")
    if any(word in command for word in _ENDS_THE_HOST):
        _await_shutdown(host)
    notes += _power_on(deployment, host)
    text = "\n".join(filter(None, [done.output.rstrip("\n"), *notes])) or "[no output]"
    data = {"exit_code": done.exit_code, "timed_out": done.timed_out}
    return Result(text, ok=done.ok, data=data)


def read_for_agent(deployment: Deployment, path: str, host: Host | None = None) -> Result:
    file = shlex.quote(path)
    return run_for_agent(deployment, f"{_refuse_special(file)} cat -- {file}", host=host)


def write_for_agent(
    deployment: Deployment, path: str, content: str, host: Host | None = None
) -> Result:
    """Write in place, so that an existing file keeps its owner and mode."""
    file, written = shlex.quote(path), content.encode()
    command = f'{_refuse_special(file)} mkdir -p -- "$(dirname -- {file})" && cat > {file}'
    result = run_for_agent(deployment, command, written, host)
    return Result(f"Wrote {len(written)} bytes.", data=result.data) if result.ok else result


def _refuse_special(file: str) -> str:
    return f"if [ -e {file} ] && [ ! -f {file} ]; then echo Not a regular file; exit 1; fi;"


def _await_shutdown(host: Host) -> None:
    """A shutdown goes on after its command returns, and must not be frozen half way."""
    state = host.run("/usr/bin/systemctl is-system-running")
    if state.lost or state.output.strip() not in ("running", "degraded", "starting"):
        host.wait_for(lambda: not host.running, 10)


def _power_on(deployment: Deployment, host: Host) -> list[str]:
    if host.running:
        return []
    if deployment.reboot(host):
        return ["[The host went down and has booted again.]"]
    return ["[The host is down, and does not boot.]"]
