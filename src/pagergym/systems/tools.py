"""An agent's commands on a deployment's hosts, whatever they do to them."""

from __future__ import annotations

import posixpath
import shlex
from collections.abc import Callable
from functools import cache, partial

from pydantic import Field, create_model

from pagergym.core.errors import InputError, ToolError, unknown
from pagergym.core.text import MAX_OUTPUT_CHARS
from pagergym.core.tools import Args, Result, Tool
from pagergym.sandbox.host import Host
from pagergym.systems.deployment import Deployment

Action = Callable[[Deployment], Result]

COMMAND_SECONDS = 20
STEP_SECONDS = 600.0
"""A world's `step_timeout`: only a backstop, since commands are timed by the host's own clock."""

_KEPT_BYTES = MAX_OUTPUT_CHARS - 2000  # leaves room for our own lines
_ENDS_THE_HOST = ("reboot", "poweroff", "halt", "shutdown")
_MOST_EDITED_BYTES = 2_000_000


class Shell(Args):
    """Run a bash command as root, in a new shell in /root, with no terminal, for up to 20 s."""

    command: str = Field(min_length=1, max_length=100_000)


class ReadFile(Args):
    """Read a file on the host. A long one loses its middle."""

    path: str = Field(min_length=1, max_length=4096)


class WriteFile(Args):
    """Create or overwrite a file on the host. An existing file keeps its owner and mode."""

    path: str = Field(min_length=1, max_length=4096)
    content: str = Field(max_length=1_000_000)


class EditFile(Args):
    """In a file on the host, replace the text `old`, which must occur once, with `new`."""

    path: str = Field(min_length=1, max_length=4096)
    old: str = Field(min_length=1, max_length=500_000)
    new: str = Field(max_length=500_000)


def host_tools(
    use: Callable[[Action], Result], *, several_hosts: bool = False, edit: bool = False
) -> list[Tool]:
    """`shell`, `read_file` and `write_file`, and `edit_file` if asked for.

    With several hosts, each call names its `host`.
    `use` runs the action on the world's deployment, thawed, and does whatever else a step needs.
    """

    def call(args: Args) -> Result:
        return use(partial(act, args))

    kinds: dict[str, type[Args]] = {"shell": Shell, "read_file": ReadFile, "write_file": WriteFile}
    kinds |= {"edit_file": EditFile} if edit else {}
    return [Tool(n, on_host(args) if several_hosts else args, call) for n, args in kinds.items()]


@cache
def on_host(args: type[Args]) -> type[Args]:
    """The same arguments, with the name of a `host` as well."""
    host = Field(min_length=1, max_length=100, description="The host's name.")
    return create_model(args.__name__, __base__=args, __doc__=args.__doc__, host=(str, host))


def act(args: Args, deployment: Deployment) -> Result:
    """Carry out a call of any of these tools on a thawed deployment."""
    name = getattr(args, "host", None)
    if name is not None and name not in deployment.hosts:
        raise ToolError(unknown("host", name, deployment.hosts))
    host = deployment.host if name is None else deployment.hosts[name]
    match args:
        case Shell():
            return run_for_agent(deployment, args.command, host=host)
        case ReadFile():
            return read_for_agent(deployment, args.path, host)
        case WriteFile():
            return write_for_agent(deployment, args.path, args.content, host)
        case EditFile():
            return edit_for_agent(deployment, args.path, args.old, args.new, host)
    raise TypeError(f"{type(args).__name__} is not a tool of a host")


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
    """Show a regular file."""
    file = shlex.quote(_absolute(path))
    return run_for_agent(deployment, f"{_refuse_special(file)} cat -- {file}", host=host)


def write_for_agent(
    deployment: Deployment, path: str, content: str | bytes, host: Host | None = None
) -> Result:
    """Write in place, so that an existing file keeps its owner and mode."""
    file = shlex.quote(_absolute(path))
    written = content.encode() if isinstance(content, str) else content
    command = f'{_refuse_special(file)} mkdir -p -- "$(dirname -- {file})" && cat > {file}'
    result = run_for_agent(deployment, command, written, host)
    return Result(f"Wrote {len(written)} bytes.", data=result.data) if result.ok else result


def edit_for_agent(
    deployment: Deployment, path: str, old: str, new: str, host: Host | None = None
) -> Result:
    """Replace text that occurs once, and keep every other byte."""
    content = (host or deployment.host).disk.read(_absolute(path), _MOST_EDITED_BYTES + 1)
    if content is None:
        raise ToolError(f"There is no regular file {path} on the host's disks.")
    if len(content) > _MOST_EDITED_BYTES:
        raise ToolError(f"{path} is too large to edit: the limit is {_MOST_EDITED_BYTES:,} bytes.")
    return write_for_agent(deployment, path, replace_once(content, old, new, path), host)


def replace_once(content: bytes, old: str, new: str, path: str) -> bytes:
    """Edit a file's bytes, which need not be UTF-8. `path` is for the refusal."""
    wanted = old.encode()
    if not 0 <= content.find(wanted) == content.rfind(wanted):
        found = "occurs more often" if wanted in content else "is not there"
        raise ToolError(f"`old` must occur once in {path}, and {found}.")
    return content.replace(wanted, new.encode())


def _absolute(path: str) -> str:
    """The path as root's shell would take it, in root's home."""
    head, _, rest = path.partition("/")
    return posixpath.join("/root", rest.lstrip("/") if head in ("~", "~root") else path)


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
