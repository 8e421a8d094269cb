"""Layers: extra Debian packages on top of the image, built on first use and cached by their set."""

from __future__ import annotations

import hashlib
import json
import re
import sys
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pagergym.core.errors import InputError
from pagergym.sandbox import build, image, namespace

MAX_PACKAGES = 200

_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]{0,98}[a-z0-9+]")
# For each script that makes a layer, the files that decide what it holds.
_SOURCES = {"install.sh": ("install.sh",), "clock.sh": ("clock.sh", "clock.c")}


def stack(packages: Iterable[str] = (), *, clock: bool = False) -> list[Path]:
    """The folders that make up a host's root, topmost first. Those that are missing are built."""
    names = package_names(packages)
    folders = [image.ensure()]
    if names:
        folders.insert(0, _ensure("install.sh", names))
    if clock:
        folders.insert(0, _ensure("clock.sh", ("gcc", "libc6-dev")))
    return folders


def path(name: str, packages: Iterable[str] = ()) -> Path:
    """Where to read a file, such as /etc/passwd, as a new host with these packages has it."""
    places = [folder / name.lstrip("/") for folder in stack(packages)]
    return next((place for place in places if place.exists()), places[-1])


def package_names(packages: Iterable[str]) -> tuple[str, ...]:
    """The names in order, once each. `InputError` if one could not be a Debian package's."""
    if isinstance(packages, str):
        raise InputError(f"Packages are a list of names, not the one text {packages[:80]!r}.")
    given = list(packages)
    for name in given:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise InputError(
                f"{name!r:.80} is not a Debian package's name, which has only lower-case letters, "
                "digits, '+', '-' and '.'."
            )
    if len(given) > MAX_PACKAGES:
        raise InputError(f"A host takes at most {MAX_PACKAGES} extra packages.")
    return tuple(sorted(set(given)))


def package_versions() -> dict[str, str]:
    """The version of every Debian package in the image and in the layers that are built."""
    versions: dict[str, str] = {}
    for folder in (*built().values(), image.folder()) if image.is_built() else ():
        versions |= image.manifest(folder).get("packages", {})
    return versions


def built() -> dict[str, Path]:
    """The folder of each layer that this version can use, by what it holds."""
    found = {}
    for layer in sorted(image.folder().glob("layers/*")):
        record = image.manifest(layer)
        script, names = record.get("script", ""), tuple(record.get("asked", ()))
        if script in _SOURCES and layer == _folder(script, names):
            found["the fleet's clock" if script == "clock.sh" else " ".join(names)] = layer
    return found


def unused() -> list[Path]:
    """Layers that only another version of pagergym can use, and builds that were cut short."""
    return sorted(set(image.folder().glob("layers/*")) - set(built().values()))


def _ensure(script: str, names: tuple[str, ...]) -> Path:
    layer = _folder(script, names)
    if not _is_whole(layer):
        with image.build_lock(f"layer-{layer.name}"):
            if not _is_whole(layer):  # another process may have built it meanwhile
                _replace(layer, script, names)
    return layer / "rootfs"


def _replace(layer: Path, script: str, names: tuple[str, ...]) -> None:
    namespace.check()
    if layer.exists():
        print(f"The layer in {layer} is damaged, so it will be built again.", file=sys.stderr)
    draft = layer.with_suffix(".draft")  # so that an interrupted build never passes for a layer
    image.remove_tree(draft)
    image.remove_tree(layer)
    draft.mkdir(parents=True)
    rootfs = draft / "rootfs"
    try:
        packages = build.build_layer(image.ensure(), rootfs, script, names, draft / "build.log")
    except InputError:
        image.remove_tree(draft)
        raise
    # Checking every file would take longer than a boot, so a start checks the largest programs.
    files = [each for each in rootfs.glob("usr/*/*") if each.is_file() and not each.is_symlink()]
    largest = sorted(files, key=lambda each: each.stat().st_size)[-8:]
    sizes = {str(each.relative_to(rootfs)): each.stat().st_size for each in largest}
    record = {"script": script, "asked": names, "packages": packages, "sizes": sizes}
    (draft / "manifest.json").write_text(json.dumps(record))
    draft.rename(layer)


def _is_whole(layer: Path) -> bool:
    sizes = image.manifest(layer).get("sizes")
    try:
        return sizes is not None and all(
            (layer / "rootfs" / name).stat().st_size == size for name, size in sizes.items()
        )
    except OSError:
        return False


def _folder(script: str, names: tuple[str, ...]) -> Path:
    key = hashlib.sha256(_source(script) + " ".join(names).encode()).hexdigest()[:12]
    return image.folder() / "layers" / key


@cache
def _source(script: str) -> bytes:
    return b"".join((namespace.FILES / "layer" / name).read_bytes() for name in _SOURCES[script])
