"""Turn a file of PrometheusRule objects into the plain rule file that promtool takes."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Any

from pagergym.core.yaml_tree import Flaw, read_tree
from pagergym.systems.monitoring import plain_yaml

_LISTS = ("List", "PrometheusRuleList")


@lru_cache(maxsize=256)
def unwrapped(text: str) -> str:
    """The groups of all a file's objects. Of a file that has no object, its first document."""
    documents = plain_yaml.documents(text)
    loaded, broken = {}, []
    for document in (one for one in documents if not plain_yaml.is_blank(one)):
        try:
            loaded[document] = plain_yaml.load(document)
        except Flaw:
            broken.append(document)
    specs = [(document, spec) for document, data in loaded.items() for spec in _specs(data)]
    if not specs:
        return documents[0]
    if broken:
        return broken[0]  # promtool says what is wrong with it
    specs += [(doc, data) for doc, data in loaded.items() if _is_mapping(data, "groups")]
    if len(specs) == 1 and (lines := _spec_lines(*specs[0])):
        return lines
    try:
        return json.dumps(_merged([spec for _, spec in specs]), ensure_ascii=False)
    except (AttributeError, KeyError, TypeError, ValueError):
        return text  # promtool refuses it


def _is_mapping(data: Any, key: str) -> bool:
    return isinstance(data, dict) and key in data


def _specs(data: Any) -> Iterator[Any]:
    if _is_mapping(data, "spec") and data.get("kind") == "PrometheusRule":
        yield data["spec"]
    elif _is_mapping(data, "items") and data.get("kind") in _LISTS:
        yield from (spec for item in data["items"] or () for spec in _specs(item))


def _spec_lines(document: str, spec: Any) -> str:
    """The lines of `spec`, in place so that errors point at them. "" if they need other lines."""
    starts = {key.text: key.line for key, _ in read_tree(document.encode()).pairs or ()}
    if not (first := starts.get("spec")):
        return ""
    lines = document.split("\n")
    end = min((line for line in starts.values() if line > first), default=len(lines) + 1)
    opening = lines[first - 1].partition(":")[2]
    own = "\n" * (first - 1) + "\n".join([opening, *lines[first : end - 1]])
    with suppress(Flaw):
        if plain_yaml.load(own) == spec:
            return own
    return ""


def _merged(specs: list[Any]) -> dict[str, Any]:
    """Groups of different objects may share a name. Unknown keys stay, for promtool to refuse."""
    groups = [
        group | {"name": f"{group['name']} (object {number})", "limit": int(group.get("limit", 0))}
        for number, spec in enumerate(specs, 1)
        for group in spec.get("groups", [])
    ]
    for group in groups:
        if not group["limit"]:
            del group["limit"]
    return {key: value for spec in specs for key, value in spec.items()} | {"groups": groups}
