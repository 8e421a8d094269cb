"""A scenario file and its folders, as a family of tasks."""

from __future__ import annotations

import os
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from pagergym.core.documents import parse_document
from pagergym.core.environment import FileFamily
from pagergym.core.errors import InputError
from pagergym.core.text import decode, printable
from pagergym.envs.incident.fault import TIERS
from pagergym.envs.incident.stack.scenario import Scenario
from pagergym.envs.scenarios import data_folder, digest, read_file
from pagergym.sandbox.archive import File

MAX_ENTRIES = 5000
MAX_FOLDER_BYTES = 20_000_000

_LITTER = (".git", ".DS_Store", "__pycache__")


@dataclass(frozen=True, kw_only=True, eq=False)
class StackFamily(FileFamily):
    """Each task is one variant, with its own draw of the vars."""

    scenario: Scenario
    files: Mapping[str, Mapping[str, File]]
    """By host, and then by path on it. Placeholders are not filled yet."""
    source: str

    def variants(self) -> Mapping[str, StackFamily]:
        found = {}
        for variant in self.scenario.variants:
            only = [variant.model_copy(update={"private": False})]
            scenario = self.scenario.model_copy(update={"variants": only})
            found[variant.name] = replace(self, scenario=scenario, tiers=(variant.tier,))
        return found


def load(content: bytes, source: str) -> StackFamily:
    """Read a scenario and its folders. Nothing in them is run."""
    scenario = parse_document(content, source, Scenario)
    folders = {name: scenario.host(name).files for name in scenario.hosts}
    read = {}
    for host, folder in folders.items():
        try:
            if folder and folder not in read:
                read[folder] = _read(Path(source), folder)
        except InputError as error:
            raise InputError(
                str(error).replace(": files: ", f": hosts.{host}.files: ", 1)
            ) from None
    files = {host: read.get(folder or "", {}) for host, folder in folders.items()}
    wanted = [scenario.check_packages, *(scenario.host(name).packages for name in scenario.hosts)]
    return StackFamily(
        name=scenario.name,
        summary=scenario.page.strip().partition("\n")[0],
        tiers=tuple(tier for tier in TIERS if any(v.tier == tier for v in scenario.variants)),
        severity=scenario.severity,
        varies=True,
        folders=tuple(read),
        layers=tuple(dict.fromkeys(tuple(packages) for packages in wanted if packages)),
        digest=digest([content, files]),
        scenario=scenario,
        files=files,
        source=source,
    )


def _read(source: Path, name: str) -> dict[str, File]:
    folder, entries = data_folder(source, name, MAX_ENTRIES, lambda each: each not in _LITTER)
    files, room = {}, MAX_FOLDER_BYTES
    for entry in entries:
        path = "/" + entry.relative_to(folder).as_posix()
        if entry.is_symlink():
            target = Path(os.path.realpath(entry)).relative_to(folder)
            files[path] = File(link_to=f"/{target.as_posix()}")
        elif entry.is_dir():
            if not any(entry.iterdir()):  # one that holds files keeps the host's owner and mode
                files[path] = File()
        else:
            content = read_file(entry, MAX_FOLDER_BYTES)
            if (room := room - len(content)) < 0:
                limit = f"{name!r} holds more than {MAX_FOLDER_BYTES:,} bytes."
                raise InputError(printable(f"{source}: files: {limit}"))
            files[path] = _file(content, bool(entry.stat().st_mode & stat.S_IXUSR))
    return files


def _file(content: bytes, is_executable: bool) -> File:
    """Text is made fit for Linux, however it was saved. Anything else is copied as it is."""
    with suppress(UnicodeError):
        if "\0" not in (text := decode(content).replace("\r\n", "\n")):
            return File(text, 0o755 if is_executable or text.startswith("#!") else 0o644)
    return File(content, 0o755 if is_executable else 0o644)
