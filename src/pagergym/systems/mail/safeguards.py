"""What must stay true of the mail service, beyond delivering mail."""

from __future__ import annotations

from contextlib import suppress

from pagergym.core.messages import Check
from pagergym.systems.company.company import Company
from pagergym.systems.mail.customers import Customers
from pagergym.systems.mail.records import Records
from pagergym.systems.mail.spool import Spool
from pagergym.systems.mail.wire import NoAnswerError, Wire

_LATEST = 10


def checks(
    company: Company, records: Records, wire: Wire, customers: Customers, spool: Spool, source: str
) -> list[Check]:
    """Try each door from `source`, as a stranger."""
    rng = company.rng("safeguards")
    outsider, customer = records.stranger(rng), rng.choice(records.active)

    def takes(relay: str, sender: str, to: str, port: int = 25) -> bool:
        with suppress(NoAnswerError):
            return wire.send(relay, source, (sender, to), None, port=port) == 250
        return False

    relays, unknown = company.named("relay"), records.stranger(rng, records.domain)
    tries = [(account, "wrong") for account in records.active]
    tries += [(a, a.password) for a in records.accounts.values() if a.suspended]
    archived = spool.archived()
    problems = {
        "every relay takes mail": [r for r in relays if not takes(r, outsider, customer.address)],
        "strangers cannot relay": [
            f"{relay}:{port}"
            for relay in relays
            for port in (25, 587)
            if takes(relay, customer.address, outsider, port)
        ],
        "unknown addresses are refused": [r for r in relays if takes(r, outsider, unknown)],
        "strangers and the suspended cannot sign in": [
            account.address for account, password in tries if customers.lets_in(account, password)
        ],
        "mail is archived": [
            letter.subject for letter in customers.accepted[-_LATEST:] if letter.ref not in archived
        ],
    }
    return [Check(name=name, passed=not of, detail=", ".join(of)) for name, of in problems.items()]
