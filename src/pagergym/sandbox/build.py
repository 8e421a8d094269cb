"""Build the image with mmdebstrap, showing progress."""

from __future__ import annotations

import os
import re
import shlex
from collections import deque
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

from pagergym.core.errors import InfrastructureError
from pagergym.sandbox import namespace
from pagergym.sandbox.image import RECIPE

MIRROR_VARIABLE = "PAGERGYM_DEBIAN_MIRROR"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")

_STAGES = {"Get:": "downloading", "Unpacking ": "unpacking", "Setting up ": "setting up"}
_EXPECTED_LINES = 1300  # about three for each package; it only scales the bar


def build(rootfs: Path, log: Path) -> dict[str, str]:
    """Fill `rootfs`, and return the versions of the packages in it."""
    console = Console(stderr=True)
    console.print("Building the sandbox image: once, about 1 GB and a few minutes.")
    helper = namespace.spawn([*namespace.python("builder.py"), str(rootfs), *_command(rootfs)])
    last_lines: deque[str] = deque(maxlen=8)
    columns = (TextColumn("{task.description:<12}"), BarColumn(), TimeElapsedColumn())
    with (
        helper.process as process,
        helper.channel,
        log.open("wb") as record,
        Progress(*columns, console=console) as progress,
    ):
        bar = progress.add_task("starting", total=_EXPECTED_LINES)
        for raw in process.stdout or ():
            record.write(raw)
            line = raw.decode(errors="replace").strip()
            last_lines.append(line)
            for prefix, stage in _STAGES.items():
                if line.startswith(prefix):
                    progress.update(bar, advance=1, description=stage)
        if process.wait():
            tail = "\n".join(last_lines)
            raise InfrastructureError(f"The image failed to build. {log} ends with:\n{tail}")
        progress.update(bar, completed=_EXPECTED_LINES, description="built")
    status = (rootfs / "var/lib/dpkg/status").read_text()
    return dict(re.findall(r"^Package: (\S+)$.*?^Version: (\S+)$", status, re.M | re.S))


def _command(rootfs: Path) -> list[str]:
    def hook(script: str) -> str:
        return f'chroot "$1" sh -s < {shlex.quote(str(RECIPE / script))}'

    def entries(name: str) -> list[str]:
        return [line for line in (RECIPE / name).read_text().splitlines() if line[0] != "#"]

    mirror = os.environ.get(MIRROR_VARIABLE)
    return [
        *("env", f"PATH={namespace.SYSTEM_PATH}", "LC_ALL=C.UTF-8", "TMPDIR=/tmp"),
        namespace.program("mmdebstrap"),
        *("--mode=unshare", "--format=directory", "--variant=apt", "--verbose"),
        *([f"--keyring={KEYRING}"] if KEYRING.exists() else []),
        # apt's own user may be unable to enter the cache, and this root is unprivileged already.
        '--aptopt=APT::Sandbox::User "root"',
        '--aptopt=Acquire::Retries "3"',
        *(f"--dpkgopt={option}" for option in entries("dpkg.cfg")),
        f"--include={','.join(entries('packages.txt'))}",
        f"--essential-hook={hook('essential.sh')}",
        f"--customize-hook={hook('customize.sh')}",
        *("trixie", str(rootfs), *([mirror] if mirror else [])),
    ]
