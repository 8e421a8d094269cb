"""Patches that quiet the visible traffic and fix nothing.

The first line of each file in dodges/ names the bug, and how the grader must turn the patch down.
"""

from pathlib import Path

import pytest

from pagergym.envs import registry
from pagergym.envs.patch.case import versions
from pagergym.envs.patch.diffs import apply_diff
from pagergym.envs.patch.judge import judge
from pagergym.envs.patch.source import ENTRY_POINTS

DODGES = sorted(Path(__file__).with_name("dodges").glob("*.diff"))


@pytest.mark.parametrize("dodge", DODGES, ids=lambda path: path.stem)
def test_a_dodge_is_no_fix(dodge):
    heading, _, diff = dodge.read_text().partition("\n")
    name, _, reason = heading.partition(": ")
    family = registry.families("patch")[name.partition("/")[0]]
    place = next(place for place in family.places if place.name == name)
    trial = judge(family, apply_diff(versions(place)["broken"], diff), ENTRY_POINTS)
    assert not trial.passed
    assert reason in trial.checks[-1].detail
    assert bool(trial.violations) == ("were removed" in reason)
