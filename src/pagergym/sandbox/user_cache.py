"""The user's cache folder. It stands alone so that listing tasks need not import the sandbox."""

import os
from pathlib import Path


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pagergym"
