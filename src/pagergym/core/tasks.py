"""Task ids, splits and the seeds that follow from them."""

from __future__ import annotations

import hashlib
import os
import random
import re
from dataclasses import dataclass

from pagergym.core.errors import InputError, require_known

SPLITS = ("train", "public", "heldout")
PUBLIC_TASKS = 5
HELDOUT_VARIABLE = "PAGERGYM_HELDOUT_SEED"
NAME = re.compile(r"[a-z0-9][a-z0-9_-]{0,63}")

_SCENARIO = re.compile(r"(.*\.ya?ml)((?:/[^/]+){0,3})/?", re.IGNORECASE | re.DOTALL)
_INDEX = re.compile(r"[0-9]{1,30}")


@dataclass(frozen=True, order=True)
class TaskId:
    """`ENV/FAMILY/TIER/SPLIT/INDEX`. Within one version of its environment, it fixes the task."""

    env: str
    family: str
    tier: str
    split: str
    index: int

    def __post_init__(self) -> None:
        for part in (self.env, self.family, self.tier):
            if not NAME.fullmatch(part):
                raise InputError(
                    f"{part[:80]!r} cannot be part of a task id: use letters, digits, - and _."
                )
        require_known("split", self.split, SPLITS)
        if self.index < 0:
            raise InputError(f"A task's index cannot be negative, and this one is {self.index}.")
        if self.split == "public" and self.index >= PUBLIC_TASKS:
            raise InputError(
                f"The public split has indexes 0 to {PUBLIC_TASKS - 1}, so {self.index} is not "
                "in it. The train split has no end."
            )

    @classmethod
    def parse(cls, text: str) -> TaskId:
        """Read an id, in any letter case, or raise `InputError`."""
        parts = text.strip().lower().split("/")
        if len(parts) != 5 or not _INDEX.fullmatch(parts[4]):
            raise InputError(
                f"{text[:200]!r} is not a task id. One reads ENV/FAMILY/TIER/SPLIT/INDEX, as in "
                "incident/disk-full/easy/train/0; `pagergym tasks` lists them."
            )
        return cls(parts[0], parts[1], parts[2], parts[3], int(parts[4]))

    def __str__(self) -> str:
        return f"{self.env}/{self.family}/{self.tier}/{self.split}/{self.index}"

    def seed(self, purpose: str = "") -> int:
        """A 128-bit seed. Each `purpose` gets its own, so that one draw never shifts another."""
        secret = heldout_secret() if self.split == "heldout" else ""
        material = "\0".join((str(self), purpose, secret)).encode(errors="surrogateescape")
        return int.from_bytes(hashlib.sha256(material).digest()[:16])

    def rng(self, purpose: str = "") -> random.Random:
        """A generator that starts from `seed(purpose)`."""
        return random.Random(self.seed(purpose))


def scenario_reference(name: str) -> tuple[str, list[str]] | None:
    """A scenario file's path and the parts after it, or None if `name` has no such path.

    A path stands where an id has `ENV/FAMILY`.

    >>> scenario_reference("ops/dns.yaml/hard/public")
    ('ops/dns.yaml', ['hard', 'public'])
    """
    found = _SCENARIO.fullmatch(name)
    return (found[1], found[2].lower().split("/")[1:]) if found else None


def heldout_secret() -> str:
    """The secret in `heldout` seeds, or `InputError` if it is not set."""
    secret = os.environ.get(HELDOUT_VARIABLE, "").strip()
    if not secret:
        raise InputError(
            f"The heldout split needs a secret. Set {HELDOUT_VARIABLE} to a long random string, "
            "keep it away from the agent, and use the same one for runs that you compare."
        )
    return secret
