"""Look inside the database dumps on a host."""

from __future__ import annotations

import zlib

from pagergym.systems.shop.site import Site

_NEWEST = 40
_MAX_UNPACKED = 32 * 2**20


def backup_holds(site: Site, text: str) -> bool:
    """Whether one of the newest dumps, plain or gzipped, holds `text`."""
    disk = site.host.disk
    dumps = {
        path: entry for path, entry in disk.walk(site.plan.backup_dir).items() if entry.is_file
    }
    newest = sorted(dumps, key=lambda path: dumps[path].mtime, reverse=True)[:_NEWEST]
    return any(text.encode() in unpack(disk.read(path) or b"") for path in newest)


def unpack(content: bytes) -> bytes:
    try:
        return zlib.decompressobj(wbits=31).decompress(content, _MAX_UNPACKED)
    except zlib.error:
        return content
