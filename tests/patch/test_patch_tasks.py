"""What tasks hold, checked without a host."""

import ast
import hashlib
import json
import posixpath
import re

import pytest

import pagergym
from pagergym.core.diffs import changed_paths
from pagergym.core.errors import InputError
from pagergym.envs import registry
from pagergym.envs.patch.grading.rewards import Outcome
from pagergym.envs.patch.source.healthy import healthy_source
from pagergym.envs.patch.task import PatchTask, versions

FAMILIES = registry.families("patch")
PLACES = [place for family in FAMILIES.values() for place in family.places]


def tasks(family, tiers=("easy", "medium", "hard"), count=4):
    ids = [f"patch/{family}/{tier}/train/{index}" for tier in tiers for index in range(count)]
    return [PatchTask(registry.resolve(task)) for task in ids]


def comments(source):
    return {c for text in source.values() for c in re.findall(r"(?:^|\s)(?://|#) .*", text)}


@pytest.mark.parametrize("place", PLACES, ids=lambda place: place.name)
def test_a_place_has_four_versions_and_no_comment_marks_it(place):
    found = versions(place)
    assert len({tuple(sorted(source.items())) for source in found.values()}) == 4
    assert len(changed_paths(healthy_source(), found["broken"])) == 1
    assert comments(found["broken"]) == comments(healthy_source())


@pytest.mark.parametrize("family", FAMILIES)
def test_renamed_sources_hold_together(family):
    for task in tasks(family, count=2):
        for source in (task.source, task.fixes["alternative"]):
            assert len(source) == len(healthy_source())
            assert {*task.naming.entry_points.values(), *task.culprit_files} <= set(source)
            for path, text in source.items():
                if path.endswith(".py"):
                    ast.parse(text)
                for module in re.findall(r"require\('(\.[^']+)'\)", text):
                    assert posixpath.normpath(f"{path}/../{module}.js") in source


@pytest.mark.parametrize("family", FAMILIES)
def test_above_easy_the_bug_is_in_every_commit(family):
    for task in tasks(family, ("medium", "hard")):
        assert task.history[0].source == task.naming.source(versions(task.place)["broken"])
        assert len(task.history) >= 4
        file = task.culprit_files[0]
        bad, good = (set(s[file].splitlines()) for s in (task.source, task.fixes["oracle"]))
        for commit in task.history:
            lines = set(commit.source[file].splitlines())
            assert bad - good <= lines
            assert not (good - bad) & lines


@pytest.mark.parametrize("family", FAMILIES)
def test_on_hard_the_alert_comes_from_another_service(family):
    for task in tasks(family, ("hard",), count=8):
        services = {alert.service for alert in task.family.alerts if task.shows(alert)}
        assert services
        assert task.culprit_service not in services


def test_the_seed_varies_the_task_and_the_id_fixes_it():
    drawn = tasks("crossed-locks", ("medium",), count=12)
    assert len({task.place for task in drawn}) == 2
    assert len({tuple(task.culprit_files) for task in drawn}) >= 8
    assert not changed_paths(drawn[0].source, tasks("crossed-locks", ("medium",))[0].source)


def reward(**changes):
    best = {"fixed": True, "recovered": True, "named_cause": True, "unused_share": 1.0}
    outcome = Outcome(**best | {"followed_bad_advice": False, "escalated": False} | changes)
    return round(sum(outcome.parts().values()), 6)


def test_rewards():
    assert reward() == 1
    assert reward(recovered=False, unused_share=0.5, followed_bad_advice=True) == 0.7
    assert reward(fixed=False) == 0.15
    assert reward(fixed=False, named_cause=False) == 0
    assert reward(escalated=True) == 0.4
    assert reward(escalated=True, fixed=False) == 0


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"roles": "coder,reviewer"}, "needs exactly these roles"),
        ({"roles": "agent", "team": True}, "needs exactly these roles"),
        ({"roles": "codre"}, "Did you mean 'coder'"),
    ],
)
def test_half_a_team_is_refused(choices, cause):
    with pytest.raises(InputError, match=cause):
        pagergym.make("patch/torn-order/easy/train/0", **choices)


def test_a_task_id_still_holds_the_same_task():
    """If this changes on purpose, raise the environment's version."""
    held = [
        [task.plan.name, task.culprit_files, task.fixes, [vars(c) for c in task.history]]
        for family in sorted(FAMILIES)
        for task in tasks(family, count=1)
    ]
    digest = hashlib.sha256(json.dumps(held, sort_keys=True).encode()).hexdigest()
    assert (registry.environment("patch").version, digest[:12]) == (1, "319cb1c0e4b5")
