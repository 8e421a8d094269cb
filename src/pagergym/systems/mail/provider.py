"""Another company's mail server, with its own ledger and a postmaster API."""

from __future__ import annotations

import email
import hashlib
import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import dkim

from pagergym.systems.company.company import Company
from pagergym.systems.company.outside import RefusedError, Request
from pagergym.systems.mail.records import Copy, Records, reference_in
from pagergym.systems.mail.wire import HANG_UP

RESULTS = ("sent", "deferred", "bounced", "lost connection")
MAX_MESSAGES = 5000
POSTMASTERS = "other mail servers"

SETBACKS = """
A server may take a message, and then doubt it. Its `state` is then `quarantined`, and the recipient
has nothing until `POST /messages/ID/release`. Support does that, but not during an outage.
"""

_TOOK_EFFECT = 0.75
_QUIET = logging.Logger("dkim", logging.CRITICAL)
_SHOWN = 200
_REPORTED = "0123456789ab"
"""Recipients report the spam whose reference starts so: three in four."""


@dataclass
class Received(Copy):
    """A line of the ledger."""

    id: str = ""
    sender: str = ""
    subject: str = ""
    message_id: str = ""
    preview: str = ""
    quarantined: bool = False


class Provider:
    """Call it as an HTTP service, and give `receive` what arrives by SMTP."""

    def __init__(
        self, company: Company, records: Records, name: str, txt: Callable[[str], bytes]
    ) -> None:
        """`txt` looks up a text record in the company's DNS."""
        self.name = name
        self.ledger: list[Received] = []
        self.blocked = ""
        """Why, if it defers all our mail."""
        self.closed = False
        self.strict = False
        """Whether a revoked key makes it bounce a message, rather than defer it."""
        self.drop_rate = 0.0
        self.to_drop: set[str] = set()
        """The references of messages that it will take at the next try, and then hang up on."""
        self.last_key = b""
        """The DNS record that verified the latest message."""
        self._company, self._records, self._txt = company, records, txt
        self._tries: Counter[str] = Counter()
        for result in RESULTS:
            self.count(result, 0)

    def count(self, result: str, messages: int = 1) -> None:
        series = f'mail_outbound_total{{server="{self.name}",result="{result}"}}'
        self._company.counters[series] += messages

    def receive(self, sender: str, recipients: list[str], message: bytes) -> str:
        """The SMTP reply."""
        assert self._company.outside
        with self._company.outside.lock:
            reply = self._refusal(message) or self._take(recipients, message)
            self.count({"2": "sent", "4": "deferred", "5": "bounced"}.get(reply[:1], RESULTS[-1]))
            return reply

    def take_directly(self, recipient: str, message: bytes) -> None:
        """Mail that comes from elsewhere than the company's relays."""
        if not self._unsigned(message):
            self._file(recipient, message)

    def end_minute(self) -> None:
        """Judged once a minute, so that the order of a minute's messages does not matter."""
        company = self._company
        taken = sorted((r for r in self.ledger if r.minute == company.minute), key=lambda r: r.id)
        if any(map(self._is_spam, taken)):
            self.blocked = self.blocked or "unusual volume from your domain"
        elif company.minute in company.setback_minutes(POSTMASTERS):
            self._quarantine_one(taken)

    @property
    def delivered(self) -> list[Received]:
        """The part of the ledger that has reached a recipient."""
        return [received for received in self.ledger if not received.quarantined]

    def __call__(self, request: Request) -> object:
        match request.method, request.path.split("/")[1:]:
            case "GET", ["status"]:
                return {"blocked": bool(self.blocked), "reason": self.blocked}
            case "POST", ["unblock"]:
                self.blocked = ""
                return {"blocked": False}
            case "GET", ["messages"]:
                return self._report(request)
            case "DELETE", ["messages", wanted]:
                return self._withdraw(wanted)
            case "POST", ["messages", wanted, "release"]:
                received = self._find(wanted)
                received.quarantined = False
                return {"id": received.id, "state": self._state(received)}
        raise RefusedError(404, "no such route")

    def _quarantine_one(self, taken: list[Received]) -> None:
        """A new one, so that there is time to release it."""
        company = self._company
        for received in taken:
            letter = self._records.letters.get(received.ref)
            if (
                letter
                and letter.minute == company.minute
                and letter.sender in self._records.accounts
            ):
                received.quarantined = True
                company.helpdesk.ticket(
                    company.minute + 4, letter.sender, f"{letter.name} has not arrived."
                )
                return

    def _refusal(self, message: bytes) -> str:
        if self.closed or len(self.ledger) >= MAX_MESSAGES:
            return "421 4.3.2 Service not available, try again later"
        if self.blocked:
            return f"451 4.7.28 Blocked: {self.blocked}. See http://{self.name}/status"
        return self._unsigned(message)

    def _unsigned(self, message: bytes) -> str:
        domain, keys = self._records.domain, []
        is_bounce = not reference_in(message)  # Postfix signs none of its own
        if is_bounce or domain not in str(email.message_from_bytes(message)["From"]).lower():
            return ""

        def look_up(name: bytes, timeout: float = 0) -> bytes:
            ours = name.lower().endswith(f"._domainkey.{domain}.".encode())
            keys.append(self._txt(name.decode(errors="replace")) if ours else b"")
            return keys[-1]

        try:
            if dkim.verify(message, _QUIET, look_up):
                self.last_key = keys[-1]
                return ""
        except Exception:  # the message and the key are the agent's, and may break it in any way
            return "451 4.7.20 The DKIM signature cannot be read"
        if keys and keys[-1].endswith(b"p="):
            return f"{'550 5' if self.strict else '451 4'}.7.20 The DKIM key has been revoked"
        return f"451 4.7.20 No valid DKIM signature for {domain}"

    def _take(self, recipients: list[str], message: bytes) -> str:
        # Drawn for each message and try, and never thrice running, or luck could miss a deadline.
        ref = reference_in(message)
        what, forced = f"{ref} {recipients[0]}", ref in self.to_drop
        self.to_drop.discard(ref)
        self._tries[what] += 1
        rng = self._company.rng(f"{self.name} {what} {self._tries[what]}")
        dropped = rng.random() < self.drop_rate and self._tries[what] % 3 != 0
        if forced or not dropped or rng.random() < _TOOK_EFFECT:
            for recipient in recipients:
                self._file(recipient, message)
        return HANG_UP if forced or dropped else "250 2.0.0 Ok"

    def _file(self, recipient: str, message: bytes) -> None:
        parsed, ref = email.message_from_bytes(message), reference_in(message)
        sender, subject, message_id = (
            str(parsed.get(name, ""))[:_SHOWN] for name in ("From", "Subject", "Message-ID")
        )
        theirs = [r for r in self.ledger if r.place == recipient]
        if not (
            message_id and any(r.message_id == message_id and r.removed is None for r in theirs)
        ):
            number = hashlib.sha256(f"{recipient} {ref} {len(theirs)}".encode()).hexdigest()[:10]
            body = message.partition(b"\r\n\r\n")[2]
            preview = body.partition(b"\r\n")[0][:_SHOWN].decode(errors="replace")
            facts = (f"m{number}", sender, subject, message_id, preview)
            self.ledger.append(Received(ref, recipient, self._company.minute, None, *facts))

    def _is_spam(self, received: Received) -> bool:
        letter = self._records.letters.get(received.ref)
        return bool(letter and letter.is_spam)

    def _state(self, received: Received) -> str:
        if received.quarantined and received.removed is None:
            return "quarantined"
        read = self._company.minute - received.minute >= self._company.conditions.point_of_no_return
        return "withdrawn" if received.removed is not None else "read" if read else "unread"

    def _report(self, request: Request) -> list[dict[str, object]]:
        for name in request.query.keys() - {"from", "to"}:
            raise RefusedError(400, f"the list takes from and to, and not {name[:40]}")
        company = self._company
        rows: list[dict[str, object]] = [
            {
                "id": r.id,
                "time": company.timeline.clock(r.minute),
                "from": r.sender,
                "to": r.place,
                "subject": r.subject,
                "message_id": r.message_id,
                "preview": r.preview,
                "reported_as_spam": self._is_spam(r) and r.ref[0] in _REPORTED,
                "state": self._state(r),
            }
            for r in sorted(self.ledger, key=lambda r: (r.minute, r.id))
            if r.minute + company.conditions.report_lag <= company.minute
        ]
        return [row for row in rows if all(row[k] == v for k, v in request.query.items())]

    def _find(self, wanted: str) -> Received:
        received = next((r for r in self.ledger if r.id == wanted), None)
        if not received:
            raise RefusedError(404, "no such message")
        return received

    def _withdraw(self, wanted: str) -> dict[str, str]:
        received = self._find(wanted)
        if self._state(received) == "read":
            raise RefusedError(409, "it has been read")
        if received.removed is None:
            received.removed = self._company.minute
        return {"id": received.id, "state": "withdrawn"}
