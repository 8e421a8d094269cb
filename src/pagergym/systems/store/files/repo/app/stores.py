"""PostgreSQL, through PgBouncer, and Redis."""

import psycopg2
import psycopg2.extras
import redis
import settings
from redis.backoff import NoBackoff
from redis.retry import Retry

cache = redis.Redis(
    host=settings.get("redis", "host"),
    port=settings.number("redis", "port"),
    password=settings.get("redis", "password"),
    decode_responses=True,
    retry=Retry(NoBackoff(), 1),
)

_connection = None


def rows(sql, *values):
    """Run one statement, committed at once."""
    global _connection
    if _connection is None or _connection.closed:
        _connection = psycopg2.connect(settings.get("database", "url"))
        _connection.autocommit = True
    with _connection.cursor(cursor_factory=psycopg2.extras.RealDictCursor) as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall() if cursor.description else []


def row(sql, *values):
    return next(iter(rows(sql, *values)), None)


def flag(name):
    """A feature flag's value, or 0."""
    found = row("SELECT value FROM flags WHERE name = %s", name)
    return found["value"] if found else 0
