"""Why episodes were not solved, as causes that can be tallied over a run."""

from __future__ import annotations

import re
from collections.abc import Sequence

from pagergym.core.rollout import Step
from pagergym.runs.records import EpisodeSummary

NO_VALID_CALL = "no valid call"
OUT_OF_STEPS = "out of steps"
STOPPED = "stopped without finishing"

# What differs from task to task would split one cause into many.
_PARTICULARS = re.compile(r"(?<![\w/])/[\w./@-]+|\b\d[\d,]*(\.\d+)?\b|(?<!\w)'[^']*'|`[^`]*`")
_LONGEST = 120
_REJECTED = ("That was not a valid action", "Unknown tool", "Bad arguments for")


def ending(steps: Sequence[Step]) -> str | None:
    """How the agent's part ended, unless the agent brought the task to its end."""
    calls = [step for step in steps if step.action]
    if calls and all(map(_was_invalid, calls)):
        return NO_VALID_CALL
    if not steps or not steps[-1].observation.truncated:
        return None
    last_round = [step for step in steps if step.observation.done]
    return OUT_OF_STEPS if any(step.action for step in last_round) else STOPPED


def causes(episode: EpisodeSummary) -> list[str]:
    """Each cause once. A solved or unscored episode has none, and a failed one at least one."""
    grade = episode.grade
    if grade.solved or grade.reward is None:
        return []
    found = [
        *(f"violation: {_general(violation)}" for violation in grade.violations),
        *(f"failed check: {_general(check.name)}" for check in grade.checks if not check.passed),
        "the agent crashed or timed out" if episode.error else episode.ending,
    ]
    return list(dict.fromkeys(filter(None, found))) or ["not solved"]


def _was_invalid(step: Step) -> bool:
    """A call that ran and failed was valid all the same."""
    return not step.observation.ok and step.observation.text.startswith(_REJECTED)


def _general(text: str) -> str:
    return _PARTICULARS.sub("*", " ".join(text[: 4 * _LONGEST].split()))[:_LONGEST]
