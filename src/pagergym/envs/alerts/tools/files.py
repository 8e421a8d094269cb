"""The repo's files as the agent edits them, held in memory."""

from __future__ import annotations

import re
from collections.abc import Mapping

from pydantic import Field

from pagergym.core.errors import ToolError, unknown
from pagergym.core.tools import Args, Result

MAX_FILES = 100
MAX_FILE_CHARS = 200_000
MAX_REPO_CHARS = 1_000_000

_PATH = re.compile(r"(?:\w[\w.-]{0,63}/){0,3}\w[\w.-]{0,63}", re.ASCII)


class ListFiles(Args):
    """List the repo's files."""


class ReadFile(Args):
    """Read a file."""

    path: str
    from_line: int = Field(1, ge=1, description="For a file too long to show whole.")


class WriteFile(Args):
    """Create or overwrite a file. Empty content deletes it."""

    path: str
    content: str


class ReplaceInFile(Args):
    """Replace text that occurs exactly once in a file, or everywhere if `all` is true."""

    path: str
    old: str = Field(min_length=1)
    new: str
    all: bool = False


class Workspace:
    """The files, and the tools that read and edit them."""

    def __init__(self, files: Mapping[str, str]) -> None:
        self.files = dict(files)

    def list_files(self, _: ListFiles) -> Result:
        paths = sorted(self.files)
        lines = [f"{path} ({len(self.files[path].splitlines())} lines)" for path in paths]
        return Result("\n".join(lines), data={"files": paths})

    def read_file(self, args: ReadFile) -> Result:
        lines = self.files[self._existing(args.path)].split("\n")
        if args.from_line > len(lines):
            raise ToolError(f"The file ends before line {args.from_line}.")
        return Result("\n".join(lines[args.from_line - 1 :]))

    def write_file(self, args: WriteFile) -> Result:
        path = _normal(args.path) if args.content else self._existing(args.path)
        self._store(path, args.content)
        return Result(f"Wrote {path}." if args.content else f"Deleted {path}.")

    def replace_in_file(self, args: ReplaceInFile) -> Result:
        path = self._existing(args.path)
        text = self.files[path]
        count = text.count(args.old)
        if count == 0:
            raise ToolError(f"{path} does not hold that text. Spaces and line breaks must match.")
        if count > 1 and not args.all:
            raise ToolError(
                f"{path} holds that text {count} times. Quote more of it, or set `all`."
            )
        _require_room(len(text) + count * (len(args.new) - len(args.old)))
        self._store(path, text.replace(args.old, args.new))
        return Result(f"Made {count} replacement{'s' * (count > 1)} in {path}.")

    def _existing(self, written: str) -> str:
        path = _normal(written)
        if path not in self.files:
            raise ToolError(unknown("file", path, self.files))
        return path

    def _store(self, path: str, content: str) -> None:
        others = {name: text for name, text in self.files.items() if name != path}
        if not content:
            self.files = others
            return
        _require_room(len(content))
        if len(others) >= MAX_FILES or sum(map(len, [content, *others.values()])) > MAX_REPO_CHARS:
            raise ToolError(f"The repo may hold {MAX_FILES} files and {MAX_REPO_CHARS} characters.")
        for name in others:
            if name.startswith(f"{path}/") or path.startswith(f"{name}/"):
                raise ToolError(f"{path} clashes with {name}: a file cannot be a folder too.")
        self.files = others | {path: content}


def _require_room(length: int) -> None:
    if length > MAX_FILE_CHARS:
        raise ToolError(f"A file may hold at most {MAX_FILE_CHARS} characters.")


def _normal(written: str) -> str:
    path = written.strip().removeprefix("./")
    if not _PATH.fullmatch(path):
        raise ToolError(
            f"{written[:80]!r} is no path in the repo. Write one like rules/api.yaml, with "
            "letters, digits, dots, - and _."
        )
    return path
