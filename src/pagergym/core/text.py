"""Turn bytes into text, and make untrusted text safe to store, send and show."""

from __future__ import annotations

import json
import re
from typing import Any

MAX_OUTPUT_CHARS = 16_000

_SURROGATES = re.compile("[\ud800-\udfff]")
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def decode(content: bytes, errors: str = "strict") -> str:
    """A user's file as text: UTF-8, 16 or 32, with or without a BOM. Or `UnicodeError`."""
    return content.decode(json.detect_encoding(content), errors)


def encoding_of(stream: Any) -> str:
    """The encoding that `decode` would use, for a buffered stream that is read bit by bit."""
    return json.detect_encoding(stream.peek(4)[:4])


def normalize(text: str) -> str:
    """Text with plain line ends, and without the BOM that may have been pasted along with it."""
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def valid_unicode(text: str) -> str:
    """Replace lone surrogates, which no JSON encoder or database will take."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def clip(text: str, limit: int = MAX_OUTPUT_CHARS) -> str:
    """Cap `text`, keeping its head and tail."""
    if len(text) <= limit:
        return text
    kept = limit // 2
    return f"{text[:kept]}\n[... {len(text) - 2 * kept} characters cut ...]\n{text[-kept:]}"


def printable(text: str) -> str:
    """Spell out control characters, so that a terminal shows them and does not obey them."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], valid_unicode(text))
