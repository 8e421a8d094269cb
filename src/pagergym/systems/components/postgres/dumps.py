"""Read a dump in any of pg_dump's formats, and split it into statements."""

from __future__ import annotations

import re
import shlex
import zlib
from collections.abc import Iterator
from contextlib import suppress

from pagergym.sandbox.host import Host
from pagergym.systems.components import render

MOST_BYTES = 16 * 2**20

_PIECE = re.compile(
    r"""(?P<skipped> --[^\n]* | \\[^\n]* )
      | (?P<end> ; )
      | '[^']*' | "[^"]*" | (?P<tag>\$\w*\$) .*? (?: (?P=tag) | \Z )
      | [^-\\;'"$]+ | .""",
    re.S | re.X,
)
_COPY = re.compile(r"COPY\s.*\sFROM\s+stdin", re.I | re.S)


def read(host: Host, path: str) -> str:
    """A dump as SQL. Plain SQL, gzipped or not, is read from outside the host."""
    content = host.disk.read(path, MOST_BYTES)
    if content is not None:
        with suppress(zlib.error):
            content = zlib.decompressobj(wbits=31).decompress(content, MOST_BYTES)
        if b"\0" not in content[:1024]:
            return content.decode(errors="replace")
    script = shlex.quote(render("read-dump", most=MOST_BYTES))
    command = f"/usr/bin/bash -c {script} read-dump {shlex.quote(path)}"
    return host.run(command, seconds=5, keep=MOST_BYTES).output if host.running else ""


def statements(sql: str) -> Iterator[tuple[str, str | None]]:
    """Each statement, with its data if it is a COPY. psql's own commands are left out."""
    position, pieces = 0, []
    while piece := _PIECE.match(sql, position):
        position = piece.end()
        if piece["end"] is None:
            pieces.append(" " if piece["skipped"] else piece[0])
            continue
        statement, pieces = "".join(pieces).strip(), []
        if not _COPY.fullmatch(statement):
            yield statement, None
            continue
        start = sql.find("\n", position)
        end = sql.find("\n\\.\n", start)
        if start < 0 or end < 0:  # it was cut short
            return
        yield statement, sql[start + 1 : end + 1]
        position = end + 4
