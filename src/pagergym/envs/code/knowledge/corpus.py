"""Where sections come from: our guides, the standard library, a task's library, a user's folder."""

from __future__ import annotations

import json
import os
from collections import Counter
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pagergym.core.errors import InputError
from pagergym.core.text import decode
from pagergym.envs.code.knowledge.sections import Section, slug, split_markdown
from pagergym.envs.code.library.definition import Library

MAX_CORPUS_FILES = 5000
MAX_CORPUS_BYTES = 20_000_000

_FILES = Path(__file__).parents[1] / "files"
_SUFFIXES = (".md", ".markdown")


@cache
def default_sections() -> list[Section]:
    """The guides and the standard library, which every task has."""
    sections = []
    for path in sorted((_FILES / "guides").glob("*.md")):
        text = path.read_text("utf-8")
        prefix = f"guide/{path.stem}"
        sections += split_markdown(text, source=path.name, prefix=prefix, cluster=path.stem)
    for entry in _standard_library()["entries"]:
        module, name = entry["module"], entry["name"]
        title = name + entry["signature"]
        symbols = frozenset([name])
        sections += [
            Section(f"stdlib/{name}", title, entry["text"], module, ("stdlib", module), symbols)
        ]
    return sections


def standard_modules() -> list[str]:
    """Those of the Python that grades, which need not be the one that we run on."""
    return list(_standard_library()["modules"])


def library_sections(library: Library) -> list[Section]:
    """The manual of a task's in-house library."""
    package = library.package
    sections = split_markdown(
        library.manual(), source=package, prefix=package, cluster=package, tags=("library", package)
    )
    # A section documents the name in its heading, and not the others that it mentions.
    return [replace(section, symbols=frozenset([section.title])) for section in sections]


def folder_sections(folder: Path) -> list[Section]:
    """The sections of every Markdown file under a user's folder."""
    if not folder.is_dir():
        raise InputError(f"The corpus {folder} is not a folder.")
    try:
        stamps = tuple((path, path.stat().st_mtime_ns) for path in _markdown_files(folder))
        return _read_folder(folder, stamps)
    except OSError as error:
        raise InputError(f"The corpus cannot be read: {error}") from error


def _markdown_files(folder: Path) -> list[Path]:
    def refuse(error: OSError) -> None:
        raise error

    paths: list[Path] = []
    for parent, children, names in os.walk(folder, onerror=refuse):
        children[:] = [name for name in children if name[0] != "." and name != "node_modules"]
        found = (Path(parent, n) for n in names if n[0] != "." and n.lower().endswith(_SUFFIXES))
        paths += filter(Path.is_file, found)
        if len(paths) > MAX_CORPUS_FILES:
            raise InputError(f"The corpus {folder} has more than {MAX_CORPUS_FILES} files.")
    if sum(path.stat().st_size for path in paths) > MAX_CORPUS_BYTES:
        raise InputError(f"The corpus {folder} is larger than {MAX_CORPUS_BYTES // 10**6} MB.")
    return sorted(paths)


@lru_cache(maxsize=4)
def _read_folder(folder: Path, stamps: tuple[tuple[Path, int], ...]) -> list[Section]:
    sections = []
    seen: Counter[str] = Counter()
    for path, _ in stamps:
        parts = [slug(part) or "file" for part in path.relative_to(folder).with_suffix("").parts]
        is_skill = parts[-1] == "skill"
        name = "/".join(parts)
        seen[name] += 1
        sections += split_markdown(
            _decode(path),
            source=str(path),
            prefix=f"corpus/{name}" + (f"~{seen[name]}" if seen[name] > 1 else ""),
            cluster=parts[-2] if is_skill and len(parts) > 1 else parts[0],
            tags=("corpus", "skill") if is_skill else ("corpus",),
        )
    if not sections:
        raise InputError(f"The corpus {folder} has no .md or .markdown file with text in it.")
    return sections


def _decode(path: Path) -> str:
    try:
        text = decode(path.read_bytes())
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: this is not UTF-8. Save it as UTF-8.") from None
    if "\0" in text:
        raise InputError(f"{path}: it holds NUL characters. Save it as UTF-8 text.")
    return text


@cache
def _standard_library() -> Any:
    return json.loads((_FILES / "stdlib.json").read_bytes())
