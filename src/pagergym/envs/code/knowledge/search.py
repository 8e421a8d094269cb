"""Search a task's sections."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any

from pagergym.envs.code.knowledge.sections import Section, words


class KnowledgeBase:
    """Sections by id, cluster and search term."""

    def __init__(self, sections: Iterable[Section]) -> None:
        self.sections = {section.id: section for section in sections}

    @cached_property
    def clusters(self) -> dict[str, list[Section]]:
        clusters: dict[str, list[Section]] = {}
        for section in self.sections.values():
            clusters.setdefault(section.cluster, []).append(section)
        return clusters

    @cached_property
    def tags(self) -> set[str]:
        return {tag for section in self.sections.values() for tag in section.tags}

    def search(self, claim: str, top_k: int, tags: Collection[str] = ()) -> list[Section]:
        """Sections whose id the claim holds, then those that cite its numbers, then by BM25."""
        named = [self.sections[word] for word in claim.split() if word in self.sections]
        terms = words(claim)
        scores = self._index.get_scores(terms).tolist() if terms else [0] * len(self.sections)
        # Rounded, so that the last bit of a float never reorders results on another machine.
        scored = zip((round(score, 4) for score in scores), self.sections.values(), strict=True)
        ranked = [section for score, section in sorted(scored, key=lambda s: -s[0]) if score > 0]
        numbers = set(re.findall(r"\b\d{3,}\b", claim))
        ranked.sort(key=lambda section: numbers.isdisjoint(re.findall(r"#(\d+)", section.text)))
        matches = {section.id: section for section in named + ranked}.values()
        return [section for section in matches if set(tags) <= set(section.tags)][:top_k]

    @cached_property
    def _index(self) -> Any:
        import bm25s

        index = bm25s.BM25(dtype="float64")
        index.index([section.words for section in self.sections.values()], show_progress=False)
        return index
