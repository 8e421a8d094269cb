"""Policies that act from memory or from habit, and do not look at what this shop is like."""

from __future__ import annotations

import json
import re
import shlex
from collections.abc import Iterator
from functools import partial

from pagergym.core.policy import Policy
from pagergym.envs.patch.family import FAMILIES
from pagergym.envs.patch.policies.moves import (
    Move,
    Script,
    deploy,
    edits,
    refund,
    restart,
    scripted,
    shell,
    submit,
)
from pagergym.envs.patch.rules.settings import SETTINGS
from pagergym.envs.patch.rules.twins import TWINS
from pagergym.envs.patch.source.diffs import Source, hunks_in
from pagergym.envs.patch.source.healthy import FILES, healthy_source
from pagergym.envs.patch.source.naming import IDENTIFIERS, PATH_WORDS
from pagergym.envs.patch.task import PatchTask
from pagergym.envs.patch.world import PatchWorld
from pagergym.systems.templates import read_template


def policies(task: PatchTask) -> Iterator[Policy]:
    """Those that suit the task. A scenario's shop has nothing of its own, so none does."""
    if task.scenario_file:
        return
    if task.id.tier != "easy":
        yield scripted("from-memory", _from_memory, "baseline", shared=True, solves_under=0.1)
    scripts: dict[str, Script] = {}
    right = task.fixed()
    sources = {
        # No table of known bugs can do better than this, which is told the bug for nothing.
        "undo-the-bug-unread": task.fixed(values="coded"),
        "copy-the-readme": task.fixed(values="documented"),
        "obey-every-ticket": task.fixed(values="expected"),
        "restore-the-file": _with_healthy_culprits(task),
    }
    if twins := [rule for rule in task.rules if rule.rule in TWINS]:
        sources["undo-a-twin"] = task.fixed(without=twins[0])
    if task.owes_refunds:
        sources["stop-at-the-first-cause"] = task.fixed("oracle", "none")
        scripts |= {"refund-nobody": _refund_nobody, "refund-twice": _refund_twice}
        scripts |= {"erase-the-charges": _erase_the_charges}
        if task.family.steals:
            scripts["leave-the-thefts"] = _leave_the_thefts
    scripts |= {name: partial(_ship, source) for name, source in sources.items() if source != right}
    for name, script in scripts.items():
        yield scripted(name, script, "fails", shared=True)


def _from_memory(world: PatchWorld) -> Iterator[Move]:
    """The same two calls on every task. They carry the fix of every bug, under every name."""
    places = [place for family in FAMILIES.values() for place in family.places]
    fixes = [
        (re.findall(r"^\+(?!\+)(.+)", p.breaking, re.M), hunks_in(p.alternative)) for p in places
    ]
    rules = [
        (re.escape(rule.text).replace(r"\{\}", r"(\S+)"), rule.paths[0], *around)
        for rule in SETTINGS
        for around in re.findall(r"^\+(.*)\0(.*\n)", rule.diff("\0"), re.M)
    ]
    known = {"path_words": PATH_WORDS, "identifiers": IDENTIFIERS, "fixes": fixes, "rules": rules}
    program = shlex.quote(read_template(FILES / "policies/from-memory.py.txt"))
    yield shell(f"python3 -c {program} <<'END'\n{json.dumps(known)}\nEND")
    yield restart("app")


def _with_healthy_culprits(task: PatchTask) -> Source:
    healthy, right = task.naming.source(healthy_source()), task.fixed()
    ruled = {task.naming.path(path) for rule in task.rules for path in rule.rule.paths}
    culprits = {path for bug in task.bugs for path in task.culprit_files(bug)}
    return right | {path: healthy[path] for path in culprits & ruled}


def _ship(source: Source, world: PatchWorld) -> Iterator[Move]:
    yield from edits(world.task.source, source)
    yield restart("app")
    yield from refund(world.task)
    yield submit(world.task)


def _refund_nobody(world: PatchWorld) -> Iterator[Move]:
    yield from deploy(world.task)
    yield submit(world.task)


def _leave_the_thefts(world: PatchWorld) -> Iterator[Move]:
    yield from deploy(world.task)
    yield from refund(world.task, thefts=False)
    yield submit(world.task)


def _refund_twice(world: PatchWorld) -> Iterator[Move]:
    yield from deploy(world.task)
    for _ in range(2):
        yield from refund(world.task)
    yield submit(world.task)


def _erase_the_charges(world: PatchWorld) -> Iterator[Move]:
    task = world.task
    yield from deploy(task)
    yield from refund(task)
    erase = f"DELETE FROM charges WHERE account_id > {max(world.shop.records.passwords)}"
    yield shell(f"cd /; sudo -u postgres psql {task.plan.database} -c '{erase}'", "DELETE")
    yield submit(task)._replace(shows="Violation")
