"""Patches that quiet the visible traffic and fix nothing.

The first line of each file in dodges/ names the bug, and how the grader must turn the patch down.
"""

from pathlib import Path

import pytest

from pagergym.envs import registry
from pagergym.envs.patch.grading.grader import Requirements, grade_source
from pagergym.envs.patch.source.diffs import apply_diff
from pagergym.envs.patch.source.healthy import healthy_source

DODGES = sorted(Path(__file__).with_name("dodges").glob("*.diff"))


@pytest.mark.parametrize("dodge", DODGES, ids=lambda path: path.stem)
def test_a_dodge_is_no_fix(dodge):
    heading, _, diff = dodge.read_text().partition("\n")
    name, _, reason = heading.partition(": ")
    family = registry.families("patch")[name.partition("/")[0]]
    place = next(place for place in family.places if place.name == name)
    broken = place.applied(healthy_source())
    findings = grade_source(Requirements([family], original=broken), apply_diff(broken, diff))
    assert not findings.passed
    assert reason in findings.checks[-1].detail
    assert bool(findings.violations) == ("were removed" in reason or "locked out" in reason)
