"""Build the image with mmdebstrap, and layers with the image's own apt, showing progress."""

from __future__ import annotations

import os
import re
import shlex
from collections import deque
from collections.abc import Sequence
from pathlib import Path

from pagergym.core.errors import InfrastructureError, InputError
from pagergym.sandbox import namespace

MIRROR_VARIABLE = "PAGERGYM_DEBIAN_MIRROR"
RECIPE = Path(__file__).with_name("recipe")
KEYS = namespace.FILES / "keys"
"""Debian 13's public signing keys, as its debian-archive-keyring package has them.

An older system's keyring, such as Ubuntu 22.04's, lacks them, and its mmdebstrap reads no .asc.
"""

_STAGES = {"Get:": "downloading", "Unpacking ": "unpacking", "Setting up ": "setting up"}
_UNKNOWN_PACKAGE = 3  # the exit status of files/layer/download.sh


def build(rootfs: Path, log: Path) -> dict[str, str]:
    """Fill `rootfs`, and return the versions of the packages in it."""
    argv = [*namespace.python("builder.py"), str(rootfs), *_command(rootfs)]
    headline = "Building the sandbox image: once, about 1 GB and a few minutes."
    status, tail = _run(argv, log, headline, expected_lines=1300)
    if status:
        raise InfrastructureError(f"The image failed to build. {log} ends with:\n{tail}")
    return _installed(rootfs)


def build_layer(
    image: Path, rootfs: Path, script: str, packages: Sequence[str], log: Path
) -> dict[str, str]:
    """Fill `rootfs` with what a script of files/layer adds to `image`, given these packages.

    Return the versions of the packages that are new or newer.
    """
    settings = {
        "PATH": namespace.SYSTEM_PATH,
        "LC_ALL": "C.UTF-8",
        "DEBIAN_FRONTEND": "noninteractive",
        "APT_CONFIG": "/run/layer/apt.conf",
        "SOURCES": "\n".join(_sources()),
        **{name: value for name, value in os.environ.items() if name.lower().endswith("_proxy")},
    }
    argv = ["env", "-i", *(f"{name}={value}" for name, value in settings.items())]
    argv += [*namespace.python("layer/builder.py"), str(image), str(rootfs), script, *packages]
    headline = f"Building a layer of the sandbox image, once: {', '.join(packages)}."
    status, tail = _run(argv, log, headline, expected_lines=30 + 20 * len(packages))
    if status == _UNKNOWN_PACKAGE:
        raise InputError(f"Debian 13 has no package called {tail.split()[-1]!r}.")
    if status:
        raise InfrastructureError(f"A layer failed to build. {log} ends with:\n{tail}")
    return dict(sorted(_installed(rootfs).items() - _installed(image).items()))


def _run(argv: Sequence[str], log: Path, headline: str, expected_lines: int) -> tuple[int, str]:
    """The builder's exit status and last lines. `expected_lines` only scales the bar."""
    from rich.console import Console  # slow to import, and seldom needed
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    console.print(headline)
    helper = namespace.spawn(argv)
    last_lines: deque[str] = deque(maxlen=8)
    columns = (TextColumn("{task.description:<12}"), BarColumn(), TimeElapsedColumn())
    with (
        helper.process as process,
        helper.channel,
        log.open("wb") as record,
        Progress(*columns, console=console, redirect_stdout=False) as progress,
    ):
        bar = progress.add_task("starting", total=expected_lines)
        for raw in process.stdout or ():
            record.write(raw)
            line = raw.decode(errors="replace").strip()
            last_lines.append(line)
            for prefix, stage in _STAGES.items():
                if line.startswith(prefix):
                    progress.update(bar, advance=1, description=stage)
        if not process.wait():
            progress.update(bar, completed=expected_lines, description="built")
    return process.returncode, "\n".join(last_lines)


def _installed(rootfs: Path) -> dict[str, str]:
    status = rootfs / "var/lib/dpkg/status"
    listed = status.read_text() if status.exists() else ""
    return dict(re.findall(r"^Package: (\S+)$.*?^Version: (\S+)$", listed, re.M | re.S))


def _sources() -> list[str]:
    """Whole lines, since mmdebstrap would have a bare address checked by the machine's keyring."""
    if mirror := os.environ.get(MIRROR_VARIABLE):
        return [mirror if mirror.startswith("deb ") else f"deb {mirror} trixie main"]
    return [
        "deb http://deb.debian.org/debian trixie main",
        "deb http://deb.debian.org/debian trixie-updates main",
        "deb http://security.debian.org/debian-security trixie-security main",
    ]


def _command(rootfs: Path) -> list[str]:
    def hook(script: str) -> str:
        return f'chroot "$1" sh -s < {shlex.quote(str(RECIPE / script))}'

    def entries(name: str) -> list[str]:
        return [line for line in (RECIPE / name).read_text().splitlines() if line[0] != "#"]

    return [
        *("env", f"PATH={namespace.SYSTEM_PATH}", "LC_ALL=C.UTF-8", "TMPDIR=/tmp"),
        namespace.program("mmdebstrap"),
        *("--mode=unshare", "--format=directory", "--variant=apt", "--verbose"),
        f"--keyring={KEYS}",
        # apt's own user may be unable to enter the cache, and this root is unprivileged already.
        '--aptopt=APT::Sandbox::User "root"',
        '--aptopt=Acquire::Retries "3"',
        *(f"--dpkgopt={option}" for option in entries("dpkg.cfg")),
        f"--include={','.join(entries('packages.txt'))}",
        f"--essential-hook={hook('essential.sh')}",
        f"--customize-hook={hook('customize.sh')}",
        *("trixie", str(rootfs), *_sources()),
    ]
