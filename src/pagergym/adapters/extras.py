"""Say which extra is missing, and give the command that installs it."""

from __future__ import annotations

import json
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from urllib.parse import unquote, urlsplit

from pagergym.core.errors import InputError


def require(module: str, extra: str) -> None:
    """Raise `InputError`, with the command to run, if `module` is not installed."""
    if find_spec(module) is None:
        raise InputError(advice(module, extra))


@contextmanager
def importing(extra: str) -> Iterator[None]:
    """Put it around a module's imports of its framework."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(advice(str(error.name), extra), name=error.name) from None


def advice(module: str, extra: str) -> str:
    """No package index has pagergym, so the command names the folder that it came from."""
    if find_spec("pip"):
        install = [sys.executable, "-m", "pip", "install"]
    else:
        install = ["uv", "pip", "install", "--python", sys.executable]
    folder, editable = _origin()
    command = [*install, *(["--editable"] if editable else []), f"{folder or '.'}[{extra}]"]
    where = "" if folder else ", in a checkout of pagergym,"
    return f"This needs {module}. Install it{where} with: {shlex.join(command)}"


def _origin() -> tuple[Path | None, bool]:
    """The checkout that this copy was installed from, and whether it still runs from there."""
    with suppress(metadata.PackageNotFoundError, ValueError, KeyError):
        record = json.loads(metadata.distribution("pagergym").read_text("direct_url.json") or "")
        folder, how = Path(unquote(urlsplit(record["url"]).path)), record["dir_info"]
        if (folder / "pyproject.toml").is_file():
            return folder, bool(how.get("editable"))
    return None, False
