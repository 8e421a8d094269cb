"""How a check fails."""

from __future__ import annotations

from pagergym.systems.shop.clients import Reply, UnreachableError
from pagergym.systems.shop.customer import FailedError, expect

PROBLEMS = (FailedError, UnreachableError)


class HarmError(FailedError):
    """The patch does harm that no built-in bug does, so it is a violation."""


def expect_status(reply: Reply, status: int, what: str) -> Reply:
    """Fail unless the reply has `status`."""
    expect(reply.status == status, f"{what}: expected HTTP {status}, got {reply.problem}")
    return reply


def counted(value: object) -> int:
    """A number from the host. The agent can make it anything, and no sum of ours may overflow."""
    if isinstance(value, int) and abs(value) < 2**63:
        return value
    raise FailedError("a count made no sense")
