"""pagergym breaks something real, pages an agent, and grades what it did."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pagergym.core.episode import Episode
    from pagergym.core.errors import EpisodeError, InfrastructureError, InputError, PagergymError
    from pagergym.core.messages import Action, Grade, Observation
    from pagergym.core.tasks import TaskId
    from pagergym.envs.registry import make, prefetch

__version__ = "0.1.0"
__all__ = [
    "Action",
    "Episode",
    "EpisodeError",
    "Grade",
    "InfrastructureError",
    "InputError",
    "Observation",
    "PagergymError",
    "TaskId",
    "make",
    "prefetch",
]

_EXPORTS = {
    "core.episode": ("Episode",),
    "core.errors": ("EpisodeError", "InfrastructureError", "InputError", "PagergymError"),
    "core.messages": ("Action", "Grade", "Observation"),
    "core.tasks": ("TaskId",),
    "envs.registry": ("make", "prefetch"),
}


def __getattr__(name: str) -> Any:
    """Load a public name on first use, so that importing the package does no work."""
    for module, names in _EXPORTS.items():
        if name in names:
            return getattr(import_module(f"pagergym.{module}"), name)
    raise AttributeError(f"module 'pagergym' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
