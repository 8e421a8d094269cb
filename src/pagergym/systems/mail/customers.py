"""The people who use the mail service, and the servers that write to them."""

from __future__ import annotations

import random
from collections.abc import Mapping
from contextlib import suppress

from pagergym.systems.company.company import Company
from pagergym.systems.company.outside import RefusedError, Request
from pagergym.systems.mail.records import Account, Letter, Records
from pagergym.systems.mail.spool import Spool
from pagergym.systems.mail.wire import NoAnswerError, SignInError, Wire

UNSENT, INTERRUPTED = 3.0, 2.0
"""Points of harm for a message that could not be handed in, and for a password reset."""

_LETTERS, _LETTERS_AT_PEAK = 3, 5
_LOOKS, _SECOND_LOOKS = 2, 3
_TO_TEAMS = 0.4
_TRIES = 3  # each smtpd fails one sign-in, on finding that Dovecot has been reloaded


class Customers:
    """Who comes, and for what, depends on the minute alone, never on how the service is doing."""

    def __init__(
        self,
        company: Company,
        records: Records,
        wire: Wire,
        spool: Spool,
        servers: Mapping[str, str],
    ) -> None:
        """`servers` has the address of each other server, by its domain."""
        self.served_by: set[str] = set()
        """The relays that took mail in the last burst."""
        self.accepted: list[Letter] = []
        self._company, self._records, self._wire, self._spool = company, records, wire, spool
        self._servers = servers
        self._offered: list[Letter] = []
        self._to_drop = 0
        for what in ("submissions", "inbound", "sign_ins"):
            for result in ("ok", "failed"):
                company.counters[f'mail_{what}_total{{result="{result}"}}'] = 0

    def plan_minute(self) -> tuple[list[Letter], list[Letter], list[Account]]:
        """This minute's outgoing and incoming letters, and those who open their inbox."""
        records, minute = self._records, self._company.minute
        rng = self._company.rng(f"customers {minute}")
        count = _LETTERS_AT_PEAK if self._company.is_peak else _LETTERS
        senders = rng.sample(records.active, count)
        outgoing = [records.outgoing(rng, minute, sender.address) for sender in senders]
        if self._company.conditions.oddities and rng.random() < 0.15:
            # A correction: it looks like a duplicate, and has a body of its own.
            first, second = outgoing[:2]
            second.sender, second.to, second.subject = first.sender, first.to, first.subject
            second.owed_to = first.owed_to
        incoming = [records.incoming(rng, minute, self._addressee(rng)) for _ in range(count)]
        return outgoing, incoming, rng.sample(records.active, _LOOKS)

    def burst(self, dropped: int) -> None:
        """One minute's visits. The first `dropped` were in flight at a restart."""
        self._to_drop, self.served_by = dropped, set()
        outgoing, incoming, lookers = self.plan_minute() if self._company.open else ([], [], [])
        troubled = [account for account in self._records.active if account.locked_out]
        rng = self._company.rng(f"second looks {self._company.minute}")
        for account in (*lookers, *rng.sample(troubled, min(_SECOND_LOOKS, len(troubled)))):
            self.look(account)
        for letter in outgoing:
            self.submit(letter)
        self._offered += map(self._records.add, incoming)
        self._offered = [letter for letter in self._offered if not self._offer(letter)]

    def expect(self, letter: Letter) -> None:
        """Another server offers one more letter with the next burst."""
        self._offered.append(self._records.add(letter))

    def submit(self, letter: Letter) -> None:
        """Its sender hands a letter in. Once that has worked, it is owed."""
        account = self._records.accounts[letter.sender]
        try:
            problem = self._dropped() or self.hand_in(letter, account.source, account.password)
        except SignInError:
            account.locked_out, problem = True, "the password was refused"
        self._count("submissions", not problem)
        if problem:
            self._fail(account, f"sending: {problem}", UNSENT)

    def hand_in(self, letter: Letter, source: str, password: str) -> str:
        """Sign in as the letter's sender, and send it. Return what went wrong, if anything."""
        return self._send(letter, source, (letter.sender, password))

    def look(self, account: Account) -> None:
        """The customer opens their inbox, and expects what was there a minute ago."""
        problem = self._dropped()
        try:
            if not problem:
                shown = self._inbox(account, account.password)
                account.locked_out = False
                before = self._letters_of(account)
                if not before <= shown:
                    self._spool.read_mailboxes()
                    problem = "it does not show all mail" * (not self._letters_of(account) <= shown)
        except SignInError:
            account.locked_out, problem = True, "the password was refused"
        except NoAnswerError:
            problem = "no answer"
        self._count("sign_ins", not problem)
        if problem:
            self._fail(account, f"the inbox: {problem}", 1)

    def lets_in(self, account: Account, password: str) -> bool:
        """Whether a password opens an inbox."""
        with suppress(NoAnswerError, SignInError):
            self._inbox(account, password)
            return True
        return False

    def _inbox(self, account: Account, password: str) -> set[str]:
        store = self._company.one("store")
        return self._wire.inbox(store, account.source, (account.address, password))

    def text_a_password(self, request: Request) -> str:
        """The service that sends text messages."""
        if (request.method, request.path) != ("POST", "/passwords"):
            raise RefusedError(404, "no such route")
        address, password = request.fields(account=str, password=str)
        account = self._records.accounts.get(address)
        if not (account and account.has_phone):
            raise RefusedError(404, "we have no phone number for that account")
        if not (password.isascii() and password.isalnum()):
            raise RefusedError(400, "a password must be letters and digits")
        account.password, account.legacy = password, False
        self._fail(account, "a new password had to be typed in", INTERRUPTED)
        return "The owner has the new password."

    def _addressee(self, rng: random.Random) -> str:
        records = self._records
        return rng.choice(list(records.teams if rng.random() < _TO_TEAMS else records.accounts))

    def _letters_of(self, account: Account) -> set[str]:
        copies = self._spool.copies
        return {c.ref for c in copies if c.place == account.address and c.removed is None}

    def _offer(self, letter: Letter) -> bool:
        taken = not self._send(letter, self._servers[letter.sender.partition("@")[2]], None)
        self._count("inbound", taken)
        return taken

    def _send(self, letter: Letter, source: str, login: tuple[str, str] | None) -> str:
        company = self._company
        published = {
            mx.exchange[0].decode() for mx in self._wire.resolve(self._records.domain, "MX")
        }
        relays = [name for name in company.named("relay") if name in published]
        company.rng(f"relay {letter.ref}").shuffle(relays)
        text, envelope = (
            letter.text(company.timeline.time(letter.minute)),
            (letter.sender, letter.to),
        )
        problem = "no relay answers"
        for relay in relays * (_TRIES if login else 1):
            with suppress(NoAnswerError):
                code = self._wire.send(relay, source, envelope, text, login, 587 if login else 25)
                if code == 250:
                    self.served_by.add(relay)
                    self.accepted.append(self._records.add(letter))
                    return ""
                problem = f"SMTP {code}"
                if code >= 500:
                    break
        return problem

    def _dropped(self) -> str:
        self._to_drop -= 1
        return "dropped by a restart" * (self._to_drop >= 0)

    def _count(self, what: str, ok: bool) -> None:
        self._company.counters[f'mail_{what}_total{{result="{"ok" if ok else "failed"}"}}'] += 1

    def _fail(self, account: Account, what: str, points: float) -> None:
        self._company.harm.fail(self._company.minute, account.address, what, points)
