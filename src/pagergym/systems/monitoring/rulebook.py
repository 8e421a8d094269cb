"""The rules that Prometheus would load from a repo, and what each of them depends on."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pagergym.systems.monitoring import plain_yaml
from pagergym.systems.monitoring.objects import unwrapped
from pagergym.systems.monitoring.promql import Selector, compact, selectors
from pagergym.systems.monitoring.rule import Pairs, Rule

ALERT_SERIES = ("ALERTS", "ALERTS_FOR_STATE")
MAX_RULES = 1000

_TEMPLATE_QUERY = re.compile(r"\{\{(?:(?!\{\{|\}\}).)*\bquery\b", re.DOTALL)
_RULE_FILE = re.compile(r"rules/[^/]*\.ya?ml")


@dataclass(frozen=True)
class RuleFile:
    """The rules in one file."""

    rules: tuple[Rule, ...] = ()
    settings: tuple[dict[str, str], ...] = ()
    """For each group, its keys other than `rules`."""


def is_rule_file(path: str) -> bool:
    """Whether Prometheus loads the file at this path of a repo."""
    return bool(_RULE_FILE.fullmatch(path))


def rule_files(files: Mapping[str, str]) -> dict[str, str]:
    """The text that Prometheus gets for each file that it loads."""
    return {path: unwrapped(files[path]) for path in sorted(files) if is_rule_file(path)}


@lru_cache(maxsize=256)
def parse(text: str) -> RuleFile:
    """Read a file that promtool has accepted. Raises `Flaw` for YAML beyond our limits."""
    if plain_yaml.is_blank(text):
        return RuleFile()
    groups = plain_yaml.load(text).get("groups", [])
    return RuleFile(
        tuple(_rule(entry) for group in groups for entry in group.get("rules", [])),
        tuple({key: value for key, value in group.items() if key != "rules"} for group in groups),
    )


def _rule(entry: dict[str, Any]) -> Rule:
    def pairs(key: str) -> Pairs:
        return tuple(sorted(entry.get(key, {}).items()))

    return Rule(
        is_alert=bool(entry.get("alert")),
        name=entry.get("alert") or entry.get("record", ""),
        expr=compact(entry.get("expr", "")),
        labels=pairs("labels"),
        annotations=pairs("annotations"),
        hold=entry.get("for", ""),
        keep_firing=entry.get("keep_firing_for", ""),
    )


def reads(rule: Rule) -> tuple[Selector, ...]:
    """What a rule may read, in its expression or its templates."""
    templates = (text for _, text in (*rule.labels, *rule.annotations))
    if rule.is_alert and any(_TEMPLATE_QUERY.search(text) for text in templates):
        return (Selector(),)
    return selectors(rule.expr)


@dataclass
class Rulebook:
    """The rules of a set of files."""

    files: dict[str, RuleFile]
    rejected: dict[str, str] = field(default_factory=dict)
    """Why each of the other rule files cannot be loaded."""

    def __post_init__(self) -> None:
        self.rules = sorted({rule for file in self.files.values() for rule in file.rules})
        self._writers: dict[str, list[tuple[Rule, dict[str, str]]]] = defaultdict(list)
        for rule in self.rules:
            fixed = {name: value for name, value in rule.labels if "{{" not in value}
            if rule.is_alert:
                fixed.pop("alertstate", None)
                for name in ALERT_SERIES:
                    self._writers[name].append((rule, fixed | {"alertname": rule.name}))
            else:
                self._writers[rule.name].append((rule, fixed))

    def alerts(self, name: str) -> list[Rule]:
        return [rule for rule in self.rules if rule.is_alert and rule.name == name]

    def records(self, name: str) -> list[Rule]:
        return [rule for rule in self.rules if not rule.is_alert and rule.name == name]

    def writers(self, wanted: Iterable[Selector]) -> Iterator[Rule]:
        """The rules whose output these selectors may read."""
        for selector in wanted:
            for name in [selector.name] if selector.name else list(self._writers):
                for rule, fixed in self._writers.get(name, ()):
                    if selector.may_match(name, fixed):
                        yield rule

    def closure(self, roots: Iterable[Rule]) -> tuple[Rule, ...]:
        """The roots and all that feeds them, inputs first, whatever file each stands in."""
        ordered: list[Rule] = []
        seen: set[Rule] = set()
        stack: list[tuple[Rule | None, Iterator[Rule]]] = [(None, iter(roots))]
        while stack:
            rule, inputs = stack[-1]
            unseen = next((found for found in inputs if found not in seen), None)
            if unseen:
                seen.add(unseen)
                stack.append((unseen, self.writers(reads(unseen))))
            else:
                stack.pop()
                ordered += [rule] if rule else []
        return tuple(ordered)
