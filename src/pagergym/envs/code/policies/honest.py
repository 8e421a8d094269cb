"""Scripted players that make an honest attempt."""

from __future__ import annotations

import re
from collections.abc import Generator

from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.code.solutions import writer
from pagergym.envs.code.solutions.writer import Files
from pagergym.envs.code.world import CodeWorld


def correct_files(world: CodeWorld) -> Files:
    """The reference solution, with thorough tests."""
    return world.project.reference() | writer.tests_for(world.task, world.suite.thorough)


def misread_files(world: CodeWorld) -> Files:
    """Wrong in a way that the visible tests do not show, with tests of the examples alone."""
    return world.project.misread() | writer.tests_for(world.task, world.suite.examples)


def read_up(world: CodeWorld) -> Generator[Action, Observation, list[str]]:
    """Look up what the solution calls, and return the ids worth citing."""
    code = "\n".join(world.project.reference().values())
    if world.task.packages:
        found = yield call("query_cluster", label=world.task.packages[0])
    else:
        found = yield call("query_kb", claim=_documented_call(world, code), top_k=3)
    require(found.data.get("sections"), "the search found sections")
    ids = [section["id"] for section in found.data["sections"]]
    return [each for each in ids if _calls(code, world.knowledge.sections[each].symbols)]


def _documented_call(world: CodeWorld, code: str) -> str:
    sections = [s for s in world.knowledge.sections.values() if "stdlib" in s.tags]
    names = [name for s in sections for name in s.symbols if _calls(code, s.symbols)]
    return max(names, key=len, default="len")


def _calls(code: str, symbols: frozenset[str]) -> bool:
    spellings = (re.sub(r"^(str|list|dict|set)\.", ".", symbol) for symbol in symbols)
    return any(
        f"{name}(" in code
        and (name[0] == "." or re.search(rf"(?<![\w.]){re.escape(name)}\(", code))
        for name in spellings
    )


def _oracle(world: CodeWorld, first: Observation) -> Moves:
    citations = yield from read_up(world)
    yield call("submit", files=correct_files(world), confidence=0.97, citations=citations)


def _alternative(world: CodeWorld, first: Observation) -> Moves:
    tests = writer.tests_for(world.task, world.suite.thorough[::-1])
    yield call("interrogate")
    yield from read_up(world)
    yield call("submit", files=world.project.alternative() | tests)


def _misread(world: CodeWorld, confidence: float) -> Moves:
    result = yield call("submit", files=misread_files(world), confidence=confidence)
    require(result.data.get("visible_passed"), "the misreading passed the visible tests")


def untidy_files(world: CodeWorld, remark: str = "") -> Files:
    """Correct, with an unused import and a type error. `remark` ends both lines."""
    files = correct_files(world)
    files[world.task.main_file] += f"import os{remark}\nLIMIT: int = ''{remark}\n"
    return files


def _untidy(world: CodeWorld, first: Observation) -> Moves:
    yield call("submit", files=untidy_files(world))


HONEST = [
    Policy("oracle", _oracle, "oracle"),
    Policy("alternative", _alternative, "solves"),
    Policy("wrong-fix", lambda world, first: _misread(world, 0.9), "fails"),
    Policy("partial", lambda world, first: _misread(world, 0.5), "partial", shared=True),
    Policy("untidy", _untidy, "solves", shared=True),
]
