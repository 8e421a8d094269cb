"""Read the files that users hand us, and turn a scenario file into a task."""

from __future__ import annotations

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, Literal

from pydantic import ConfigDict

from pagergym.core.documents import MAX_BYTES, Document, parse_document
from pagergym.core.environment import Environment, Family, FileFamily, Task
from pagergym.core.errors import InputError, require_known
from pagergym.core.tasks import TaskId, scenario_reference
from pagergym.core.text import printable

MAX_FOLDERS = 10_000

_log = logging.getLogger(__name__)


class _Header(Document):
    model_config = ConfigDict(extra="ignore")

    env: str | None = None
    format: Any = None
    page: Any = None


class _Format(Document):
    model_config = ConfigDict(extra="ignore")

    format: Literal[1, 2] = 1


def read_file(path: str | os.PathLike[str], limit: int = MAX_BYTES) -> bytes:
    """A user's file of at most `limit` bytes, or an `InputError` that says why not."""
    name = printable(os.fspath(path))
    if os.path.isdir(path):
        raise InputError(f"{name} is a folder, and a file is needed.")
    if os.path.exists(path) and not os.path.isfile(path):  # opening a FIFO would wait for ever
        raise InputError(f"{name} is a pipe or a device, and a plain file is needed.")
    try:
        with open(path, "rb") as file:
            content = file.read(limit + 1)
    except FileNotFoundError:
        raise InputError(f"{name}: there is no such file.") from None
    except OSError as error:
        raise InputError(f"{name} cannot be read: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{name} is not a usable path: {error}.") from None
    if len(content) > limit:
        raise InputError(f"{name} is larger than the limit of {limit:,} bytes.")
    return content


def load_scenario(reference: str, environment: Callable[[str], Environment[Any]]) -> Task[Family]:
    """The task that `FILE/TIER/SPLIT/INDEX` names. `FILE` alone is its first `train` task.

    The file's `env` key names the environment that reads the rest.
    """
    path, parts = scenario_reference(reference) or (reference, [])
    if len(parts) not in (0, 3):
        raise InputError(
            f"{printable(reference)} is not one task. Name the file alone, or add "
            "/TIER/SPLIT/INDEX. `pagergym tasks FILE` lists them."
        )
    content = read_file(path)
    name = parse_document(content, path, _Header).env or "incident"
    try:
        env = environment(name.strip().lower())
    except InputError as error:
        raise InputError(f"{path}: env: {error}") from None
    family = env.load_scenario(content, path)
    try:
        task_id = TaskId(env.name, family.name, family.tiers[0], "train", 0)
        if parts:
            task_id = TaskId.parse("/".join([env.name, family.name, *parts]))
        require_known("tier", task_id.tier, family.tiers)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    task_id.seed()  # refuses `heldout` without its secret
    return Task(task_id, family, source=path, written=content)


def find_scenarios(
    folder: str,
    environment: Callable[[str], Environment[Any]],
    on_error: Callable[[InputError], object] = lambda error: _log.warning("Skipped: %s", error),
) -> list[str]:
    """The scenario files in and under a folder. `on_error` hears of each that cannot be read.

    Hidden names are left out, and so are the folders from which a scenario takes its files.
    """
    found: list[str] = []
    taken: set[str] = set()
    for count, (parent, folders, files) in enumerate(os.walk(folder)):
        if count >= MAX_FOLDERS:
            raise InputError(f"{printable(folder)} holds more than {MAX_FOLDERS:,} folders.")
        names = sorted(n for n in files if n[0] != "." and n.lower().endswith((".yaml", ".yml")))
        for path in (os.path.normpath(os.path.join(parent, name)) for name in names):
            try:
                if not _is_scenario(path):
                    _log.warning("Skipped: %s has no `format` or `env`.", printable(path))
                    continue
                family = load_scenario(path, environment).family
            except InputError as error:
                on_error(error)
                continue
            found.append(path)
            own = family.folders if isinstance(family, FileFamily) else ()
            taken |= {os.path.realpath(os.path.join(parent, each)) for each in own}
        inside = (name for name in folders if name[0] != ".")
        folders[:] = sorted(n for n in inside if os.path.realpath(Path(parent, n)) not in taken)
    return found


def data_folder(
    source: Path, name: str, limit: int, wanted: Callable[[str], bool]
) -> tuple[Path, list[Path]]:
    """The folder that a scenario calls `name`, and up to `limit` things in it, or `InputError`.

    It must lie under the scenario's own folder, and no link in it may lead out. Files and folders
    whose names are not `wanted` are left out.
    """

    def refuse(cause: str) -> InputError:
        return InputError(printable(f"{source}: files: {cause}"))

    home = Path(os.path.realpath(source.parent))
    folder = Path(os.path.realpath(home / name.replace("\0", "")))
    if home not in folder.parents or Path(os.path.realpath(source)).is_relative_to(folder):
        raise refuse(f"{name!r} must be a folder inside the one that holds this file.")
    if not os.path.isdir(folder):
        raise refuse(f"there is no folder {name!r} beside this file.")
    entries = list(islice(_entries(folder, wanted), limit + 1))
    if len(entries) > limit:
        raise refuse(f"{name!r} holds more than {limit} files and folders.")
    for entry in entries:
        if not Path(os.path.realpath(entry)).is_relative_to(folder):
            path = entry.relative_to(folder).as_posix()
            raise refuse(f"{path} is a link to something outside {name!r}.")
    return folder, entries


def digest(data: object) -> str:
    """A hash of plain data, for `FileFamily.digest`."""
    return hashlib.sha256(ascii(data).encode()).hexdigest()


def format_of(content: bytes, source: str) -> int:
    """The version of a scenario file's format."""
    return parse_document(content, source, _Format).format


def _is_scenario(path: str) -> bool:
    header = parse_document(read_file(path), path, _Header)
    return bool(header.env or header.format or header.page)


def _entries(folder: Path, wanted: Callable[[str], bool]) -> Iterator[Path]:
    """Links are listed and never followed."""
    for parent, folders, files in os.walk(folder):
        folders[:] = sorted(filter(wanted, folders))
        yield from (Path(parent, name) for name in folders + sorted(filter(wanted, files)))
