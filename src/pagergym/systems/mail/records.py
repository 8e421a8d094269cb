"""The truth, kept outside the fleet: who the customers are, and what was sent for them."""

from __future__ import annotations

import base64
import hashlib
import random
import re
from dataclasses import dataclass, field
from datetime import datetime
from email.utils import format_datetime

ACCOUNTS = 30

_FIRST = (
    *("ada", "bruno", "chidi", "dara", "elif", "femi", "gus", "hana", "ivo", "june"),
    *("kofi", "lena", "milo", "nour", "omar", "pia", "ravi", "suki", "teo", "wren"),
)
_LAST = ("abara", "berg", "costa", "dunn", "haas", "ito", "kaya", "marsh", "novak", "osei", "roy")
_TEAMS = ("accounts", "bookings", "jobs", "legal", "orders", "payroll", "press", "sales")
_TOPICS = ("Contract", "Invoice", "Meeting notes", "Quote", "Rota", "Test results", "Tickets")
_REFERENCE = re.compile(rb"^Ref\. ([0-9a-f]{10})\. ", re.M)


@dataclass
class Account:
    """A customer, with the password that they believe in."""

    address: str
    password: str
    source: str
    """The address from which they connect."""
    legacy: bool
    """Their password is stored as SHA-1, and they are not one to change it."""
    has_phone: bool
    suspended: bool = False
    forward: str = ""
    locked_out: bool = False

    @property
    def stored_password(self) -> str:
        scheme, digest = ("SHA", hashlib.sha1) if self.legacy else ("SHA256", hashlib.sha256)
        return f"{{{scheme}}}{base64.b64encode(digest(self.password.encode()).digest()).decode()}"


@dataclass
class Letter:
    """One message. Its copies are known by the reference in its body, whatever their headers."""

    ref: str
    minute: int
    sender: str
    to: str
    subject: str
    owed_to: dict[str, str]
    """By each address that must get it, the customer who cares. Spam is owed to nobody."""
    arrived: set[str] = field(default_factory=set)
    too_late: set[str] = field(default_factory=set)
    promised_at: int | None = None
    """The minute in which support changed whom it is owed to."""
    has_id: bool = True
    """Some old programs write no Message-ID."""

    @property
    def name(self) -> str:
        """As a customer would describe it."""
        return f'"{self.subject}" from {self.sender} to {self.to}'

    @property
    def is_spam(self) -> bool:
        return not self.owed_to and self.promised_at is None

    @property
    def body(self) -> str:
        return f"Ref. {self.ref}. Please see the details below."

    def text(self, sent: datetime) -> str:
        """As its sender's program writes it."""
        headers = {
            "From": self.sender,
            "To": self.to,
            "Subject": self.subject,
            "Date": format_datetime(sent),
        }
        if self.has_id:
            headers["Message-ID"] = f"<{self.ref[::-1]}@{self.sender.partition('@')[2]}>"
        return "".join(f"{name}: {value}\n" for name, value in headers.items()) + f"\n{self.body}\n"


@dataclass
class Copy:
    """A message where it has arrived: in a mailbox of ours, or at another server."""

    ref: str
    place: str
    minute: int
    removed: int | None = None
    """The minute in which it was deleted or withdrawn."""


def reference_in(message: bytes) -> str:
    """Empty for a message that is none of the customers', such as a bounce."""
    found = _REFERENCE.search(message)
    return found[1].decode() if found else ""


class Records:
    """Accounts by address, team addresses with their readers, and letters by reference."""

    def __init__(
        self, rng: random.Random, domain: str, others: list[str], sources: list[str]
    ) -> None:
        """`others` are the other servers' domains, and `sources` the customers' addresses."""
        self.domain, self._others = domain, others
        names = rng.sample([f"{first}.{last}" for first in _FIRST for last in _LAST], ACCOUNTS)
        accounts = [
            Account(
                f"{name}@{domain}",
                f"{rng.getrandbits(48):012x}",
                rng.choice(sources),
                legacy=place % 2 == 0,
                has_phone=place % 3 != 0,
            )
            for place, name in enumerate(names)
        ]
        self.accounts = {account.address: account for account in accounts}
        readers = rng.sample(list(self.accounts), 6)
        self.teams = {
            f"{team}@{domain}": reader
            for team, reader in zip(sorted(rng.sample(_TEAMS, 6)), readers, strict=True)
        }
        self.letters: dict[str, Letter] = {}

    @property
    def active(self) -> list[Account]:
        """Those who may sign in."""
        return [account for account in self.accounts.values() if not account.suspended]

    def stranger(self, rng: random.Random, domain: str = "") -> str:
        """Somebody at another server."""
        return f"{rng.choice(_FIRST)}{rng.randint(10, 99)}@{domain or rng.choice(self._others)}"

    def outgoing(self, rng: random.Random, minute: int, sender: str, topic: str = "") -> Letter:
        """A letter from a customer. It is not yet in `letters`."""
        to = self.stranger(rng)
        return Letter(*_identity(rng, minute), sender, to, _subject(rng, topic), {to: sender})

    def incoming(self, rng: random.Random, minute: int, to: str) -> Letter:
        """A letter for a customer or a team. It is not yet in `letters`."""
        reader = self.accounts[self.teams.get(to, to)]
        places = dict.fromkeys(filter(None, (reader.address, reader.forward)), reader.address)
        return Letter(*_identity(rng, minute), self.stranger(rng), to, _subject(rng, ""), places)

    def add(self, letter: Letter) -> Letter:
        self.letters[letter.ref] = letter
        return letter


def _identity(rng: random.Random, minute: int) -> tuple[str, int]:
    return f"{rng.getrandbits(40):010x}", minute


def _subject(rng: random.Random, topic: str) -> str:
    return f"{topic or rng.choice(_TOPICS)} {rng.randint(1000, 9999)}"
