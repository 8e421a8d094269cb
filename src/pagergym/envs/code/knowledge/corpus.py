"""Where sections come from: our guides, the standard library, a task's library, a user's folder."""

from __future__ import annotations

import json
import logging
import os
import stat
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from pagergym.core.errors import InputError
from pagergym.core.text import decode, printable
from pagergym.envs.code.knowledge.sections import Section, slug, split_markdown

MAX_CORPUS_FILES = 5000
MAX_CORPUS_BYTES = 20_000_000

_log = logging.getLogger(__name__)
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


def library_sections(package: str, manual: str) -> list[Section]:
    """The manual of a task's in-house library."""
    sections = split_markdown(
        manual, source=package, prefix=package, cluster=package, tags=("library", package)
    )
    # A section documents the name in its heading, and not the others that it mentions.
    return [replace(section, symbols=frozenset([section.title])) for section in sections]


def folder_sections(folder: Path) -> list[Section]:
    """The sections of every Markdown file under a user's folder. A bad file gets a warning."""
    if not folder.is_dir():
        raise InputError(f"The corpus {folder} is not a folder.")
    stamps, unreadable, size = [], [], 0
    for path in _markdown_files(folder, lambda error: unreadable.append(str(error))):
        try:
            status = path.stat()
        except OSError as error:
            unreadable.append(str(error))
            continue
        if stat.S_ISREG(status.st_mode):
            stamps.append((path, status.st_ctime_ns))
            size += status.st_size
    if size > MAX_CORPUS_BYTES:
        raise InputError(f"The corpus {folder} is larger than {MAX_CORPUS_BYTES // 10**6} MB.")
    return _read_folder(folder, tuple(stamps), tuple(unreadable))


def _markdown_files(folder: Path, on_error: Callable[[OSError], None]) -> list[Path]:
    paths: list[Path] = []
    for parent, children, names in os.walk(folder, onerror=on_error):
        children[:] = [name for name in children if name[0] != "." and name != "node_modules"]
        paths += (Path(parent, n) for n in names if n[0] != "." and n.lower().endswith(_SUFFIXES))
        if len(paths) > MAX_CORPUS_FILES:
            raise InputError(f"The corpus {folder} has more than {MAX_CORPUS_FILES} files.")
    return sorted(paths)


@lru_cache(maxsize=4)
def _read_folder(
    folder: Path, stamps: tuple[tuple[Path, int], ...], unreadable: tuple[str, ...]
) -> list[Section]:
    """Cached, so that a run of many episodes reads the folder once and warns once."""
    sections, problems = [], list(unreadable)
    seen: Counter[str] = Counter()
    for path, _ in stamps:
        parts = [slug(part) or "file" for part in path.relative_to(folder).with_suffix("").parts]
        is_skill = parts[-1] == "skill"
        name = "/".join(parts)
        seen[name] += 1
        try:
            sections += split_markdown(
                _decode(path),
                source=str(path),
                prefix=f"corpus/{name}" + (f"~{seen[name]}" if seen[name] > 1 else ""),
                cluster=parts[-2] if is_skill and len(parts) > 1 else parts[0],
                tags=("corpus", "skill") if is_skill else ("corpus",),
            )
        except (InputError, OSError) as error:
            problems.append(str(error))
    if not sections:
        empty = f"The corpus {folder} has no .md or .markdown file with text that can be read."
        raise InputError(" ".join([empty, *problems[:1]]))
    for problem in problems:
        _log.warning("Left out of the corpus: %s", printable(problem))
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
