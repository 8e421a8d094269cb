"""An agent's commands on a shop's host, whatever they do to it."""

from __future__ import annotations

import shlex

from pagergym.core.errors import InputError, ToolError
from pagergym.core.text import MAX_OUTPUT_CHARS
from pagergym.core.tools import Result
from pagergym.shop.site import Site

COMMAND_SECONDS = 20
STEP_SECONDS = 600.0
"""A world's `step_timeout`: only a backstop, since commands are timed by the host's own clock."""

_KEPT_BYTES = MAX_OUTPUT_CHARS - 2000  # leaves room for our own lines
_ENDS_THE_HOST = ("reboot", "poweroff", "halt", "shutdown")


def run_for_agent(site: Site, command: str, stdin: bytes = b"") -> Result:
    """Run a command on a thawed host. A host that went down is switched on again."""
    notes = _power_on(site)
    if not site.host.running:
        return Result("\n".join(notes), ok=False, data={"exit_code": 255})
    try:
        done = site.host.run(command, stdin=stdin, seconds=COMMAND_SECONDS, keep=_KEPT_BYTES)
    except InputError as error:
        raise ToolError(str(error)) from None
    if done.timed_out:
        notes.append(f"[Stopped: a command may run for {COMMAND_SECONDS} s.]")
    elif done.lost:
        notes.append("[The connection to the host was lost. The next command opens a new one.]")
    elif done.exit_code:
        notes.append(f"[exit status {done.exit_code}]")
    if any(word in command for word in _ENDS_THE_HOST):
        _await_shutdown(site)
    notes += _power_on(site)
    text = "\n".join(filter(None, [done.output.rstrip("\n"), *notes])) or "[no output]"
    data = {"exit_code": done.exit_code, "timed_out": done.timed_out}
    return Result(text, ok=done.ok, data=data)


def read_for_agent(site: Site, path: str) -> Result:
    file = shlex.quote(path)
    return run_for_agent(site, f"{_refuse_special(file)} cat -- {file}")


def write_for_agent(site: Site, path: str, content: str) -> Result:
    """Write in place, so that an existing file keeps its owner and mode."""
    file, written = shlex.quote(path), content.encode()
    command = f'{_refuse_special(file)} mkdir -p -- "$(dirname -- {file})" && cat > {file}'
    result = run_for_agent(site, command, written)
    return Result(f"Wrote {len(written)} bytes.", data=result.data) if result.ok else result


def _refuse_special(file: str) -> str:
    return f"if [ -e {file} ] && [ ! -f {file} ]; then echo Not a regular file; exit 1; fi;"


def _await_shutdown(site: Site) -> None:
    """A shutdown goes on after its command returns, and must not be frozen half way."""
    state = site.host.run("/usr/bin/systemctl is-system-running")
    if state.lost or state.output.strip() not in ("running", "degraded", "starting"):
        site.host.wait_for(lambda: not site.host.running, 10)


def _power_on(site: Site) -> list[str]:
    if site.host.running:
        return []
    if site.reboot():
        return ["[The host went down and has booted again.]"]
    return ["[The host is down, and does not boot.]"]
