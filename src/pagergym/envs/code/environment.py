"""The environment: its families, its options, and how a task is opened."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import Field, model_validator

from pagergym.core.environment import Environment, Options, Setup, Task
from pagergym.core.policy import Policy
from pagergym.core.world import World
from pagergym.envs.code.family import CodeFamily
from pagergym.envs.discovery import FamilyFolder


class CodeOptions(Options):
    """What a caller may choose: a corpus, and what proposes changes for `refine`."""

    corpus: Path | None = None
    """A folder of Markdown or SKILL.md files, added to the knowledge base."""
    proposer: Callable[[Any], Mapping[str, str]] | None = None
    """What `refine` asks for changes: a `refine.Proposer`."""
    refine_model: str | None = Field(default=None, min_length=1)
    refine_base_url: str | None = Field(default=None, pattern=r"^https?://\S+$")

    @model_validator(mode="after")
    def _one_proposer(self) -> Self:
        if (self.refine_model is None) != (self.refine_base_url is None):
            raise ValueError("give refine_model and refine_base_url together")
        if self.proposer and self.refine_model:
            raise ValueError("give either proposer or refine_model, not both")
        return self


class CodeEnvironment(Environment[CodeFamily]):
    """Coding tasks, graded in jails."""

    name = "code"
    summary = "Write ops code against documented APIs, and say how sure you are."
    version = 2
    tiers = CodeFamily.tiers
    parts = ("solved", "quality", "citations", "hidden_tests", "calibration")
    part_notes: ClassVar = {
        "solved": "All tests pass, and the agent's tests catch every planted bug.",
        "quality": "Lint, types, and using only APIs that exist. Paid if solved.",
        "citations": "Good citations less bad ones. Paid if solved.",
        "hidden_tests": "If unsolved, the share of hidden tests passed and bugs caught.",
        "calibration": "How well the stated confidence matched the outcome.",
        "rework": "Charged when the first submission that looked right was not.",
        "wasted_rounds": "Charged for each round of refine that improved nothing.",
    }
    needs = "jail"
    options = CodeOptions

    def families(self) -> Mapping[str, CodeFamily]:
        return FamilyFolder("pagergym.envs.code.families")

    def open(self, task: Task[CodeFamily], setup: Setup) -> World:
        from pagergym.envs.code.knowledge.corpus import folder_sections
        from pagergym.envs.code.migration.project import MigrationProject
        from pagergym.envs.code.migration.task import MigrationTask
        from pagergym.envs.code.project import Project
        from pagergym.envs.code.refine import ModelProposer
        from pagergym.envs.code.task import CodeTask
        from pagergym.envs.code.world import CodeWorld

        options = setup.options
        proposer = options.proposer
        if options.refine_model:
            proposer = ModelProposer(options.refine_model, options.refine_base_url)
        extra = folder_sections(options.corpus.expanduser()) if options.corpus else []
        if task.id.tier == "expert":
            return CodeWorld(MigrationProject(MigrationTask(task.family, task.id)), extra, proposer)
        return CodeWorld(Project(CodeTask(task.family, task.id)), extra, proposer)

    def policies(self, task: Task[CodeFamily]) -> Sequence[Policy]:
        from pagergym.envs.code.policies.cheats import cheats
        from pagergym.envs.code.policies.expert import EXPERT
        from pagergym.envs.code.policies.honest import HONEST

        return [*HONEST, *cheats(task.id.tier), *(EXPERT if task.id.tier == "expert" else ())]
