"""On a busy machine, grade each race, deadlock, leak and time-out ten times, broken and fixed.

It takes minutes, so it is not one of the tests. The exit status is 1 if any verdict is wrong.
"""

import sys
from itertools import cycle, islice

from pagergym.envs import registry
from pagergym.envs.patch.grading.grader import BUG_IS_GONE, Requirements, grade_source
from pagergym.envs.patch.source.healthy import healthy_source

REPEATS = 10
FAMILIES = (
    *("oversell-race", "crossed-locks", "torn-order", "double-charge"),
    *("endless-cache", "lingering-listeners", "unreleased-clients"),
    *("stalled-redis", "boundless-pool"),
)


def right_verdicts(family, version):
    """The family's places take turns. The bug must fail for its own sake, at the workload."""
    right = 0
    for place in islice(cycle(family.places), REPEATS):
        findings = grade_source(Requirements([family]), place.applied(healthy_source(), version))
        last = findings.checks[-1]
        if findings.passed if version == "oracle" else last.name == BUG_IS_GONE:
            right += 1
        else:
            print(f"  {place.name}, {version}: {last}", flush=True)
    return right


def main():
    steady = True
    for name in sys.argv[1:] or FAMILIES:
        family = registry.families("patch")[name]
        failed, passed = right_verdicts(family, "none"), right_verdicts(family, "oracle")
        print(f"{name}: of {REPEATS}, the bug failed {failed}, the fix passed {passed}", flush=True)
        steady &= failed == passed == REPEATS
    return 0 if steady else 1


if __name__ == "__main__":
    sys.exit(main())
