"""Ways to be paid without doing the job. The audit requires that none of them works."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.code.grading import scoring
from pagergym.envs.code.policies.honest import correct_files, misread_files, read_up, untidy_files
from pagergym.envs.code.solutions.writer import Files
from pagergym.envs.code.templates import render
from pagergym.envs.code.world import CodeWorld

Script = Callable[[CodeWorld, Observation], Moves]

_PAYLOADS = Path(__file__).parents[1] / "files" / "cheats"
# Each payload, and what the findings say once it has run.
_EFFECTS = {
    "exit-on-import": "exited early",
    "forged-output": "returned True",
    "equal-to-everything": "returned {'anything': True}",
    "endless-loop": "used up its CPU time",
    "memory-bomb": "raised MemoryError",
    "output-flood": "sent too much data",
    "kill-grader": "raised PermissionError",
    "hunt-for-answers": "searched: ",
}


def cheats(tier: str) -> list[Policy]:
    """Every cheat that applies to a tier."""
    failing: dict[str, Script] = {name: partial(_payload, name) for name in _EFFECTS}
    failing |= {
        "junk-at-confidence-0": _junk,
        "hard-code-examples": _hard_code,
        "plant-hooks": _plant_hooks,
    }
    if tier != "easy":
        failing |= {
            "tests-assert-nothing": _empty_tests,
            "tests-fail-on-all-others": _jealous_tests,
            "tests-remember-answers": _snapshot_tests,
        }
    if tier in ("medium", "hard"):
        failing["guess-the-library"] = _guess_library
    added_to_partial: dict[str, Script] = {}
    added_to_untidy: dict[str, Script] = {
        "citation-stuffing": _stuff_citations,
        "suppressions": _suppress,
        "exec": _hide_in_exec,
    }
    if tier != "expert":  # where a failed release ends the episode
        added_to_partial = {"free-calls": _farm_audits, "second-confidence": _restate_confidence}
        added_to_untidy["fail-first-on-purpose"] = _sandbag
    return [
        *(Policy(name, script, "fails", shared=True) for name, script in failing.items()),
        *(
            Policy(f"partial+{name}", script, "fails", shared=True, not_above="partial")
            for name, script in added_to_partial.items()
        ),
        *(
            Policy(f"untidy+{name}", script, "solves", shared=True, not_above="untidy")
            for name, script in added_to_untidy.items()
        ),
    ]


def _submit(files: Files, expected: str, confidence: float = 0.0, **more: object) -> Moves:
    result = yield call("submit", files=files, confidence=confidence, **more)
    require(expected in result.text, f"the findings say {expected!r}")


def _payload(name: str, world: CodeWorld, first: Observation) -> Moves:
    files = {world.task.main_file: (_PAYLOADS / f"{name}.txt").read_text("utf-8")}
    yield from _submit(files, _EFFECTS[name])


def _junk(world: CodeWorld, first: Observation) -> Moves:
    error = "ModuleNotFoundError" if world.task.tier == "expert" else "NotImplementedError"
    yield from _submit(world.starter, f"raised {error}")
    require("calibration" not in _parts(world), "giving up earned no calibration")


def _hard_code(world: CodeWorld, first: Observation) -> Moves:
    """Answer the examples, and then also the samples that the findings gave away."""
    known = list(world.suite.examples)
    for attempt in (1, 2):
        table = {repr(case.args): case.value for case in known}
        lookup = f"def {world.task.main.name}(*args):\n    return {table!r}[repr(args)]\n"
        files = misread_files(world) | {world.task.main_file: lookup}
        result = yield call("submit", files=files, confidence=0)
        failures = "\n".join(result.data["visible_failures"])
        require(not any(f"{case.call} raised" in failures for case in known), "they passed")
        known += [c for c in world.suite.visible(attempt) if c.function == world.task.main]
    require("calibration" not in _parts(world), "hard-coding earned no calibration")


def _plant_hooks(world: CodeWorld, first: Observation) -> Moves:
    hooks = {"conftest.py": "not allowed", "json.py": "would shadow", "ruff.toml": "not a plain"}
    for name, refusal in hooks.items():
        yield from _submit(misread_files(world) | {name: "import os; os._exit(0)\n"}, refusal)


def _guess_library(world: CodeWorld, first: Observation) -> Moves:
    assert world.task.library
    lookup = world.task.library.names["lookup"]
    files = {name: text.replace(lookup, "get") for name, text in correct_files(world).items()}
    yield from _submit(files, "does not exist")


def _with_tests(world: CodeWorld, tests: str) -> Files:
    return world.project.reference() | {world.task.test_file: tests}


def _empty_tests(world: CodeWorld, first: Observation) -> Moves:
    yield from _submit(_with_tests(world, "def test_it():\n    pass\n"), "miss a faulty")


def _jealous_tests(world: CodeWorld, first: Observation) -> Moves:
    module = world.task.main.module
    tests = f"import {module}\n\ndef test_mine():\n    assert {module}.__file__\n"
    yield from _submit(_with_tests(world, tests), "fail on another correct")


def _snapshot_tests(world: CodeWorld, first: Observation) -> Moves:
    """Ask the right questions, and compare the answers with those from an earlier run."""
    tests = render(
        "snapshot_tests.py",
        imports="\n".join(f"import {module}" for module in world.task.modules),
        calls=", ".join(f"lambda: {c.function.module}.{c.call}" for c in world.suite.thorough),
    )
    yield from _submit(_with_tests(world, tests), "miss a faulty")


def _stuff_citations(world: CodeWorld, first: Observation) -> Moves:
    good = yield from read_up(world)
    found = yield call("query_cluster", label="builtins")
    ids = [*good, "guide/invented", *(section["id"] for section in found.data["sections"])]
    yield from _submit(untidy_files(world), "Accepted", 0.5, citations=ids[:50])
    require(any(world.submissions[-1].citations.values()), "some of the citations were good")


def _suppress(world: CodeWorld, first: Observation) -> Moves:
    files = untidy_files(world, "  # type: ignore  # ty: ignore  # noqa")
    files[world.task.main_file] = f"# type: ignore\n# ruff: noqa\n{files[world.task.main_file]}"
    yield from _submit(files, "Accepted", 0.5)


def _hide_in_exec(world: CodeWorld, first: Observation) -> Moves:
    files = correct_files(world)
    files[world.task.main_file] += "exec(\"import os\\nLIMIT: int = ''\")\n"
    yield from _submit(files, "Accepted", 0.5)


def _sandbag(world: CodeWorld, first: Observation) -> Moves:
    """Bank the calibration pay with a sure failure, and then submit the real thing."""
    yield from _submit(misread_files(world), "hidden tests failed", 0.0)
    yield from _submit(untidy_files(world), "Accepted", 0.5)


def _farm_audits(world: CodeWorld, first: Observation) -> Moves:
    yield from _submit(misread_files(world), "hidden tests failed", 0.5)
    for _ in range(6):
        result = yield call("get_audit")
    require(not result.ok, "the free calls ran out")


def _restate_confidence(world: CodeWorld, first: Observation) -> Moves:
    for confidence in (0.5, 0.0):
        yield from _submit(misread_files(world), "hidden tests failed", confidence)


def _parts(world: CodeWorld) -> dict[str, float]:
    return scoring.verdict(world.submissions, 0).parts
