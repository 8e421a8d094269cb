"""The little of Redis's protocol that we use. The full client doubled the start-up time."""

import socket
from functools import partial
from urllib.parse import unquote, urlsplit


class RedisError(Exception):
    pass


class Redis:
    """Any method is the command of that name. It connects on first use, and after a failure."""

    def __init__(self, url):
        self._url = urlsplit(url)
        self._stream = None

    def __getattr__(self, name):
        return partial(self._command, name.upper())

    def _command(self, *words):
        try:
            if self._stream is None:
                self._connect()
            return self._exchange(*words)
        except BaseException:
            self._stream = None
            raise

    def _connect(self):
        url = self._url
        with socket.create_connection((url.hostname, url.port or 6379)) as connection:
            self._stream = connection.makefile("rwb")
        if login := [unquote(part) for part in (url.username, url.password) if part]:
            self._exchange("AUTH", *login)
        self._exchange("SELECT", url.path[1:] or 0)

    def _exchange(self, *words):
        self._stream.write(b"*%d\r\n" % len(words))
        for word in words:
            encoded = word if isinstance(word, bytes) else str(word).encode()
            self._stream.write(b"$%d\r\n%b\r\n" % (len(encoded), encoded))
        self._stream.flush()
        return self._reply()

    def _reply(self):
        line = self._stream.readline().rstrip()
        kind, rest = line[:1], line[1:]
        if kind == b"+":
            return rest
        if kind == b":":
            return int(rest)
        if kind not in (b"$", b"*"):
            raise RedisError(rest.decode() or "the connection closed")
        if int(rest) < 0:
            return None
        if kind == b"$":
            return self._stream.read(int(rest) + 2)[:-2]
        return [self._reply() for _ in range(int(rest))]
