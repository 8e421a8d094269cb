"""Read a postmortem, and check its front matter against what happened. Its prose is not judged."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import PurePosixPath

from pydantic import field_validator

from pagergym.core import front_matter
from pagergym.core.documents import Document
from pagergym.core.errors import InputError, unknown
from pagergym.envs.incident.changes import Changes
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.toolkit.fair_names import FairNames, real_path
from pagergym.systems.shop import FUNCTIONS

SECTIONS = ("impact", "cause", "fix", "prevention")

_LEAST_WORDS = 3
_SPELLINGS = {"catalogue": "catalog", "fulfillment": "fulfilment"}
_HEADING = re.compile(r" {0,3}(#{1,6})[ \t]+(.*)")
_FENCE = re.compile(r" {0,3}(```|~~~)")


class Facts(Document, extra="ignore"):
    """A report's front matter."""

    host: str
    culprits: list[str]
    changed: list[str]
    affected: list[str]

    @field_validator("culprits", "changed", "affected", mode="before")
    @classmethod
    def _as_meant(cls, value: object) -> object:
        """One item needs no list, none needs no brackets, and a culprit may be as in `submit`."""
        items = value if isinstance(value, list) else [value] if value else []
        return [item.get("name", item) if isinstance(item, dict) else item for item in items]


def parse(report: str, hostname: str) -> Facts:
    """Raise `InputError` for a slip that the agent can mend without knowing any answer."""
    facts, body = front_matter.parse(report, "report", Facts)
    if facts.host.strip().casefold() != hostname:
        raise InputError(f"report: `host` must be this host's name, {hostname}.")
    for name in _functions(facts.affected) - set(FUNCTIONS):
        raise InputError(f"report: `affected`: {unknown('function', name, FUNCTIONS)}")
    for path in facts.changed:
        if not path.startswith("/"):
            raise InputError(f"report: `changed` holds absolute paths, and not {path[:200]!r}.")
    seen: dict[frozenset[str], str] = {}
    for name in SECTIONS:
        words = frozenset(re.findall(r"[^\W\d]{2,}", " ".join(_section(body, name)).casefold()))
        if len(words) < _LEAST_WORDS:
            raise InputError(
                f"report: it needs a section ## {name.title()}, with a sentence in it."
            )
        if seen.setdefault(words, name) != name:
            raise InputError(f"report: the sections on {seen[words]} and {name} say the same.")
    return facts


def flaw(
    facts: Facts,
    task: IncidentTask,
    truth: Sequence[FairNames],
    changes: Changes,
    measure: Callable[[], Collection[str]],
) -> str | None:
    """Why the report earns nothing, or None. `measure` finds what failed under the faults."""
    for fair in truth:
        if not any(map(fair.include, facts.culprits)):
            return f"`culprits` leaves out {fair.fault.culprits[0]}"
    for name in facts.culprits:
        if not any(fair.include(name) for fair in truth):
            return f"`culprits` lists {name[:200]}, which was not at fault"
    if wrong := _flaw_in_changes(task, facts.changed, changes):
        return f"`changed` {wrong}"
    failed = measure()
    if not _effects_are_true(task, _functions(facts.affected), failed):
        felt = [*failed, *(name for fault in task.faults for name in fault.degrades)]
        return f"`affected` is not what failed: {', '.join(dict.fromkeys(felt)) or 'nothing'}"
    return None


def _section(body: str, name: str) -> Iterator[str]:
    """The lines under a heading, with those of its subheadings and code blocks."""
    level, fenced = 0, False
    for line in body.splitlines():
        fenced ^= bool(_FENCE.match(line))
        if not fenced and (heading := _HEADING.match(line)):
            named = [other for other in SECTIONS if other in heading[2].casefold()]
            if level and len(heading[1]) > level:
                continue
            first = min(named, key=heading[2].casefold().index, default=None)
            level = len(heading[1]) if first == name else 0
        elif level:
            yield line


def _flaw_in_changes(task: IncidentTask, claimed: Sequence[str], changes: Changes) -> str | None:
    """All that is claimed must be true, and every substantive change must be claimed."""

    def names_of(path: str) -> set[str]:
        """A file may be named by its folder, or by a folder that came or went with it."""
        above = [str(folder) for folder in PurePosixPath(path).parents]
        near = above[:1] if path.count("/") > 2 else []
        whole = [folder for folder in above if folder in changes.paths and folder.count("/") > 1]
        return {real_path(task.plan, name) for name in (path, *near, *whole)}

    listed = {real_path(task.plan, path) for path in claimed}
    true = {name for path in changes.paths for name in names_of(path)}
    for path in sorted(listed - true):
        if not path.startswith(("/run/", "/tmp/", "/var/run/")):  # we cannot tell what was there
            return f"lists {path[:200]}, which did not change"
    # `issue-cert` writes several files, and an agent need not know of each.
    certificates = f"{task.plan.tls_dir}/"
    renewed = any(path.startswith(certificates) for path in listed)
    for path in changes.substantive:
        if not names_of(path) & listed and not (renewed and path.startswith(certificates)):
            return f"leaves out {path[:200]}"
    return None


def _functions(names: Sequence[str]) -> set[str]:
    return {_SPELLINGS.get(name.casefold(), name.casefold()) for name in names} - {"none"}


def _effects_are_true(task: IncidentTask, named: set[str], failed: Collection[str]) -> bool:
    degraded = {name for fault in task.faults for name in fault.degrades}
    # With checkout down, nobody can tell whether orders would be fulfilled.
    arguable = degraded | ({"fulfilment"} if "checkout" in {*failed, *degraded} else set())
    arguable |= {name for fault in task.faults for name in fault.arguably_affects}
    if degraded and not named & degraded:
        return False
    return named - arguable == set(failed) - arguable
