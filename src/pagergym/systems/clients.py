"""Talk to a host's services from outside, with our own code, trusting nothing that answers."""

from __future__ import annotations

import http.client
import json
import re
import socket
import ssl
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import dataclass, field
from io import BufferedReader
from typing import Any, Protocol

from pagergym.sandbox.keeper import is_readable
from pagergym.systems.keep_alive import lend

MAX_BODY = 2**20


class Reachable(Protocol):
    """A host, from wherever the caller stands."""

    def connect(
        self, port: int, *, seconds: float = ..., source: str = ...
    ) -> AbstractContextManager[socket.socket]:
        """A TCP connection that is cut after `seconds`."""


class UnreachableError(Exception):
    """A store did not answer, or answered with an error."""


@dataclass(frozen=True)
class Reply:
    """An HTTP answer."""

    status: int
    """0 if there was no HTTP answer. `text` then says why."""
    text: str
    headers: Mapping[str, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        """Whether the status is a 2xx."""
        return 200 <= self.status < 300

    @property
    def json(self) -> dict[str, Any]:
        """The body as an object, or an empty one if it is none."""
        try:
            body = json.loads(self.text)
        except (ValueError, RecursionError):
            return {}
        return body if isinstance(body, dict) else {}

    @property
    def problem(self) -> str:
        """What went wrong, in a few words."""
        return f"HTTP {self.status}" if self.status else self.text


def request(
    host: Reachable,
    port: int,
    path: str,
    *,
    server_name: str = "localhost",
    tls: ssl.SSLContext | None = None,
    body: object = None,
    headers: Mapping[str, str] | None = None,
    source: str = "",
    seconds: float = 5,
) -> Reply:
    """GET, or POST `body` as JSON. `source` is the loopback address to come from."""
    payload = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
    sent = {"Host": server_name, "User-Agent": "Mozilla/5.0", "Content-Type": "application/json"}
    method, sent = "GET" if body is None else "POST", sent | dict(headers or {})

    @contextmanager
    def connect() -> Iterator[tuple[socket.socket, http.client.HTTPConnection]]:
        with (
            host.connect(port, seconds=seconds, source=source) as connection,
            closing(http.client.HTTPConnection(server_name)) as client,
        ):
            client.auto_open = False  # it would look the name up on our own machine
            client.sock = (
                tls.wrap_socket(connection, server_hostname=server_name) if tls else connection
            )
            yield connection, client

    def exchange(client: http.client.HTTPConnection) -> Reply:
        client.request(method, path, payload, sent)
        with client.getresponse() as response:
            text = response.read(MAX_BODY).decode(errors="replace")
            if not response.isclosed():  # the rest of the body is still to come
                client.close()
            received = {name.lower(): value for name, value in response.getheaders()}
            return Reply(response.status, text, received)

    try:
        key = (host, port, server_name, tls, source)
        with lend(key, seconds, connect, _is_idle) as line:
            try:
                return exchange(line.client)
            except (ConnectionError, ssl.SSLEOFError):
                # A server may close an idle connection just as we send. Browsers try again too.
                if not line.may_be_stale:
                    raise
                line.client.close()
        with connect() as (_, client):
            return exchange(client)
    except ssl.SSLCertVerificationError as error:
        return Reply(0, f"TLS: {error.verify_message}")
    except ConnectionRefusedError:
        return Reply(0, "connection refused")
    except (OSError, ValueError, http.client.HTTPException):
        return Reply(0, "no answer")


def _is_idle(client: http.client.HTTPConnection) -> bool:
    return client.sock is not None and not is_readable(client.sock.fileno())


class Database:
    """A PostgreSQL connection whose every failure is an `UnreachableError`."""

    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def rows(self, sql: str, **values: object) -> list[tuple[Any, ...]]:
        """Run one statement, with `:name` for each of `values`."""
        try:
            return [tuple(row) for row in self._connection.run(sql, **values) or ()]
        except Exception as error:  # whatever listens there can make a client fail in any way
            raise UnreachableError(_database_message(error)) from error

    def copy(self, sql: str, data: str) -> None:
        """Run a `COPY ... FROM stdin`."""
        self.rows(sql, stream=[data.encode()])


@contextmanager
def database(
    host: Reachable, port: int, name: str, user: str, password: str, seconds: float = 10
) -> Iterator[Database]:
    """Log in with a password."""
    import pg8000.native

    @contextmanager
    def connect() -> Iterator[tuple[socket.socket, Database]]:
        with host.connect(port, seconds=seconds) as connection:
            try:
                client = pg8000.native.Connection(
                    user, database=name, password=password, sock=connection, ssl_context=False
                )
            except Exception as error:
                raise UnreachableError(_database_message(error)) from error
            try:
                yield connection, Database(client)
            finally:
                with suppress(Exception):
                    client.close()

    try:
        with lend((host, port, name, user, password), seconds, connect, _is_reset) as line:
            yield line.client
    except OSError as error:
        raise UnreachableError(str(error)) from error


def _is_reset(session: Database) -> bool:
    """It fails within a transaction, so a session that holds locks is closed and frees them."""
    with suppress(UnreachableError):
        session.rows("DISCARD ALL")
        return True
    return False


def redis(host: Reachable, port: int, password: str | None, *words: object) -> Any:
    """One command. Its few lines of protocol are ours, so that what we read stays bounded."""
    login = [] if password is None else [("AUTH", password)]
    try:
        with host.connect(port) as connection, connection.makefile("rb") as replies:
            connection.sendall(b"".join(encode_redis_command(*c) for c in (*login, words)))
            return [_read_redis_reply(replies) for _ in (*login, words)][-1]
    except (OSError, ValueError, RecursionError, OverflowError) as error:
        raise UnreachableError(str(error)) from error


def encode_redis_command(*words: object) -> bytes:
    """A command as Redis reads it from a client, or from its append-only file."""
    encoded = [str(word).encode() for word in words]
    return b"*%d\r\n" % len(encoded) + b"".join(b"$%d\r\n%b\r\n" % (len(w), w) for w in encoded)


def port_number(written: list[str], default: int) -> int:
    """The last of the ports that a settings file names, if it is one."""
    found = re.fullmatch(r"[0-9]{1,5}", written[-1].strip()) if written else None
    return int(found[0]) if found and int(found[0]) < 2**16 else default


def _read_redis_reply(replies: BufferedReader) -> Any:
    line = replies.readline(4096).decode(errors="replace").rstrip("\r\n")
    kind, rest = line[:1], line[1:]
    if kind == "+":
        return rest
    if kind not in (":", "$", "*"):
        raise UnreachableError(rest or "no answer")
    number = int(rest)
    if kind == ":":
        return number
    if number < 0:
        return None
    if kind == "*":
        return [_read_redis_reply(replies) for _ in range(number)]
    if number > 16 * MAX_BODY:
        raise UnreachableError("the answer is too long")
    return replies.read(number + 2)[:-2].decode(errors="replace")


def _database_message(error: Exception) -> str:
    fields = error.args[0] if error.args else None
    return str(fields.get("M") if isinstance(fields, dict) else error)[:200]
