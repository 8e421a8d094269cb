"""The errors that pagergym raises, by whose fault they are."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class PagergymError(Exception):
    """Base of every error that pagergym raises on purpose."""


class InputError(PagergymError, ValueError):
    """The user gave us something that we cannot use. The message names the cause."""


class EpisodeError(PagergymError, RuntimeError):
    """An episode was used out of order: before its reset, after its end or after its close."""


class InfrastructureError(PagergymError, RuntimeError):
    """Our failure, not the agent's. It leaves the episode unscored."""


class ToolError(PagergymError):
    """A tool refuses a call. The agent reads the message, with `ok: false`."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """Say that `name` is no known `kind`, and what would be."""
    choices = sorted(known)
    close = get_close_matches(name[:80], choices, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    return f"Unknown {kind} {name[:80]!r}.{hint} Choose from: {', '.join(choices) or '(none)'}."


def require_known(kind: str, name: str, known: Collection[str]) -> str:
    """`name`, if it is among the `known`. Otherwise an `InputError` that offers them."""
    if name not in known:
        raise InputError(unknown(kind, name, known))
    return name


@contextmanager
def our_failure(what: str) -> Iterator[None]:
    """An `OSError` here is this machine's, and must not be scored against the agent."""
    try:
        yield
    except OSError as error:
        raise InfrastructureError(f"{what}: {error}") from error
