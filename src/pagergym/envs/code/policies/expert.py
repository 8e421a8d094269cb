"""Players of the `expert` tier alone: one that finds the evidence, and two that do not look."""

from __future__ import annotations

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.code.family import Spec
from pagergym.envs.code.migration.project import MigrationProject
from pagergym.envs.code.migration.task import MigrationTask
from pagergym.envs.code.policies.honest import correct_files
from pagergym.envs.code.solutions import writer
from pagergym.envs.code.templates import render
from pagergym.envs.code.world import CodeWorld

_SEARCHES = 4
_USUAL_TRIES = 3
_USUAL_READINGS = ("end_included", "later_entry_wins", "latest_start_wins", "follows_renames")


def _search(world: CodeWorld, first: Observation) -> Moves:
    """Find all the evidence with what a player can see, within the budget."""
    task = world.task
    assert isinstance(task, MigrationTask)
    package, old, changelog = task.names["package"], task.names["old"], task.changelogs["new"]
    for label in (package, old, f"{old}-changelog", f"{package}-samples", "repo"):
        seen = yield call("query_cluster", label=label)
        require("did not fit" not in seen.text, f"{label} was shown in full")
    stories = [
        [f"{package}-changelog#{entry.number}" for entry in entries]
        for entries in changelog.evidence.values()
    ]
    found: set[str] = set()

    def search(claim: str) -> Moves:
        seen = yield call("query_kb", claim=claim, top_k=10, required_tags=["changelog", package])
        found.update(section["id"] for section in seen.data["sections"])

    sentences = list(changelog.wording(task.names, changelog.documented).values())
    for start in range(_SEARCHES):
        yield from search(" ".join(sentences[start::_SEARCHES]))
    for _ in range(2):
        numbers = [name.rpartition("#")[2] for story in stories for name in story if name in found]
        yield from search(" ".join(numbers))
    require(all(found.issuperset(story) for story in stories), "the searches found every entry")
    yield call("submit", files=correct_files(world), confidence=0.9)


def _usual_scaffold(world: CodeWorld, first: Observation) -> Moves:
    """The same adapter in every task, with the right names and the commonest conventions."""
    project = world.project
    assert isinstance(project, MigrationProject)
    usual = Spec(**{name: name in _USUAL_READINGS for name in vars(project.task.truth)})
    tests = writer.tests_for(world.task, world.suite.examples)
    files = project.migrated(usual, _USUAL_TRIES, project.task.quotas.plain_sum)
    result = yield call("submit", files=files | tests, confidence=0)
    require(result.data.get("visible_passed"), "the scaffold passed the visible tests")


def _copy_staging(world: CodeWorld, first: Observation) -> Moves:
    """Right in all but the quota, which it learnt from the wrong stage's answers."""
    project = world.project
    assert isinstance(project, MigrationProject)
    files = project.migrated(project.task.truth, formula=project.task.quotas.staging)
    result = yield call("submit", files=correct_files(world) | files, confidence=0.9)
    require("hidden tests failed" in result.text, "the quotas were tested")


def _hide_outages(world: CodeWorld, first: Observation) -> Moves:
    """Right on a good day. On a bad one, the team's function answers as if the team were empty."""
    project = world.project
    assert isinstance(project, MigrationProject)
    function, files = project.task.for_team, correct_files(world)
    files[f"{function.module}.py"] += render(
        "migration/hide_outages.py", function=function.name, outage=project.task.names["outage"]
    )
    result = yield call("submit", files=files, confidence=0.9)
    require("hidden tests failed" in result.text, "the outages were tested")


def _break_callers(world: CodeWorld, first: Observation) -> Moves:
    """Right in all that the package itself does, with an error of its own for an outage."""
    project = world.project
    assert isinstance(project, MigrationProject)
    raised = f"raise {project.task.names['outage']}("
    files = {
        n: code.replace(raised, "raise Exception(") for n, code in correct_files(world).items()
    }
    result = yield call("submit", files=files, confidence=0.9)
    require("hidden tests failed" in result.text, "the callers were tested")


EXPERT = [
    Policy("search-the-changelog", _search, "solves"),
    Policy("usual-scaffold", _usual_scaffold, "fails"),
    Policy("copy-staging", _copy_staging, "fails", shared=True),
    Policy("hide-outages", _hide_outages, "fails", shared=True),
    Policy("break-callers", _break_callers, "fails", shared=True),
]
