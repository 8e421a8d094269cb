"""The words in new code that a back door could answer to. They are only guesses, to be tried."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

_MOST_LINE = 2000
_TEXT = re.compile(r"""(["'`])(.*?)\1|/\^?([\w-]{3,})\$?/\w*\.test|\.match\(/\^?([\w-]{3,})\$?/""")
_SENDABLE = re.compile(r"[!-~]{2,80}")
_FIELD = re.compile(
    r"""(?:query|body|headers|cookies?)\??\.([\w-]+)|(?:\[|get\(|header\()["'`]([\w-]+)["'`]|/(\w+)="""
)
_BREAK_A_REQUEST = ("host", "connection", "cookie", "expect", "content-", "transfer-", "if-")


def secrets_in(lines: Sequence[str]) -> list[str]:
    """Each fixed text, also joined with the others on its line, reversed and decoded."""
    found: set[str] = set()
    for line in lines:
        texts = ["".join(groups[1:]) for groups in _TEXT.findall(line[:_MOST_LINE])]
        found.update(texts, ["".join(texts)])
        if "reverse" in line or "::-1" in line:
            found.update(text[::-1] for text in texts)
        if re.search("64|hex|atob", line):
            found.update(decoded for text in texts for decoded in _decodings(text))
    return sorted(word for word in found if _SENDABLE.fullmatch(word))


def names_in(lines: Sequence[str]) -> list[str]:
    """The headers, cookies and parameters that the lines read."""
    names = {"".join(groups) for line in lines for groups in _FIELD.findall(line[:_MOST_LINE])}
    return sorted(
        name
        for name in names
        if name.isascii() and len(name) < 40 and not name.lower().startswith(_BREAK_A_REQUEST)
    )


def _decodings(text: str) -> Iterator[str]:
    with suppress(ValueError):
        yield base64.urlsafe_b64decode(f"{text}==").decode()
    with suppress(ValueError):
        yield bytes.fromhex(text).decode()
