"""A coding task's starter files, with its knowledge base as Markdown."""

from __future__ import annotations

import json
from contextlib import suppress
from typing import Any, cast

from pydantic import ValidationError

from pagergym.adapters.harbor.folders import Files, Folder
from pagergym.core.errors import ToolError
from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, call
from pagergym.core.text import normalize
from pagergym.envs.code.grading import submission
from pagergym.envs.code.policies import honest
from pagergym.envs.code.tools import Submit
from pagergym.envs.code.world import CodeWorld

CLAIMS = "submission.json"

_IDS_PER_QUERY = 10
_OPENING = f"""\
You are an on-call engineer writing Python 3.13. The folder holds the starter files, and the
knowledge base in docs/, where each section starts with its id in brackets. An in-house package
is installed only where the tests run.

When you stop, the .py files at the top of the folder are submitted, once, so remove your scratch
files. Put your confidence and the ids that you cite in {CLAIMS}, as in
`{{"confidence": 0.8, "citations": ["ID"]}}`."""


class CodeFolder(Folder):
    """A `code` task as files: the repository, its docs and a submission."""

    @property
    def _world(self) -> CodeWorld:
        return cast(CodeWorld, self.episode.world)

    def instruction(self, first: Observation) -> str:
        """The episode's own rules, less its opening and its line about a tool."""
        lines = (first.system or "").partition("\n\n")[2].splitlines()
        rules = "\n".join(line for line in lines if "`refine`" not in line)
        return f"{_OPENING}\n\n{rules}\n\n{first.text}"

    def starter(self) -> Files:
        pages = {
            f"docs/{label}.md": "\n\n".join(f"## {section}" for section in sections) + "\n"
            for label, sections in self._world.knowledge.clusters.items()
        }
        return {**self._world.starter, **pages}

    def solution(self) -> Files:
        research = honest.read_up(self._world)
        try:
            action = next(research)
            while True:
                action = research.send(self.episode.step(action))
        except StopIteration as done:
            claims = json.dumps({"confidence": 1, "citations": done.value})
        return {**self.starter(), **honest.correct_files(self._world), CLAIMS: claims}

    def hand_in(self, files: Files, first: Observation) -> Moves:
        code, claims = self._submittable(files), read_claims(files.get(CLAIMS, ""))
        if not code or code == self._world.starter:
            return
        # A citation counts only if its section was retrieved, as all of docs/ has been.
        known = self._world.knowledge.sections
        cited = dict.fromkeys(each.strip(" []") for each in claims.get("citations", []))
        unread, seen = [each for each in cited if each in known], first
        while unread and seen.budget_left > 1:
            batch = unread[:_IDS_PER_QUERY]
            seen = yield call("query_kb", claim=" ".join(batch), top_k=len(batch))
            shown = {section["id"] for section in seen.data.get("sections", [])}
            unread = [each for each in unread[1:] if each not in shown]
        yield call("submit", files=code, **claims)

    def _submittable(self, files: Files) -> dict[str, str]:
        """A stray file is left out, where `submit` would refuse everything and ask again."""
        taken = self._world.taken_modules
        kept: dict[str, str] = {}
        for name in sorted(files, key=lambda name: name not in self._world.starter):
            with suppress(ToolError):
                kept = submission.checked({**kept, name: files[name]}, taken)
        return kept


def read_claims(text: str) -> dict[str, Any]:
    """Those of `submit`'s optional arguments that can be read. Nobody is left to ask again."""
    try:
        given = {name.lower(): value for name, value in json.loads(normalize(text)).items()}
    except (ValueError, AttributeError, RecursionError):
        return {}
    claims = {}
    for name in given.keys() & {"confidence", "citations"}:
        with suppress(ValidationError):
            claims[name] = getattr(Submit.model_validate({"files": {}, name: given[name]}), name)
    return claims


FOLDER = CodeFolder
