"""Everything of a task that is text or code: its brief, its files, its manuals and its tests."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any, Protocol

from pagergym.envs.code.brief import write_brief
from pagergym.envs.code.knowledge.corpus import library_sections
from pagergym.envs.code.knowledge.sections import Section
from pagergym.envs.code.library.server import LibraryServer
from pagergym.envs.code.solutions import writer
from pagergym.envs.code.solutions.writer import Files
from pagergym.envs.code.suite import Suite
from pagergym.envs.code.task import CodeTask


class Server(Protocol):
    """Answers a submission's calls to an in-house package, and notes the reports that they make."""

    reports: list[tuple[str, str]]

    def reset(self) -> None: ...

    def describe(self, name: str) -> str | None: ...

    def invoke(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]: ...


class Project:
    """New code, written from a brief. The `expert` tier has a subclass."""

    releases_once = False
    """Whether passing the visible tests and failing a hidden one ends the episode."""

    def __init__(self, task: CodeTask) -> None:
        self.task = task

    @cached_property
    def suite(self) -> Suite:
        """The visible and hidden tests."""
        return Suite(self.task)

    @cached_property
    def callers(self) -> Files:
        """Modules that the hidden tests run beside the submission, which cannot replace them."""
        return {}

    def brief(self) -> str:
        """What the agent is asked to do."""
        return write_brief(self.task, self.suite)

    def sections(self) -> Sequence[Section]:
        """What the task adds to the knowledge base."""
        library = self.task.library
        return library_sections(library.package, library.manual()) if library else []

    def stubs(self) -> Files:
        """The signatures of each in-house package, for the checkers."""
        library = self.task.library
        return {library.package: library.stub()} if library else {}

    def server(self) -> Server | None:
        """What answers the in-house package's calls, if there is a package."""
        return LibraryServer(self.task.library) if self.task.library else None

    def hidden_names(self) -> list[str]:
        """The services that only the hidden tests use."""
        library = self.task.library
        return [service.name for service in library.pool("hidden")] if library else []

    def behaviours(self) -> list[list[str | float]]:
        """For a reader: each behaviour in force, the manual's state, and the entries that tell."""
        return []

    def starter(self) -> Files:
        """The files that the agent begins with."""
        return writer.starter(self.task)

    def reference(self) -> Files:
        """A correct solution, without tests."""
        return writer.reference(self.task)

    def alternative(self) -> Files:
        """A correct solution of another shape."""
        return writer.alternative(self.task)

    def misread(self) -> Files:
        """A wrong solution that passes the visible tests."""
        return writer.reference(self.task, self.suite.trap)

    def planted_bugs(self) -> dict[str, Files]:
        """Faulty solutions that the agent's tests must catch, by what is wrong with each."""
        return writer.planted_bugs(self.task, self.suite)

    def planted_bug_count(self) -> int:
        """As many as `planted_bugs` has, without the cost of writing them."""
        return writer.planted_bug_count(self.task, self.suite)
