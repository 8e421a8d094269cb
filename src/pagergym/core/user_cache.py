"""Where the user's cache folder is."""

import os
from pathlib import Path


def user_cache() -> Path:
    """Our folder in the user's cache. It may not exist yet."""
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pagergym"
