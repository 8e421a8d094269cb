"""The caller's own weights for the parts of a reward."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Annotated

from pydantic import Field, TypeAdapter, ValidationError

from pagergym.core.errors import InputError, unknown
from pagergym.core.messages import explain

_WEIGHTS = TypeAdapter(dict[str, Annotated[float, Field(ge=0, le=1)]])
_HINT = "Give each part a number from 0 to 1, as in resolution=0.8,diagnosis=0.2."


def parse_weights(given: object, parts: Collection[str] = ()) -> dict[str, float]:
    """Weights from a mapping, JSON text or `name=0.8,other=0.2`. `parts` are the known names."""
    try:
        if isinstance(given, str) and given.lstrip().startswith("{"):
            pairs = list(_WEIGHTS.validate_json(given).items())
        elif isinstance(given, str):
            split = (pair.partition("=") for pair in given.split(",") if pair.strip())
            pairs = [item for k, _, v in split for item in _WEIGHTS.validate_python({k: v}).items()]
        else:
            pairs = list(_WEIGHTS.validate_python(given).items())
    except ValidationError as error:
        raise InputError(f"Bad weights: {explain(error)}. {_HINT}") from None
    weights: dict[str, float] = {}
    for written, weight in pairs:
        name = written.strip().lower() if parts else written.strip()
        if parts and name not in parts:
            raise InputError(unknown("part of the reward", name, parts))
        if name in weights:
            raise InputError(f"Bad weights: {name} is given twice.")
        weights[name] = weight
    if not any(weights.values()):
        raise InputError(f"Bad weights: at least one must be above 0. {_HINT}")
    return weights


def weigh(
    parts: Mapping[str, float], shares: Mapping[str, float | None], weights: Mapping[str, float]
) -> dict[str, float]:
    """Each share times its weight, and the penalties: those of `parts` that have no share."""
    weighed = {}
    for name, share in shares.items():
        if weight := weights.get(name):
            if share is None:
                raise InputError(f"{name} had no weight in this run, so it was never graded.")
            weighed[name] = weight * share
    return weighed | {name: part for name, part in parts.items() if name not in shares}
