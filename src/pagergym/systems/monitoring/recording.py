"""Series with one sample a minute, as promtool takes them."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from pagergym.systems.monitoring.promql import selectors

_SERIES = re.compile(r"[\w:]*\s*(\{.*\})?", re.DOTALL)
_NUMBER = r"(?:(?:\d+(?:\.\d*)?|\.\d+)(?:e[-+]?\d+)?|(?i:inf|nan))"
_SAMPLES = re.compile(
    rf"stale|_(?:x(\d{{1,20}}))?|[-+]?{_NUMBER}(?:(?:[-+]{_NUMBER})?x(\d{{1,20}}))?"
)


@dataclass(frozen=True, eq=False)
class Series:
    """One series. `values` gives its samples in promtool's notation, and is called on demand."""

    name: str
    labels: Mapping[str, str]
    values: Callable[[], str]

    @classmethod
    def of(cls, name: str, labels: Mapping[str, str], samples: Iterable[float | None]) -> Series:
        """From a sample for each minute. None is a minute in which the series does not exist."""
        text = " ".join("stale" if sample is None else repr(float(sample)) for sample in samples)
        return cls(name, labels, lambda: text)

    @classmethod
    def parse(cls, series: str, values: str) -> Series:
        """From an entry of promtool's `input_series`. Raises `ValueError`."""
        found = selectors(series) if _SERIES.fullmatch(series.strip()) else ()
        if len(found) != 1 or not found[0].name or any(m[1] != "=" for m in found[0].matchers):
            raise ValueError(f'{series[:80]!r} is not a series, such as up{{job="api"}}')
        labels = {label: value for label, _, value in found[0].matchers if label != "__name__"}
        return cls(found[0].name, labels, lambda: " ".join(values.split()))

    def written(self) -> dict[str, str]:
        """An entry of promtool's `input_series`."""
        pairs = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in self.labels.items())
        return {"series": f"{self.name}{{{','.join(pairs)}}}", "values": self.values()}


@dataclass(frozen=True, eq=False)
class Recording:
    """Series that last `minutes`, on which rules are evaluated every `step` minutes from 0."""

    series: Iterable[Series]
    """Read once for each replay, so not an iterator."""
    minutes: int
    step: int = 1

    @property
    def times(self) -> range:
        """The minutes of the evaluations."""
        return range(0, self.minutes, self.step)


def count_samples(values: str) -> int:
    """How many minutes some values in promtool's notation last. Raises `ValueError`."""
    total = 0
    for word in values.split():
        if not (found := _SAMPLES.fullmatch(word)):
            raise ValueError(f"{word[:80]!r} is not a sample: write 5, 0+10x30, _ or stale")
        total += int(found[1]) if found[1] else 1 + int(found[2] or 0)
    return total
