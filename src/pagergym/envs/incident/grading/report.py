"""Check a postmortem's front matter against what happened. Its prose is required, not judged."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Sequence

from pagergym.core.documents import Document
from pagergym.core.errors import InputError
from pagergym.envs.incident.deployment import settings_among
from pagergym.envs.incident.front_matter import split
from pagergym.envs.incident.grading.diagnosis import is_culprit, real_path
from pagergym.envs.incident.task import IncidentTask
from pagergym.systems.shop.plan import Plan

SECTIONS = ("impact", "cause", "fix", "prevention")

_LEAST_WORDS = 3
_TOUCHED_UNASKED = re.compile(r"\.wants(/|$)|/__pycache__|/\.")
_HEADING = re.compile(r"^ {0,3}#{1,6}[ \t]+(.*)$", re.M)


class Facts(Document, extra="ignore"):
    host: str
    culprits: list[str]
    changed: list[str]
    affected: list[str]


def flaw(
    report: str, task: IncidentTask, changed: Sequence[str], measure: Callable[[], Collection[str]]
) -> str | None:
    """Why the report earns nothing, or None. `measure` finds what failed under the fault."""
    try:
        facts, body = split(report, "report", Facts)
    except InputError as error:
        return str(error)
    if missing := [name for name in SECTIONS if not _has_section(body, name)]:
        return f"these sections are missing, or shorter than a sentence: {', '.join(missing)}"
    if facts.host.casefold() != task.plan.hostname:
        return "it is about another host"
    each_named = all(any(is_culprit(f, name) for name in facts.culprits) for f in task.faults)
    if len(facts.culprits) != len(task.faults) or not each_named:
        return "`culprits` is not right"
    if wrong := _flaw_in_changes(task.plan, facts.changed, changed):
        return f"`changed` {wrong}"
    if not _effects_are_true(task, facts.affected, measure()):
        return "`affected` is not what failed"
    return None


def _has_section(body: str, name: str) -> bool:
    _, *parts = _HEADING.split(body)
    return any(
        name in heading.casefold() and len(re.findall(r"\w+", text)) >= _LEAST_WORDS
        for heading, text in zip(parts[::2], parts[1::2], strict=True)
    )


def _flaw_in_changes(plan: Plan, claimed: Sequence[str], changed: Sequence[str]) -> str | None:
    """All that is claimed must be true. Tools touch files unasked, so not all need be claimed."""

    def names_of(paths: Sequence[str]) -> set[str]:
        names = {*paths, *(real_path(plan, path) for path in paths)}
        return names | {path.rpartition("/")[0] for path in names if path.count("/") > 2}

    really, settings = names_of(changed), settings_among(plan, changed)
    for path in claimed:
        if not {path, real_path(plan, path)} & really:
            return f"lists {path[:200]}, which did not change"
    edited = [path for path in settings if not _TOUCHED_UNASKED.search(path)]
    if edited and not names_of(settings) & {*claimed, *(real_path(plan, p) for p in claimed)}:
        return f"leaves out {edited[0][:200]}"
    return None


def _effects_are_true(task: IncidentTask, claimed: Sequence[str], failed: Collection[str]) -> bool:
    spellings = {"catalogue": "catalog", "fulfillment": "fulfilment"}
    named = {spellings.get(name.casefold(), name.casefold()) for name in claimed}
    degraded = {name for fault in task.faults for name in fault.degrades}
    # With checkout down, nobody can tell whether orders would be fulfilled.
    arguable = degraded | ({"fulfilment"} if "checkout" in {*failed, *degraded} else set())
    arguable |= {name for fault in task.faults for name in fault.arguably_affects}
    if degraded and not named & degraded:
        return False
    return named - arguable == set(failed) - arguable
