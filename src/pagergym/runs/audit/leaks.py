"""Scan all that an agent saw for what it must not see."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from pagergym.core.grading import summary_line
from pagergym.core.messages import Observation
from pagergym.core.rollout import Rollout, Step
from pagergym.core.tasks import TaskId, heldout_secret


def find_leaks(
    task: TaskId, secrets: Iterable[str], played: Rollout, *, is_scenario: bool = False
) -> list[str]:
    """One line for each thing that showed, with the first place where it did."""
    seed = task.seed()
    hidden = {
        str(task): "the task id",
        str(seed): "the seed",
        f"{seed:x}": "the seed",
        task.family: "the family's name",
    }
    if is_scenario:  # its author may well have named it after one of its services
        del hidden[task.family]
    if task.split == "heldout":
        hidden[heldout_secret()] = "the held-out secret"
    answers = {secret: "a secret" for secret in secrets if secret and secret not in hidden}

    leaks = []
    opening = [Step(action=None, observation=first) for first in played.opening]
    for step in [*opening, *played.steps]:
        # Hearing one's own words again is no leak.
        said = "\n".join(_strings(step.action.args)) if step.action else ""
        answers = {secret: what for secret, what in answers.items() if secret not in said}
        shown = "\n".join(_visible(step.observation, task.split))
        for needle, what in (hidden | answers).items():
            if needle in shown and (context := _context(needle, shown)):
                seen = step.observation
                if what == "the held-out secret":
                    context = context.replace(needle, "...")
                leaks.append(f"{what} showed to {seen.role} at step {seen.step}: {context!r}")
                hidden.pop(needle, None)
                answers.pop(needle, None)
    return leaks


def _visible(observation: Observation, split: str) -> Iterator[str]:
    text, grade = observation.text, observation.grade
    if grade and split == "train":  # where the debrief may teach the answer
        text, grade = text.rpartition(summary_line(grade))[0], None
    yield text
    yield observation.system or ""
    yield from _strings(observation.data)
    yield from _strings([tool.model_dump() for tool in observation.tools or ()])
    if grade:
        yield from _strings(grade.model_dump())


def _strings(data: object) -> Iterator[str]:
    if isinstance(data, dict):
        data = [*data, *data.values()]
    if isinstance(data, list | tuple):
        for item in data:
            yield from _strings(item)
    elif data is not None:
        yield str(data)


def _context(needle: str, text: str) -> str | None:
    """The text round `needle`, unless it occurs only as part of a longer word or number."""
    before = "(?<![A-Za-z0-9])" if needle[0].isalnum() else ""
    after = "(?![A-Za-z0-9])" if needle[-1].isalnum() else ""
    found = re.search(before + re.escape(needle) + after, text)
    return text[max(0, found.start() - 40) : found.end() + 40] if found else None
