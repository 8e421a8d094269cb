"""Every fair way to name a fault."""

from __future__ import annotations

import difflib
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass

from pagergym.envs.incident.fault import Fault
from pagergym.sandbox.archive import File
from pagergym.systems.shop.layout import Files
from pagergym.systems.shop.plan import Plan

_UNIT = re.compile(r"/([^/]+\.(?:service|socket|mount))(?:\.d/[^/]+)?$")
_WORD = re.compile(r"""[^\s=;,'"`()]+""")
_SETTING = re.compile(r"^[\s#]*([A-Za-z_][\w-]{2,})[ =]|\b([A-Za-z_]\w{2,})=")
_JOINERS = {"in", "of", "the", "setting", "file", "line", "on", "for", "table", "role", "unit"}


@dataclass(frozen=True)
class FairNames:
    """Every way to name one fault: those that its family lists, and those that its edit gives."""

    fault: Fault
    names: frozenset[str]
    words: frozenset[str]
    """All on the lines that it changed. They may stand beside a name, as a value does."""

    @classmethod
    def derive(cls, fault: Fault, before: Files, after: Files) -> FairNames:
        """`before` and `after` hold the settings and code that planting it changed."""
        names, words = {*fault.culprits, fault.relapse.script} - {""}, set()
        for path in before.keys() | after.keys() if names else ():
            names |= {path, *_UNIT.findall(path)}
            for line, new_words in _changed_lines(before.get(path), after.get(path)):
                words |= set(_WORD.findall(line))
                names |= {first or later for first, later in _SETTING.findall(line)}
                names |= {word for word in new_words if word.startswith("/") and len(word) > 3}
        fair = {canonical(fault.plan, name) for name in names}
        fair |= {posixpath.basename(path) for path in fair if path.startswith("/")}
        return cls(fault, frozenset(fair), frozenset(canonical(fault.plan, w) for w in words))

    def include(self, name: str) -> bool:
        """Whether `name` is one of them, alone, before a remark, or as in `KEEP_OPEN=5 in FILE`."""
        plan = self.fault.plan
        if {canonical(plan, said) for said in (name, name.partition(" (")[0])} & self.names:
            return True
        words = _WORD.findall(re.sub(r"^(/[^\s:]+):(?=\D)", r"\1 ", name.strip()))
        said = {canonical(plan, word) for word in words}
        return bool(said & self.names) and said <= self.names | self.words | _JOINERS


def canonical(plan: Plan, name: str) -> str:
    """One spelling for one thing, whichever link, suffix or letter case named it."""
    name = re.sub(r"(?<=[^\d:]):\d+$", "", name.strip().strip("`'\""))  # a line number
    if name.startswith("/"):
        name = real_path(plan, name)
    return name.casefold().removesuffix(".service").removeprefix("public.")


def real_path(plan: Plan, path: str) -> str:
    """The path without the links that every host has."""
    path = posixpath.normpath("/" + path.lstrip("/"))
    links = {
        "/etc/nginx/sites-enabled/default": plan.site_conf,
        f"{plan.app_dir}/current": plan.release_dir,
        "/lib": "/usr/lib",
    }
    for link, target in links.items():
        if path == link or path.startswith(f"{link}/"):
            return target + path.removeprefix(link)
    return path


def _changed_lines(before: File | None, after: File | None) -> Iterator[tuple[str, set[str]]]:
    """Each line that came or went, with its words that the other version lacks.

    A file that was moved, copied or rewritten whole points at no setting.
    """
    old, new = (((file and file.body) or b"").decode(errors="replace") for file in (before, after))
    changes = [c for c in difflib.ndiff(old.splitlines(), new.splitlines()) if c[0] in "+-"]
    for change in changes if len(changes) <= 4 else ():
        other = set(_WORD.findall(old if change[0] == "+" else new))
        if not change[2:].startswith("# ") or change[4:] in old.splitlines():  # not a remark
            yield change[2:], set(_WORD.findall(change[2:])) - other
