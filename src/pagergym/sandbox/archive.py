"""Files on their way into a sandbox."""

from __future__ import annotations

import io
import tarfile
import time
from collections.abc import Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class File:
    """A file, a folder (`content` is None) or a symbolic link."""

    content: str | bytes | None = None
    mode: int | None = None
    uid: int = 0
    gid: int = 0
    mtime: float | None = None
    link_to: str | None = None

    @property
    def body(self) -> bytes | None:
        """The content as bytes."""
        return self.content.encode() if isinstance(self.content, str) else self.content

    @property
    def permissions(self) -> int:
        """The mode, or the usual one for a file or a folder."""
        default = 0o755 if self.content is None else 0o644
        return default if self.mode is None else self.mode


def pack(files: Mapping[str, str | bytes | File]) -> bytes:
    """A tar archive of `files`, whose paths are taken from the folder where it is unpacked."""
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w", format=tarfile.GNU_FORMAT) as archive:
        for path, given in files.items():
            file = given if isinstance(given, File) else File(given)
            body = file.body
            entry = tarfile.TarInfo(path.lstrip("/"))
            entry.uid, entry.gid, entry.size = file.uid, file.gid, len(body or b"")
            entry.mtime = int(time.time() if file.mtime is None else file.mtime)
            entry.mode = file.permissions
            if file.link_to:
                entry.type, entry.linkname = tarfile.SYMTYPE, file.link_to
            elif body is None:
                entry.type = tarfile.DIRTYPE
            archive.addfile(entry, io.BytesIO(body) if body else None)
    return packed.getvalue()
