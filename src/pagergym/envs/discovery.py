"""Find an environment's families, so that a new family is one new file."""

from __future__ import annotations

import pkgutil
from collections.abc import Iterator, Mapping
from importlib import import_module
from typing import TypeVar, cast

from pagergym.core.environment import Family

F = TypeVar("F", bound=Family)


class FamilyFolder(Mapping[str, F]):
    """The `FAMILY` of each module in a package, imported on first use.

    `disk_full.py` holds the family `disk-full`. Modules that start with `_` hold none.
    """

    def __init__(self, package: str) -> None:
        self._package = package
        modules = pkgutil.iter_modules(import_module(package).__path__)
        self._modules = {m.name.replace("_", "-"): m.name for m in modules if m.name[0] != "_"}

    def __getitem__(self, name: str) -> F:
        return cast(F, import_module(f"{self._package}.{self._modules[name]}").FAMILY)

    def __contains__(self, name: object) -> bool:
        return name in self._modules

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(self._modules))

    def __len__(self) -> int:
        return len(self._modules)
