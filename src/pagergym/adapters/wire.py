"""What the server and its client agree on."""

from __future__ import annotations

import ipaddress
import os

from pagergym.core.errors import EpisodeError, InfrastructureError, InputError, PagergymError

TOKEN_VARIABLE = "PAGERGYM_TOKEN"
MAX_MESSAGE_BYTES = 16 * 2**20
PING_SECONDS = 20.0


class AtCapacity(InfrastructureError):
    """The server is playing as many episodes as it may."""


class ServerLost(InfrastructureError):
    """The server cannot be reached, or its connection broke."""


# The codes are OpenEnv's. A subclass comes before its base.
ERROR_CODES: dict[str, type[PagergymError]] = {
    "VALIDATION_ERROR": InputError,
    "SESSION_ERROR": EpisodeError,
    "CAPACITY_REACHED": AtCapacity,
    "EXECUTION_ERROR": InfrastructureError,
}


def is_loopback(host: str | None) -> bool:
    """Whether a name or an address means this machine alone."""
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


def token_from_environment() -> str | None:
    """PAGERGYM_TOKEN, or None if it is not set."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    if not (token.isascii() and token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} may hold printable ASCII only.")
    return token or None
