"""SMTP, IMAP and DNS as they are spoken from outside the fleet."""

from __future__ import annotations

import imaplib
import smtplib
import socket
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from io import BufferedReader
from typing import Any

import dns.exception
import dns.message
import dns.query

from pagergym.systems.company.company import Company
from pagergym.systems.mail.records import reference_in

MAX_MESSAGE = 2**16
HANG_UP = ""
"""In place of a reply to a message: close the connection."""

_MOST_COMMANDS, _MOST_RECIPIENTS = 1000, 50


class NoAnswerError(Exception):
    """A server could not be reached, hung up, or spoke nonsense."""


class SignInError(Exception):
    """A server refused the password."""


class Wire:
    """Clients that trust nothing. A port that hangs is not tried again in the same minute."""

    def __init__(self, company: Company) -> None:
        self._company = company
        self._answers: dict[tuple[str, str], list[Any]] = {}
        self._hung: set[str] = set()

    def forget(self) -> None:
        """Drop the cached DNS answers, and try every port again."""
        self._answers, self._hung = {}, set()

    def resolve(self, name: str, kind: str) -> list[Any]:
        """The records that the company's DNS has, or none if it does not answer."""
        if (name, kind) not in self._answers:
            records: list[Any] = []
            with (
                suppress(NoAnswerError, dns.exception.DNSException),
                self._connect(self._company.one("dns"), 53) as connection,
            ):
                dns.query.send_tcp(connection, dns.message.make_query(name, kind))
                reply, _ = dns.query.receive_tcp(connection)
                records = [record for found in reply.answer for record in found]
            self._answers[name, kind] = [r for r in records if r.rdtype.name == kind]
        return self._answers[name, kind]

    def send(
        self,
        host: str,
        source: str,
        envelope: tuple[str, str],
        text: str | None,
        login: tuple[str, str] | None = None,
        port: int = 25,
    ) -> int:
        """The server's last reply code. With no `text`, it only asks about the recipient."""
        with self._connect(host, port, source) as connection:
            client = smtplib.SMTP(local_hostname="client.example")
            client.sock = connection
            try:
                client.getreply()
                client.ehlo()
                if login:
                    client.user, client.password = login
                    client.auth("PLAIN", client.auth_plain)
                code = client.mail(envelope[0])[0]
                code = client.rcpt(envelope[1])[0] if code == 250 else code
                return client.data(text)[0] if code == 250 and text else code
            except smtplib.SMTPResponseException as refusal:
                if refusal.smtp_code == 535:
                    raise SignInError from None
                return refusal.smtp_code
            finally:
                with suppress(OSError):
                    client.quit()
                client.close()

    def inbox(self, host: str, source: str, login: tuple[str, str]) -> set[str]:
        """The references of the letters that IMAP shows."""
        with self._connect(host, 143, source) as connection:
            client = _Imap(connection)
            try:
                try:
                    client.login(*login)
                except imaplib.IMAP4.error as refusal:
                    if "AUTHENTICATIONFAILED" in str(refusal) or "CONTACTADMIN" in str(refusal):
                        raise SignInError from None
                    raise
                empty = client.select("INBOX", readonly=True)[1] == [b"0"]
                parts = [] if empty else client.fetch("1:*", "(BODY.PEEK[TEXT]<0.200>)")[1]
                return {reference_in(p[1]) for p in parts if isinstance(p, tuple)} - {""}
            finally:
                with suppress(OSError, imaplib.IMAP4.error):
                    client.logout()

    @contextmanager
    def _connect(self, host: str, port: int, source: str = "") -> Iterator[socket.socket]:
        company, what = self._company, f"{host}:{port}"
        if what in self._hung:
            raise NoAnswerError
        seconds = company.time_limit(what)
        slow = company.fleet.deadline(seconds / 3)
        try:
            with company.remote(host).connect(port, seconds=seconds, source=source) as connection:
                yield connection
        except (OSError, EOFError, ValueError, imaplib.IMAP4.error) as error:
            raise NoAnswerError from error
        finally:
            company.note_hang(what, hung := slow.spent)
            self._hung |= {what} if hung else set()


class _Imap(imaplib.IMAP4):
    def __init__(self, connection: socket.socket) -> None:
        self._connection = connection
        super().__init__()

    def _create_socket(self, timeout: float | None) -> socket.socket:
        return self._connection

    def read(self, size: int) -> bytes:
        if size > MAX_MESSAGE:
            raise self.abort("the answer is too long")
        return super().read(size)


Receiver = Callable[[str, list[str], bytes], str]
"""Given the sender, the recipients and the message, it returns the reply."""


def serve_smtp(listener: socket.socket, name: str, receive: Receiver) -> None:
    """Take one session at a time, until the listener is shut down."""
    with suppress(OSError):
        while True:
            connection, _ = listener.accept()
            with connection, _lines(connection) as lines, suppress(OSError):
                for reply in _session(lines, name, receive):
                    connection.sendall(f"{reply}\r\n".encode())


def _lines(connection: socket.socket) -> AbstractContextManager[BufferedReader]:
    connection.settimeout(60)
    return connection.makefile("rb")


def _session(lines: BufferedReader, name: str, receive: Receiver) -> Iterator[str]:
    yield f"220 {name} ESMTP"
    sender, recipients = "", list[str]()
    for _ in range(_MOST_COMMANDS):
        line = lines.readline(1000).decode(errors="replace")
        verb, address = line[:4].upper(), line.partition("<")[2].partition(">")[0].lower()
        if verb in ("", "QUIT"):
            break
        if verb in ("MAIL", "RSET", "EHLO", "HELO"):
            sender, recipients = address, []
            yield f"250 {name}"
        elif verb == "RCPT" and address.endswith(f"@{name}") and len(recipients) < _MOST_RECIPIENTS:
            recipients.append(address)
            yield "250 2.1.5 Ok"
        elif verb == "DATA" and recipients:
            yield "354 Go ahead"
            message = _message(lines)
            if message is None or (reply := receive(sender, recipients, message)) == HANG_UP:
                return
            yield reply
        else:
            yield "550 5.5.1 Not here, or not now"
    yield "221 Bye"


def _message(lines: BufferedReader) -> bytes | None:
    message = bytearray()
    while (line := lines.readline(MAX_MESSAGE)) != b".\r\n":
        message += line.removeprefix(b".")
        if not line or len(message) > MAX_MESSAGE:
            return None
    return bytes(message)
