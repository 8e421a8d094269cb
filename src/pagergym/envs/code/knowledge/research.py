"""The tools that read the knowledge base, and the record of what they have shown."""

from __future__ import annotations

from collections.abc import Collection, Sequence

from pagergym.core.errors import ToolError, unknown
from pagergym.core.tools import Result
from pagergym.envs.code.knowledge.search import KnowledgeBase
from pagergym.envs.code.knowledge.sections import Section
from pagergym.envs.code.task import CodeTask
from pagergym.envs.code.tools import Interrogate, QueryCluster, QueryKb

_MAX_SHOWN_CHARS = 10_000


class Research:
    """Runs the reading tools for one episode."""

    def __init__(self, task: CodeTask, knowledge: KnowledgeBase) -> None:
        self.retrieved: dict[str, Section] = {}
        self._task = task
        self._knowledge = knowledge

    def query_kb(self, args: QueryKb) -> Result:
        tags = [tag.strip().lower() for tag in args.required_tags]
        for tag in tags:
            if tag not in self._knowledge.tags:
                raise ToolError(unknown("tag", tag, self._knowledge.tags))
        return self._show(self._knowledge.search(args.claim, args.top_k, tags))

    def query_cluster(self, args: QueryCluster) -> Result:
        clusters = self._knowledge.clusters
        label = (args.label or "").strip().lower()
        if not label:
            sizes = {name: len(sections) for name, sections in sorted(clusters.items())}
            lines = [f"{name} ({size} sections)" for name, size in sizes.items()]
            return Result("\n".join(lines), data={"clusters": sizes})
        if label not in clusters:
            raise ToolError(unknown("cluster", label, clusters))
        return self._show(clusters[label])

    def interrogate(self, args: Interrogate) -> Result:
        task = self._task
        asked = [(rule.question, "guide") for rule in task.family.rules.values()]
        if task.library:
            package = task.library.package
            asked.append(("Is bad input refused even where the loop stops early?", "guide"))
            asked.append(("What happens for a service that has no record, in production?", package))
            asked.append(("Which sample records can your tests use?", package))
            if task.tier == "hard":
                asked.append(("Do a team's services fit on one page? Which are retired?", package))
        questions = [
            {"question": question, "sections": self._ids(question, tag)} for question, tag in asked
        ]
        lines = [f"- {each['question']} See {', '.join(each['sections'])}" for each in questions]
        lines.append("Pass ids to query_kb to read them.")
        return Result("\n".join(lines), data={"questions": questions})

    def supports(self, section_id: str, used: Collection[str]) -> bool:
        """Whether a section has been shown, and documents one of the `used` names."""
        section = self.retrieved.get(section_id)
        return section is not None and not section.symbols.isdisjoint(used)

    def _ids(self, question: str, tag: str) -> list[str]:
        # The summary settles which guide a bare question is about.
        context = self._task.family.summary if tag == "guide" else ""
        return [found.id for found in self._knowledge.search(f"{question} {context}", 1, [tag])]

    def _show(self, sections: Sequence[Section]) -> Result:
        shown: list[Section] = []
        room = _MAX_SHOWN_CHARS
        for section in sections:
            room -= len(str(section))
            if room < 0 and shown:
                break
            shown.append(section)
        self.retrieved |= {section.id: section for section in shown}
        text = "\n\n".join(map(str, shown)) or "No section matches."
        if rest := [section.id for section in sections[len(shown) :]]:
            text += (
                f"\n\n{len(rest)} more did not fit. Pass ids to query_kb: {' '.join(rest)[:4000]}"
            )
        rows = [{"id": s.id, "title": s.title, "tags": s.tags, "text": s.text} for s in shown]
        return Result(text, data={"sections": rows})
