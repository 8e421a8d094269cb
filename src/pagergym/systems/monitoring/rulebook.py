"""The rules that Prometheus would load from a repo, and what each of them depends on."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import accumulate
from typing import Any

from pagergym.core.yaml_tree import Flaw, read_tree
from pagergym.systems.monitoring import plain_yaml
from pagergym.systems.monitoring.promql import Selector, compact, selectors
from pagergym.systems.monitoring.rule import Pairs, Rule

ALERT_SERIES = ("ALERTS", "ALERTS_FOR_STATE")
MAX_RULES = 1000

_DOCUMENT_START = re.compile(r"^(?=---(?:\s|$))", re.MULTILINE)
_MAX_DOCUMENTS = 100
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
def unwrapped(text: str) -> str:
    """The `spec` of each PrometheusRule object. Of a plain file, the first document."""
    found = documents(text)
    specs = [spec for document in found if (spec := _spec(document)) is not None]
    if len(specs) < 2:
        broken = [document for document in found if specs and not _is_yaml(document)]
        return (broken or specs or found)[0]
    try:
        groups = [
            group | {"name": f"{group['name']} (object {number})"}
            for number, spec in enumerate(specs, 1)
            for group in plain_yaml.load(spec).get("groups", [])
        ]
    except (Flaw, AttributeError, KeyError, TypeError):
        return text  # promtool refuses it
    return json.dumps({"groups": groups}, ensure_ascii=False) if all(map(_is_yaml, found)) else text


def documents(text: str) -> list[str]:
    """A file's YAML documents, each on its own lines so that errors point at the right ones."""
    parts = _DOCUMENT_START.split(text, _MAX_DOCUMENTS)
    starts = accumulate((part.count("\n") for part in parts), initial=0)
    found = ["\n" * start + part for start, part in zip(starts, parts, strict=False)]
    return found[1:] if len(found) > 1 and is_blank(found[0]) else found


def is_blank(text: str) -> bool:
    """Whether YAML holds nothing but comments and markers."""
    lines = (line.partition("#")[0].strip("\ufeff \t") for line in text.splitlines())
    return all(line in ("", "---", "...") or line.startswith("%YAML") for line in lines)


def _is_yaml(document: str) -> bool:
    try:
        return is_blank(document) or bool(read_tree(document.encode()))
    except Flaw:
        return False


def _spec(text: str) -> str | None:
    try:
        pairs = read_tree(text.encode()).pairs or []
    except Flaw:
        return None
    keys = [key.text for key, _ in pairs]
    if "spec" not in keys or ("kind", "PrometheusRule") not in [(k.text, v.text) for k, v in pairs]:
        return None
    if text.lstrip().removeprefix("---").lstrip().startswith("{"):
        return json.dumps(plain_yaml.load(text).get("spec", {}), ensure_ascii=False)
    lines = text.split("\n")
    first = pairs[keys.index("spec")][0].line
    end = min((key.line for key, _ in pairs if key.line > first), default=len(lines) + 1)
    opening = lines[first - 1].partition(":")[2]
    return "\n" * (first - 1) + "\n".join([opening, *lines[first : end - 1]])


@lru_cache(maxsize=256)
def parse(text: str) -> RuleFile:
    """Read a file that promtool has accepted. Raises `Flaw` for YAML beyond our limits."""
    if is_blank(text):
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
