"""The console's own files, and the same files joined up for a page that must stand alone."""

from __future__ import annotations

import json
import posixpath
import re
from pathlib import Path

FOLDER = Path(__file__).with_name("files")

# The modules keep to these two forms, which is what lets them be joined without a build tool.
_IMPORT = re.compile(r'^import (\{[^}]*\}) from "([^"]+)";$', re.MULTILINE)
_EXPORT = re.compile(r"^export ((?:async )?(?:function|class|const) (\w+))", re.MULTILINE)
_STYLE_IMPORT = re.compile(r'^@import "([^"]+)";$', re.MULTILINE)


def read(name: str) -> str:
    """One of the console's files."""
    return (FOLDER / name).read_text(encoding="utf-8")


def joined_styles() -> str:
    """One style sheet, with its imports written out."""
    return _STYLE_IMPORT.sub(lambda found: read(f"css/{found[1]}"), read("css/console.css"))


def joined_script(entry: str) -> str:
    """One script that runs the module `entry`, with each module in a scope of its own."""
    scopes: dict[str, str] = {}

    def add(name: str) -> None:
        def link(found: re.Match[str]) -> str:
            needed = posixpath.normpath(posixpath.join(posixpath.dirname(name), found[2]))
            if needed not in scopes:
                add(needed)
            return f"const {found[1]} = modules[{json.dumps(needed)}];"

        source = _IMPORT.sub(link, read(name))
        exported = ", ".join(found[2] for found in _EXPORT.finditer(source))
        body = _EXPORT.sub(r"\1", source)
        scopes[name] = (
            f"modules[{json.dumps(name)}] = (() => {{\n{body}return {{ {exported} }};\n}})();"
        )

    add(entry)
    return "\n".join(["const modules = {};", *scopes.values()])
