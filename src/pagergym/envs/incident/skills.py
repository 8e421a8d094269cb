"""Runbooks in the Agent Skills format, and the folder that keeps those that earned credit."""

from __future__ import annotations

import hashlib
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import yaml
from pydantic import Field

from pagergym.core.documents import Document
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.envs.incident.front_matter import split
from pagergym.envs.incident.tools import MAX_DOCUMENT_CHARS

MOST_OFFERED = 50
SCRIPT = "scripts/check.sh"


class _Header(Document, extra="ignore"):
    name: str = Field(max_length=64, pattern=r"^[a-z0-9]+(-[a-z0-9]+)*$")
    description: str = Field(min_length=1, max_length=1024)


@dataclass(frozen=True)
class Runbook:
    name: str
    description: str
    text: str
    script: str

    @classmethod
    def parse(cls, text: str, script: str, source: str = "runbook") -> Runbook:
        header, body = split(text, source, _Header)
        if not body.strip():
            raise InputError(f"{source}: it has no instructions after its front matter")
        return cls(header.name, " ".join(header.description.split()), text, script)


class SkillsFolder:
    """A folder with a folder for each runbook. Several runs may share it."""

    def __init__(self, folder: Path) -> None:
        if folder.exists() and not folder.is_dir():
            raise InputError(f"skills: {folder} is not a folder.")
        self._folder = folder

    def runbooks(self) -> list[Runbook]:
        """The newest, by name."""
        found = sorted(self._folder.glob("[!.]*/SKILL.md"), key=lambda path: path.stat().st_mtime)
        read = [
            Runbook.parse(_read(path), _read(path.parent / SCRIPT), str(path))
            for path in found[-MOST_OFFERED:]
        ]
        return sorted({runbook.name: runbook for runbook in read}.values(), key=lambda r: r.name)

    def keep(self, runbook: Runbook) -> None:
        """Nothing is overwritten: a different runbook of the same name is given a suffix."""
        digest = hashlib.sha256((runbook.text + runbook.script).encode()).hexdigest()[:6]
        try:
            for name in (runbook.name, f"{runbook.name[:57].rstrip('-')}-{digest}"):
                if self._store(name, runbook):
                    return
        except OSError as error:
            raise InfrastructureError(
                f"Cannot keep a runbook in {self._folder}: {error}"
            ) from error

    def _store(self, name: str, runbook: Runbook) -> bool:
        target = self._folder / name
        text = runbook.text
        if name != runbook.name:
            text = _renamed(runbook, name)
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._folder, prefix=".") as scratch:
            draft = Path(scratch, name)
            (draft / SCRIPT).parent.mkdir(parents=True)
            (draft / "SKILL.md").write_bytes(text.encode())
            (draft / SCRIPT).write_bytes(runbook.script.encode())
            with suppress(OSError):  # the name is taken
                draft.rename(target)
        stored = (_read(target / "SKILL.md"), _read(target / SCRIPT))
        return stored == (_tidy(text), _tidy(runbook.script))


def _renamed(runbook: Runbook, name: str) -> str:
    """YAML has many ways to write a name, so the front matter is written anew."""
    header, body = split(runbook.text, "runbook", _Header)
    fields = {"name": name, "description": header.description}
    return f"---\n{yaml.safe_dump(fields, allow_unicode=True, sort_keys=False)}---{body}"


def _read(path: Path) -> str:
    if not path.is_file():
        return ""
    if path.stat().st_size > 4 * MAX_DOCUMENT_CHARS:
        raise InputError(f"{path}: a runbook may have at most {MAX_DOCUMENT_CHARS} characters.")
    return _tidy(path.read_bytes().decode(errors="replace"))


def _tidy(text: str) -> str:
    return text.lstrip("\ufeff").replace("\r\n", "\n")
