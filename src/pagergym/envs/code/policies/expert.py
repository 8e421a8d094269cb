"""Players of the `expert` tier alone: one that reads everything, and two that read too little."""

from __future__ import annotations

from collections.abc import Generator

from pagergym.core.messages import Action, Observation
from pagergym.core.policy import Moves, Policy, call, require
from pagergym.envs.code.family import Spec
from pagergym.envs.code.migration.project import MigrationProject
from pagergym.envs.code.policies.honest import correct_files
from pagergym.envs.code.solutions import writer
from pagergym.envs.code.world import CodeWorld

_IDS_PER_QUERY = 10
_USUAL_TRIES = 3
_USUAL_READINGS = ("end_included", "later_entry_wins", "latest_start_wins", "follows_renames")


def _read_cluster(world: CodeWorld, label: str) -> Generator[Action, Observation, None]:
    unread = [section.id for section in world.knowledge.clusters[label]]
    seen = yield call("query_cluster", label=label)
    while True:
        shown = {section["id"] for section in seen.data["sections"]}
        if not (unread := [each for each in unread if each not in shown]):
            return
        batch = unread[:_IDS_PER_QUERY]
        seen = yield call("query_kb", claim=" ".join(batch), top_k=len(batch))


def _read_everything(world: CodeWorld, first: Observation) -> Moves:
    """Shows that the budget covers all the evidence, a dry run and a release."""
    for label in dict.fromkeys(section.cluster for section in world.project.sections()):
        yield from _read_cluster(world, label)
    yield call("refine", files=correct_files(world))
    yield call("submit", files=correct_files(world), confidence=0.9)


def _usual_scaffold(world: CodeWorld, first: Observation) -> Moves:
    """The same adapter in every task, with the right names and the commonest conventions."""
    project = world.project
    assert isinstance(project, MigrationProject)
    usual = Spec(**{name: name in _USUAL_READINGS for name in vars(project.task.truth)})
    tests = writer.tests_for(world.task, world.suite.examples)
    result = yield call("submit", files=project.migrated(usual, _USUAL_TRIES) | tests, confidence=0)
    require(result.data.get("visible_passed"), "the scaffold passed the visible tests")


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
    Policy("read-everything", _read_everything, "solves", shared=True),
    Policy("usual-scaffold", _usual_scaffold, "fails"),
    Policy("break-callers", _break_callers, "fails", shared=True),
]
