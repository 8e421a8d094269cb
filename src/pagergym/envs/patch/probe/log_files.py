"""Read logs in bounded memory, however much was written to them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from pagergym.sandbox.host import Host

_CHUNK = 2**18
_MOST_BYTES = 2**23
_LONGEST_LINE = 4096


def size_of(host: Host, path: str) -> int:
    """Zero if there is no such file."""
    entry = host.disk.stat(path)
    return entry.size if entry else 0


def follow(host: Host, path: str) -> Callable[[], Iterator[str]]:
    """A function that gives the lines which have been added since this call."""
    return partial(lines_from, host, path, size_of(host, path))


def lines_from(host: Host, path: str, offset: int = 0) -> Iterator[str]:
    """The lines that start within 8 MB of `offset`. A very long one loses its middle."""
    unfinished = b""
    for start in range(offset, offset + _MOST_BYTES, _CHUNK):
        chunk = host.disk.read(path, _CHUNK, start) or b""
        *lines, unfinished = (unfinished[:_LONGEST_LINE] + chunk).split(b"\n")
        yield from (line.decode(errors="replace") for line in lines if line)
        if len(chunk) < _CHUNK:
            break
    if unfinished:
        yield unfinished.decode(errors="replace")
