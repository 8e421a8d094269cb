"""Proposers for `refine`: automatic fixes, or a model."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from pagergym.core.errors import InfrastructureError
from pagergym.envs.code.brief import listing
from pagergym.envs.code.grading.findings import Finding, Review
from pagergym.envs.code.knowledge import corpus
from pagergym.envs.code.solutions.writer import Files
from pagergym.envs.code.task import CodeTask

API_KEY_VARIABLE = "PAGERGYM_REFINE_API_KEY"
REPLY_SECONDS = 120.0

_UNDEFINED = re.compile(r"F821: Undefined name `(\w+)`")
_PREAMBLE = re.compile(r'(?:\s*("""|\'\'\')(?s:.*?)\1.*\n)?(?:\s*from __future__ .*\n)*')
_FILE_BLOCK = re.compile(r"(\w{1,60}\.py)[^\w\n]{0,9}\n+```[a-z]*\n(.*?)^```", re.DOTALL | re.M)


@dataclass(frozen=True)
class Draft:
    """What a proposer may know, which is only what the agent can see."""

    brief: str
    files: Files
    review: Review


Proposer = Callable[[Draft], Mapping[str, str]]
"""Returns the files to add or replace. `InfrastructureError` leaves the episode unscored."""


@dataclass(frozen=True)
class AutomaticFixes:
    """Swaps in the nearest names that exist, adds missing imports, then applies ruff's fixes."""

    task: CodeTask
    lint_fixed: Callable[[Files], Files]

    def __call__(self, draft: Draft) -> Files:
        files = dict(draft.files)
        survey = draft.review.survey
        for finding in survey.unreal:
            files[finding.file] = _renamed(files[finding.file], finding)
        import_lines = self._import_lines()
        undefined = {
            (finding.file, found[1])
            for finding in survey.lint
            if (found := _UNDEFINED.match(finding.message)) and found[1] in import_lines
        }
        for file, name in sorted(undefined, reverse=True):
            preamble = _PREAMBLE.match(files[file])
            at = preamble.end() if preamble else 0
            files[file] = f"{files[file][:at]}{import_lines[name]}\n{files[file][at:]}"
        return self.lint_fixed(files)

    def _import_lines(self) -> dict[str, str]:
        """The line that defines each name that could be imported."""
        lines = {"Any": "from typing import Any"}
        for section in corpus.default_sections():
            module, _, name = section.id.removeprefix("stdlib/").rpartition(".")
            if module == section.cluster:
                lines.setdefault(name, f"from {module} import {name}")
        modules = [*corpus.standard_modules(), *self.task.modules, *self.task.packages, "pytest"]
        return lines | {module: f"import {module}" for module in modules}


def _renamed(source: str, finding: Finding) -> str:
    if not (finding.name and finding.nearest):
        return source
    return re.sub(rf"\b{re.escape(finding.name)}\b", finding.nearest, source)


@dataclass(frozen=True)
class ModelProposer:
    """Asks a model behind an OpenAI-compatible API."""

    model: str
    base_url: str

    def __call__(self, draft: Draft) -> Files:
        import openai

        prompt = (
            f"{draft.brief}\n\n## The files now\n\n{listing(draft.files)}\n\n"
            f"## Findings\n\n{draft.review.text()}\n\nFix them. Give each file that you change in "
            "full: its name on a line of its own, then its code in a fenced block."
        )
        key = os.environ.get(API_KEY_VARIABLE) or "none"
        try:
            with openai.OpenAI(
                base_url=self.base_url, api_key=key, timeout=REPLY_SECONDS
            ) as client:
                reply = client.chat.completions.create(
                    model=self.model, messages=[{"role": "user", "content": prompt}], temperature=0
                )
        except openai.OpenAIError as error:
            # The agent's files can cause these, so they must not be a way out of a score.
            too_slow = type(error.__cause__).__name__ == "ReadTimeout"
            if too_slow or getattr(error, "status_code", None) in (400, 413, 422):
                return {}
            raise InfrastructureError(f"The model behind refine failed: {error}") from error
        if not getattr(reply, "choices", None):
            raise InfrastructureError(f"{self.base_url} did not answer with a chat completion.")
        return dict(_FILE_BLOCK.findall(reply.choices[0].message.content or ""))
