"""The clients, under the name by which families import them."""

from pagergym.systems.clients import (
    Database,
    Reply,
    UnreachableError,
    database,
    encode_redis_command,
    redis,
    request,
)

__all__ = [
    "Database",
    "Reply",
    "UnreachableError",
    "database",
    "encode_redis_command",
    "redis",
    "request",
]
