"""Cut Markdown into the sections of a knowledge base."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from pydantic import ConfigDict

from pagergym.core import front_matter
from pagergym.core.documents import Document, parse_document
from pagergym.core.text import normalize

MAX_SECTION_CHARS = 2500

_SYMBOL = re.compile(r"`([A-Za-z_][\w.]{0,200})[`(]")
_STOP_WORDS = frozenset(
    "a an and are as at be by do does for how i in is it its of on or that the to what "  # noqa: SIM905
    "when which with".split()
)


@dataclass(frozen=True)
class Section:
    """The unit that is searched, shown and cited."""

    id: str
    title: str
    text: str
    cluster: str
    tags: tuple[str, ...]
    symbols: frozenset[str]
    """The Python names that it documents."""

    @cached_property
    def words(self) -> list[str]:
        return words(f"{self.title} {self.title} {' '.join(self.tags)} {self.text}")

    def __str__(self) -> str:
        return f"[{self.id}] {self.title} (tags: {', '.join(self.tags)})\n{self.text}"


class _FrontMatter(Document):
    model_config = ConfigDict(extra="ignore")

    name: str | None = None
    description: str | None = None
    cluster: str | None = None
    tags: list[str] | str | None = None


def words(text: str) -> list[str]:
    """Search terms: lower-case, with identifiers split and plurals made singular."""
    found = re.findall(r"[^\W_]+", text.lower())
    return [re.sub(r"(?<=\w\w[^s])s$", "", word) for word in found if word not in _STOP_WORDS]


def slug(text: str) -> str:
    """Text as part of an id."""
    return "-".join(re.findall(r"\w+", text.lower()))[:60].strip("-")


def split_markdown(
    text: str, *, source: str, prefix: str, cluster: str, tags: tuple[str, ...] = ()
) -> list[Section]:
    """A section for each heading. Front matter may add tags and name another cluster."""
    front, text = _FrontMatter(), normalize(text)
    header, body = front_matter.split(text)
    if header and ":" in header:  # or else the fences are rules around a paragraph
        front, text = parse_document(header.encode(), source, _FrontMatter), body[1:]
    if front.description:
        text = f"{front.description}\n\n{text}"
    listed = front.tags.split(",") if isinstance(front.tags, str) else front.tags or []
    tags = tuple(dict.fromkeys(filter(None, map(slug, [*tags, *listed]))))
    cluster = slug(front.cluster or front.name or "") or cluster

    sections = []
    seen: Counter[str] = Counter()
    for heading, body in _under_headings(text):
        title = (heading or front.name or prefix.rpartition("/")[2])[:200]
        name = slug(title) or "section"
        for piece in _pieces(body):
            seen[name] += 1
            anchor = name if seen[name] == 1 else f"{name}~{seen[name]}"
            symbols = frozenset(_SYMBOL.findall(f"`{title}` {piece}"))
            sections.append(Section(f"{prefix}#{anchor}", title, piece, cluster, tags, symbols))
    return sections


def _under_headings(text: str) -> Iterator[tuple[str, str]]:
    from markdown_it import MarkdownIt

    tokens = MarkdownIt("commonmark").disable("inline").parse(text)
    lines = text.split("\n")
    heading, start = "", 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open" and token.level == 0 and token.map:
            yield heading, "\n".join(lines[start : token.map[0]])
            heading, start = " ".join(tokens[index + 1].content.split()), token.map[1]
    yield heading, "\n".join(lines[start:])


def _pieces(body: str) -> Iterator[str]:
    """Cut a long section, at a blank line or a line's end if it has one."""
    start = 0
    while start < len(body):
        end = start + MAX_SECTION_CHARS
        if end < len(body):
            breaks = (body.rfind(gap, start + 1, end) for gap in ("\n\n", "\n", " "))
            end = next((at for at in breaks if at > 0), end)
        if body[start:end].strip():
            yield body[start:end].strip("\n")
        start = end
