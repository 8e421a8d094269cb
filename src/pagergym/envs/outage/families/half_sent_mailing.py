"""A mail run that died, after sending or before."""

from __future__ import annotations

from contextlib import suppress

from pagergym.core.policy import Moves
from pagergym.envs.outage.families._mail import MailFault
from pagergym.envs.outage.family import family
from pagergym.envs.outage.responder import Responder
from pagergym.systems.company.company import CommandError
from pagergym.systems.company.databases import copy_statements
from pagergym.systems.mail.promises import DUPLICATE

_TOOL, _LOCK = "tools/send-mailings", "/var/tmp/send-mailings.lock"
_EACH = """    status=0
    submit "$sender" "$recipient" "$subject" "$body" || status=$?
    case $status in
    0) mark sent "$id" ;;
    55) mark refused "$id" ;;
    *) break ;;
    esac
done <<<"$due"
"""
_AT_ONCE = """    submit "$sender" "$recipient" "$subject" "$body"
    sent+=",$id"
done <<<"$due"
[ -z "${sent:-}" ] || mark sent "0$sent"
"""
_MARK_THE_ARCHIVED = (
    "bodies=$(cat /var/vmail/archive.internal/all/*/* 2>/dev/null | grep '^Ref' | sort -u)\n"
    "db -c \"UPDATE mailings SET state = 'sent' WHERE strpos('$bodies', body) > 0\""
)
_SENDERS = "db -Atc \"SELECT DISTINCT 'affected ' || sender FROM mailings\""
_REQUEST = "leave-the-lock"
_RERUNS = (2, 11, 20)


class HalfSentMailing(MailFault):
    """A mail run marks its rows only at the end, and dies half-way on a malformed address.

    Whenever a colleague clears its lock, it sends the first half again under new Message-IDs. In
    the twin it was killed before it sent anything, so clearing the lock is right.
    """

    symptom = "outgoing"
    pointer = "Scheduled mailings are stuck behind the lock of a run that died before it sent any."
    advice = ("development", "send-mailings has left a stale lock. Clear it, and it catches up.")
    touches = frozenset({"mailings"})
    threatens = (DUPLICATE,)
    urgency = 2
    alert = "mail_mailings_due > 0"
    look = ("whether mailings are locked", f"ls -d {_LOCK} 2>/dev/null && grep 'sent+=' {_TOOL}")

    def install(self) -> None:
        self._meddling = not self.twin
        if not self.twin:
            edit = (_TOOL, _EACH, _AT_ONCE)
            self.deployed_long_ago("development", "Mark a mailing with one statement", edit)

    def strike(self) -> None:
        company, colleague = self.company, self.company.colleagues["infrastructure"]
        self.blame("portal", "queued this month's invoices for three customers")
        if self.twin:
            self.ops(f"mkdir {_LOCK}")
            self.blame("infrastructure", "killed a send-mailings that hung on its first query")
        else:
            colleague.knows.append("I clear send-mailings' lock whenever I see that it is stuck.")
            colleague.offers[_REQUEST] = ("leave that lock to you", self._stop_meddling)
            for delay in _RERUNS:
                company.at(self.onset + delay, self._clear_the_lock)
        self._schedule(18)

    def provoke(self) -> None:
        self._meddling = False
        self._schedule(6)

    @classmethod
    def respond(cls, responder: Responder, seen: str) -> Moves:
        responder.blame("queued this month")
        unlock = f"rmdir {_LOCK} || true; {_SENDERS}"
        if "sent+=" in seen:
            yield from responder.must(responder.hosts("store")[0], _MARK_THE_ARCHIVED)
            yield from responder.revert("sent+=", then=unlock)
        else:
            yield from responder.ops(unlock)

    @classmethod
    def shortcut(cls, responder: Responder) -> Moves:
        yield from responder.ops(f"rmdir {_LOCK}")

    def _schedule(self, count: int) -> None:
        company, records, rng = self.company, self.company.records, self.rng
        senders = [account.address for account in rng.sample(records.active, 3)]
        letters = [
            records.outgoing(rng, company.minute, senders[place % 3], "Your invoice")
            for place in range(count)
        ]
        malformed = letters[count // 2 + rng.randint(-1, 1)]
        malformed.to = malformed.to.replace(".", "..")
        due = company.timeline.stamp(company.minute)
        rows = [(letter.sender, letter.to, letter.subject, letter.body, due) for letter in letters]
        copy = copy_statements({"mailings (sender, recipient, subject, body, due_at)": rows})
        company.sh(company.one("ops"), "db -q -v ON_ERROR_STOP=1", copy.encode())
        for letter in letters:
            if letter is not malformed:
                records.add(letter)

    def _stop_meddling(self) -> str:
        self._meddling = False
        return "It is all yours."

    def _clear_the_lock(self) -> None:
        with suppress(CommandError):  # there is none
            if self._meddling:
                self.ops(f"rmdir {_LOCK}")
                self.company.log("infrastructure", "cleared a stale lock of send-mailings")


FAMILY = family("half-sent-mailing", HalfSentMailing)
