"""The one Debian image that every sandbox runs: where it lives, and whether it is whole."""

from __future__ import annotations

import hashlib
import json
import os
import platform
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pagergym.core.errors import InfrastructureError
from pagergym.core.user_cache import user_cache
from pagergym.sandbox import build, namespace, remedies

CACHE_VARIABLE = "PAGERGYM_CACHE"

# Checking every file would take longer than a boot, so a start checks the sizes of these.
_VITAL_FILES = (
    "etc/passwd",
    "usr/bin/bash",
    "usr/bin/node",
    "usr/bin/promtool",
    "usr/bin/python3.13",
    "usr/bin/redis-check-rdb",
    "usr/lib/postgresql/17/bin/postgres",
    "usr/lib/systemd/systemd",
    "usr/sbin/nginx",
)

_lock = threading.Lock()
_checked: set[Path] = set()


def cache_folder() -> Path:
    """Where images and their layers are kept."""
    if chosen := os.environ.get(CACHE_VARIABLE):
        return Path(chosen).expanduser().absolute()
    if sys.platform == "linux" and os.geteuid() == 0:
        return Path("/var/cache/pagergym")  # jails drop root, and could not enter root's home
    return user_cache()


def folder() -> Path:
    """Where the image of the current recipe lives, built or not."""
    return cache_folder() / f"image-{_recipe_key()}"


def is_built() -> bool:
    """Whether the image is there, and whole."""
    return sys.platform == "linux" and _is_whole(folder())


def ensure() -> Path:
    """The image's root folder, built first if it is missing or damaged."""
    if sys.platform != "linux":
        raise InfrastructureError(remedies.NOT_LINUX)
    target = folder()
    with _lock:
        if target not in _checked:
            if not _is_whole(target):
                with build_lock():
                    if not _is_whole(target):  # another process may have built it meanwhile
                        _replace(target)
            _checked.add(target)
    return target / "rootfs"


def other_images() -> list[Path]:
    """Images of other recipes, which only another version of pagergym can use."""
    return sorted(set(cache_folder().glob("image-*")) - {folder()})


def remove(path: Path) -> None:
    """Remove an image, once nobody is building one."""
    with build_lock():
        remove_tree(path)


def remove_tree(path: Path) -> None:
    """Remove a folder whose files may belong to a host's ids."""
    if path.exists():
        namespace.run(["rm", "-rf", "--one-file-system", str(path)])


def _replace(target: Path) -> None:
    namespace.check()
    if target.exists():
        print(f"The image in {target} is damaged, so it will be built again.", file=sys.stderr)
    # Building aside and renaming means that an interrupted build never passes for an image.
    draft = target.with_name("draft")
    remove_tree(draft)
    remove_tree(target)
    draft.mkdir()
    draft.chmod(0o755)
    packages = build.build(draft / "rootfs", log=target.with_name("build.log"))
    sizes = {name: (draft / "rootfs" / name).stat().st_size for name in _VITAL_FILES}
    (draft / "manifest.json").write_text(json.dumps({"packages": packages, "sizes": sizes}))
    draft.rename(target)


@contextmanager
def build_lock(name: str = "build") -> Iterator[None]:
    """Held while one thing in the cache is built or removed, by any process or thread."""
    import fcntl

    try:
        cache_folder().mkdir(parents=True, exist_ok=True)
        lock = (cache_folder() / f"{name}.lock").open("w")
    except OSError as error:
        raise InfrastructureError(
            f"Cannot write to the cache ({error}). Set {CACHE_VARIABLE} to a folder of yours."
        ) from error
    with lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print("Waiting for another pagergym to finish building the image.", file=sys.stderr)
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def manifest(image: Path) -> dict[str, Any]:
    """What a finished build recorded in its folder. Empty if there is none."""
    try:
        return dict(json.loads((image / "manifest.json").read_text()))
    except (OSError, ValueError, TypeError):
        return {}


def _is_whole(image: Path) -> bool:
    sizes = manifest(image).get("sizes", {})
    try:
        return all((image / "rootfs" / n).stat().st_size == sizes.get(n) for n in _VITAL_FILES)
    except OSError:
        return False


@cache
def _recipe_key() -> str:
    digest = hashlib.sha256(platform.machine().encode())
    for path in sorted(build.RECIPE.iterdir()):
        digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:12]
