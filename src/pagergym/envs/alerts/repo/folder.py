"""Read a team's monitoring repo from the folder beside a scenario file."""

from __future__ import annotations

import logging
from pathlib import Path

from pagergym.core.errors import InputError, ToolError
from pagergym.core.text import decode, printable
from pagergym.envs.alerts.tools.files import MAX_FILE_CHARS, Workspace, WriteFile
from pagergym.envs.scenarios import data_folder, read_file
from pagergym.systems.monitoring.alertmanager import CONFIG
from pagergym.systems.monitoring.rulebook import is_rule_file

_MAX_ENTRIES = 1000

_log = logging.getLogger(__name__)


def canonical(path: str) -> str:
    """The path under which the agent sees a file. Those that are loaded may be in any case."""
    lower = path.strip().removeprefix("./").lower()
    if lower in (CONFIG, "alertmanager.yaml"):
        return CONFIG
    return lower if is_rule_file(lower) else path


def read_repo(source: Path, name: str) -> dict[str, str]:
    """Text by path. A document that cannot be read is a warning; a rule file is an error."""

    def refuse(cause: str) -> InputError:
        return InputError(printable(f"{source}: files: {cause}"))

    folder, entries = data_folder(source, name, _MAX_ENTRIES, lambda each: each[0] != ".")
    workspace = Workspace({})
    for entry in entries:
        path = canonical(entry.relative_to(folder).as_posix())
        if entry.is_dir() and not entry.is_symlink():
            continue
        is_loaded = path == CONFIG or is_rule_file(path)
        if path in workspace.files:
            raise refuse(f"two files would both be {path}.")
        if not is_loaded and path.lower().startswith("rules/") and _looks_like_rules(path):
            raise refuse(f"{path} would not be loaded. Rule files are rules/*.yml or rules/*.yaml.")
        try:
            if text := decode(read_file(entry, 4 * MAX_FILE_CHARS)).replace("\r\n", "\n"):
                workspace.write_file(WriteFile(path=path, content=text))
        except (InputError, ToolError, UnicodeError) as error:
            if is_loaded:
                raise refuse(f"{path}: {error}") from None
            _log.warning("%s", printable(f"{source}: {path} is left out: {error}"))
    if CONFIG not in workspace.files or not any(map(is_rule_file, workspace.files)):
        raise refuse(f"{name!r} needs {CONFIG} and at least one rules/*.yml.")
    return workspace.files


def _looks_like_rules(path: str) -> bool:
    return path.lower().endswith((".yml", ".yaml", ".rules"))
