"""A scenario's hosts before their first boot: what makes Debian's units work, then its files."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from pagergym.envs.incident.stack.entries import OUTSIDE
from pagergym.envs.incident.stack.task import StackTask
from pagergym.sandbox.archive import File
from pagergym.sandbox.host import HostSpec, Volume
from pagergym.systems.components import render, settings, systemd
from pagergym.systems.components.postgres.server import POSTGRES_CONF
from pagergym.systems.components.systemd import PACKAGED_UNITS, UNITS
from pagergym.systems.deployment import HostLayout
from pagergym.systems.templates import Files, fill, packaged_user, read_template

FILES = Path(__file__).with_name("files")

_UNIT = re.compile(r"\w[\w.:@-]{0,100}", re.ASCII)
_PLATFORM = {
    "/usr/lib/systemd/system.conf.d/sandbox.conf": "system.conf",
    "/usr/lib/systemd/journald.conf.d/sandbox.conf": "journald.conf",
    f"{PACKAGED_UNITS}/service.d/sandbox.conf": "service.conf",
    f"{PACKAGED_UNITS}/runtime-folders.service": "runtime-folders.service",
}


def layouts(task: StackTask) -> list[HostLayout]:
    """The scenario's hosts, and one more if anything is to be run from outside them."""
    scenario = task.scenario
    found = [_layout(task, name) for name in scenario.hosts]
    if any(probe.run and not probe.host for probe in scenario.probes(task.variant)):
        spec = HostSpec(OUTSIDE, packages=tuple(scenario.check_packages))
        found.append(HostLayout(spec, _identity(task, OUTSIDE)))
    return found


def _layout(task: StackTask, name: str) -> HostLayout:
    entry = task.scenario.host(name)
    files = _identity(task, name) | _postgres()
    files |= {path: File(read_template(FILES / file)) for path, file in _PLATFORM.items()}
    files |= systemd.enabled("runtime-folders", PACKAGED_UNITS)
    for path, file in task.family.files[name].items():
        content = task.fill(file.content) if isinstance(file.content, str) else file.content
        files[task.fill(path)] = replace(file, content=content)
    for unit, command in task.services(name).items():
        if not _UNIT.fullmatch(unit):
            raise task.mistake(f"hosts.{name}.services: {unit[:80]!r} is not a unit's name.")
        files |= _service(unit, command, files)
    spec = HostSpec(
        name,
        memory_mb=entry.memory_mb,
        root_disk=Volume("/", entry.disk_mb, 128 * max(128, entry.disk_mb)),
        packages=tuple(entry.packages),
    )
    return HostLayout(spec, files)


def _identity(task: StackTask, name: str) -> Files:
    return systemd.files(name, task.id.seed(f"machine {name}"))


def _postgres() -> Files:
    """Debian's own settings need a certificate that the image lacks, and let no other host in."""
    owner, conf = packaged_user("postgres"), render("postgresql.conf", listen="*", port=5432)
    return {
        f"{POSTGRES_CONF}/postgresql.conf": File(conf, 0o644, *owner),
        f"{POSTGRES_CONF}/pg_hba.conf": File(read_template(FILES / "pg_hba.conf"), 0o640, *owner),
        f"{PACKAGED_UNITS}/postgresql.service": settings("postgresql.service"),
    }


def _service(unit: str, command: str | None, files: Files) -> Files:
    """The link that enables a service, and its unit if it was given as a command."""
    name, made = re.sub(r"@.*", "@", unit) + ".service", {}
    if command:
        line = command.strip().replace("\\", "\\\\").replace("\n", "\\n").replace('"', '\\"')
        values = {"unit": unit, "command": line.replace("%", "%%").replace("$", "$$")}
        made[f"{UNITS}/{name}"] = File(fill(read_template(FILES / "command.service"), values))
    folder = UNITS if command or f"{UNITS}/{name}" in files else PACKAGED_UNITS
    return made | dict.fromkeys(systemd.enabled(unit), File(link_to=f"{folder}/{name}"))
