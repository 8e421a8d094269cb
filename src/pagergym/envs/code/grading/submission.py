"""What a submission may hold, checked before any of it reaches a jail."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from pagergym.core.errors import ToolError
from pagergym.core.text import normalize

MAX_FILES = 10
MAX_FILE_BYTES = 50_000
MAX_TOTAL_BYTES = 200_000

_NAME = re.compile(r"[a-z][a-z0-9_]{0,59}\.py")
_HOOKS = {"conftest", "noxfile", "setup", "sitecustomize", "usercustomize"}
_GRADER_MODULES = {"iniconfig", "packaging", "pluggy", "py", "pygments", "pytest", "yaml"}
_CODING = re.compile(r"[ \t\f]*#.*?coding[:=][ \t]*([-\w.]+)")


def is_test(name: str) -> bool:
    """Whether a file is one of the agent's tests."""
    return name.startswith("test_")


def checked(files: Mapping[str, str], taken: Collection[str]) -> dict[str, str]:
    """The files with plain line ends, or a `ToolError`. `taken` names modules not to shadow."""
    if not 1 <= len(files) <= MAX_FILES:
        raise ToolError(f"Send from 1 to {MAX_FILES} files, not {len(files)}.")
    clean = {}
    for name, text in files.items():
        module = name.removesuffix(".py")
        if not _NAME.fullmatch(name):
            raise ToolError(f"{name[:80]!r} is not a plain lower-case name such as helpers.py.")
        if module in _HOOKS:
            raise ToolError(f"{name} is a hook or a tool's configuration, which are not allowed.")
        if module in _GRADER_MODULES or module in taken:
            raise ToolError(f"{name} would shadow the module {module}. Choose another name.")
        if len(text.encode(errors="replace")) > MAX_FILE_BYTES:
            raise ToolError(f"{name} is larger than {MAX_FILE_BYTES} bytes.")
        clean[name] = normalize(text)
        # In another encoding, Python would run what the checkers take for a comment.
        for line in clean[name].split("\n", 2)[:2]:
            if (coding := _CODING.match(line)) and coding[1].lower() not in ("utf-8", "utf8"):
                raise ToolError(f"{name} declares an encoding other than UTF-8.")
    if sum(len(text.encode(errors="replace")) for text in files.values()) > MAX_TOTAL_BYTES:
        raise ToolError(f"The files are larger than {MAX_TOTAL_BYTES} bytes in all.")
    return clean
