"""Runbooks in the Agent Skills format, and the folder that keeps those that earned credit."""

from __future__ import annotations

import hashlib
import logging
import os
import tempfile
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import yaml
from pydantic import Field

from pagergym.core import front_matter
from pagergym.core.documents import Document
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.text import decode, normalize
from pagergym.envs.incident.tools import MAX_DOCUMENT_CHARS
from pagergym.envs.scenarios import read_file

MOST_OFFERED = 50
SKILL, CHECK, REPAIR = "SKILL.md", "scripts/check.sh", "scripts/repair.sh"

_log = logging.getLogger(__name__)


class _Header(Document, extra="ignore"):
    name: str = Field(max_length=64, pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    description: str = Field(min_length=1, max_length=1024)


@dataclass(frozen=True)
class Runbook:
    """A skill: instructions, a script that detects a fault, and one that repairs it."""

    name: str
    description: str
    text: str
    check: str = ""
    repair: str = ""

    @classmethod
    def parse(cls, text: str, check: str, repair: str = "", source: str = "runbook") -> Runbook:
        """Read a SKILL.md, or raise `InputError`."""
        header, body = front_matter.parse(text, source, _Header)
        if not body.strip():
            raise InputError(f"{source}: it has no instructions after its front matter")
        description = " ".join(header.description.split())
        return cls(header.name, description, *map(normalize, (text, check, repair)))

    @property
    def files(self) -> dict[str, str]:
        """By path within the skill's folder."""
        texts = {SKILL: self.text, CHECK: self.check, REPAIR: self.repair}
        return {path: text for path, text in texts.items() if text}


class SkillsFolder:
    """A folder with a folder for each runbook. Several runs may share it."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"skills: {folder} is not a folder.")
        self._folder = folder

    def runbooks(self) -> list[Runbook]:
        """The newest, by name. One that cannot be read gets a warning."""
        for loose in self._folder.glob("[!.]*.[mM][dD]"):
            if loose.stem.casefold() != "readme":
                _log.warning("Skipped %s: a skill is a folder that holds a %s.", loose, SKILL)
        inside = self._folder.glob("[!.]*/*")
        found = [path for path in inside if path.name.lower() == SKILL.lower()]
        read = {}
        for path in sorted(found, key=lambda path: path.lstat().st_mtime)[-MOST_OFFERED:]:
            try:
                texts = [_read(file) for file in (path, path.parent / CHECK, path.parent / REPAIR)]
                runbook = Runbook.parse(texts[0], texts[1], texts[2], str(path))
                read[runbook.name] = runbook
            except InputError as error:
                _log.warning("Skipped a skill. %s", error)
        return [read[name] for name in sorted(read)]

    def keep(self, runbook: Runbook) -> None:
        """Nothing is overwritten: a different runbook of the same name is given a suffix."""
        digest = hashlib.sha256("".join(runbook.files.values()).encode()).hexdigest()[:6]
        try:
            if not self._store(runbook):
                self._store(_renamed(runbook, f"{runbook.name[:57].rstrip('-')}-{digest}"))
        except OSError as error:
            raise InfrastructureError(
                f"Cannot keep a runbook in {self._folder}: {error}"
            ) from error

    def _store(self, runbook: Runbook) -> bool:
        """Return whether the folder of its name holds it, now or already."""
        target = self._folder / runbook.name
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, prefix=".") as scratch:
            draft = Path(scratch, runbook.name)
            (draft / CHECK).parent.mkdir(parents=True)
            for path, text in runbook.files.items():
                (draft / path).write_bytes(text.encode())
            with suppress(OSError):  # the name is taken
                draft.rename(target)
        with suppress(InputError):
            return all(
                _read(target / p) == runbook.files.get(p, "") for p in (SKILL, CHECK, REPAIR)
            )
        return False


def _renamed(runbook: Runbook, name: str) -> Runbook:
    """YAML has many ways to write a name, so the front matter is written anew."""
    header, body = front_matter.parse(runbook.text, "runbook", _Header)
    fields = {"name": name, "description": header.description}
    text = f"---\n{yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)}---{body}"
    return replace(runbook, name=name, text=text)


def _read(path: Path) -> str:
    if not os.path.lexists(path):
        return ""
    try:
        return normalize(decode(read_file(path, 4 * MAX_DOCUMENT_CHARS)))
    except UnicodeError as error:
        raise InputError(f"{path}: it cannot be read: {error}") from None
