"""Series with one sample a minute, as promtool takes them."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass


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

    def written(self) -> dict[str, str]:
        """An entry of promtool's `input_series`."""
        pairs = (f"{k}={json.dumps(v, ensure_ascii=False)}" for k, v in self.labels.items())
        return {"series": f"{self.name}{{{','.join(pairs)}}}", "values": self.values()}


@dataclass(frozen=True, eq=False)
class Recording:
    """Series that last `minutes`, on which rules are evaluated every `step` minutes from 0."""

    series: Sequence[Series]
    minutes: int
    step: int = 1

    @property
    def times(self) -> range:
        """The minutes of the evaluations."""
        return range(0, self.minutes, self.step)
