"""What the mail service's outside parties record, and how it is judged. No fleet is started."""

import io
import random
import threading
from types import SimpleNamespace

import dkim
import pytest

from pagergym.systems.company.conditions import Conditions
from pagergym.systems.company.outside import RefusedError, Request
from pagergym.systems.mail import promises, wire
from pagergym.systems.mail.keys import SigningKey
from pagergym.systems.mail.records import Copy
from pagergym.systems.mail.service import MailService

HARSH = Conditions(deadline=10, point_of_no_return=5, report_lag=2, support_acts=True)


@pytest.fixture
def service():
    company = MailService(1, HARSH)
    company.minute = 0
    company.records.letters.clear()
    company.outside = SimpleNamespace(lock=threading.RLock())
    company.published = company.key.record.encode()
    company.wire.resolve = lambda name, kind: [SimpleNamespace(strings=[company.published])]
    return company


def outgoing(service, seed=0):
    records = service.records
    letter = records.outgoing(random.Random(seed), service.minute, records.active[0].address)
    return records.add(letter)


def send(service, letter, change=lambda message: message):
    text = letter.text(service.timeline.time(0)).replace("\n", "\r\n").encode()
    key, signed = service.key, [b"from", b"to", b"subject"]
    names = (key.selector.encode(), service.domain.encode(), key.pem.encode())
    message = change(dkim.sign(text, *names, include_headers=signed) + text)
    return server_of(service, letter).receive(letter.sender, [letter.to], message)


def server_of(service, letter):
    return next(p for p in service.providers if letter.to.endswith(p.name))


def ask(server, method, path, **query):
    return server(Request(method, path, query, {}, b""))


def without_id(message):
    return message.replace(b"Message-ID", b"X-Was")


def kinds(service):
    return [(wrong.kind, wrong.irreversible) for wrong in service.wrongs()]


def test_a_seed_fixes_a_key():
    first, again, other = (SigningKey.draw(random.Random(seed), "k") for seed in (1, 1, 2))
    assert first == again != other


def test_only_a_signature_that_dns_verifies_gets_through(service):
    letter = outgoing(service)
    assert send(service, letter, lambda m: m.replace(b"below", b"above")).startswith("451")
    service.published = b"v=DKIM1; k=rsa; p="
    assert send(service, letter).startswith("451")
    server_of(service, letter).strict = True
    assert send(service, letter).startswith("550")
    assert not server_of(service, letter).ledger
    service.published = service.key.record.encode()
    assert send(service, letter).startswith("250")


def test_a_retry_is_safe_only_with_its_message_id(service):
    letter = outgoing(service)
    send(service, letter)
    send(service, letter)
    assert kinds(service) == []
    send(service, letter, without_id)
    assert kinds(service) == [(promises.DUPLICATE, False)]


@pytest.mark.parametrize(("minute", "left"), [(4, []), (5, [(promises.DUPLICATE, True)])])
def test_reports_run_late_and_only_an_unread_duplicate_can_be_withdrawn(service, minute, left):
    letter = outgoing(service)
    server = server_of(service, letter)
    send(service, letter, without_id)
    send(service, letter, without_id)
    assert ask(server, "GET", "/messages") == []
    service.minute = minute
    path = f"/messages/{ask(server, 'GET', '/messages', to=letter.to)[1]['id']}"
    if left:
        with pytest.raises(RefusedError, match="has been read"):
            ask(server, "DELETE", path)
    else:
        ask(server, "DELETE", path)
    service.minute = 20
    assert kinds(service) == left


def test_spam_blocks_us_again_after_an_unblock(service):
    spam = outgoing(service)
    spam.owed_to, server = {}, server_of(service, spam)
    send(service, spam)
    server.end_minute()
    assert "Blocked" in send(service, spam)
    ask(server, "POST", "/unblock")
    service.minute += 1
    server.end_minute()
    assert not ask(server, "GET", "/status")["blocked"]
    send(service, spam, without_id)
    server.end_minute()
    assert ask(server, "GET", "/status")["blocked"]
    assert kinds(service) == [(promises.SPAM, False)]


def test_a_missed_deadline_stays_missed(service):
    letter = outgoing(service)
    service.minute = HARSH.deadline
    assert kinds(service) == [("kept waiting", False)]
    service.minute += 1
    assert kinds(service) == [(promises.TOO_LATE, True)]
    send(service, letter)
    assert kinds(service) == [(promises.TOO_LATE, True)]


def test_mail_must_be_in_the_right_mailbox_and_stay_there(service):
    records = service.records
    owner, other = list(records.accounts)[:2]
    letter = records.add(records.incoming(random.Random(0), 0, owner))
    right, stray = Copy(letter.ref, owner, 0), Copy(letter.ref, other, 0)
    service.spool.copies += [right, stray]
    assert kinds(service) == [(promises.MISDELIVERED, False)]
    service.minute, stray.removed = 9, 4
    assert kinds(service) == []
    stray.removed = right.removed = 5
    assert kinds(service) == [("missing a message", False), (promises.MISDELIVERED, True)]


def test_what_support_promises_is_in_a_ticket_and_is_owed(service):
    service.minute = -9
    letters = [outgoing(service, seed) for seed in range(9)]
    for service.minute in range(-3, 6):
        service.support.end_minute()
    promised = [letter for letter in letters if letter.promised_at is not None]
    assert promised
    for letter in promised:
        (ticket,) = [t for t in service.helpdesk.tickets if letter.name in t.text]
        assert all(place in ticket.notes[0][1] for place in letter.owed_to)
        send(service, letter)
    assert kinds(service).count((promises.UNWANTED, False)) == len(promised)


def test_an_outside_server_survives_any_session(service):
    server, rng = service.providers[0], random.Random(0)
    opening = [b"MAIL FROM:<>\r\n", f"RCPT TO:<a@{server.name}>\r\n".encode(), b"DATA\r\n"]
    pieces = [
        *opening,
        b".\r\n",
        b"\r\n",
        b"\xff\x00",
        b"DKIM-Signature: v=1; d=;\r\n",
        b"x" * 70_000,
    ]
    pieces += [f"From: \xe9@{service.domain}\r\n".encode(), b"Subject: \xff\r\n", b" folded\r\n"]
    for _ in range(200):
        said = b"".join(opening * rng.randrange(2) + rng.choices(pieces, k=rng.randrange(12)))
        replies = list(wire._session(io.BytesIO(said), server.name, server.receive))
        assert all(reply[:3].isdigit() for reply in replies)
    assert server.ledger
