"""Say which extra is missing, in place of a traceback."""

from __future__ import annotations

from importlib.util import find_spec

from pagergym.core.errors import InputError


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise InputError(f"This needs {module}. Install it with: pip install 'pagergym[{extra}]'")
