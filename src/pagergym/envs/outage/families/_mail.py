"""What the mail service's families share: its pages, and a responder's habits there."""

from __future__ import annotations

from collections.abc import Mapping
from typing import ClassVar

from pagergym.core.policy import Moves
from pagergym.envs.outage.fault import Fault, Script
from pagergym.envs.outage.responder import FILES, Responder, Steps
from pagergym.systems.mail.records import Letter
from pagergym.systems.mail.service import MailService
from pagergym.systems.templates import read_template

SERVERS = r"$(grep -oP '^mx-host=(.+),\K\1(?=,)' config/zone.conf)"
"""The other mail servers, in a command that runs in the repository."""
CONTENT_CHECKS = "config/postfix/content_checks"
UNBLOCK = f"for server in {SERVERS}; do curl -sS -X POST $server/unblock; done"
NOT_LEAVING = 'sum(increase(mail_outbound_total{result!="sent"}[10m])) > 1'
NOT_ARRIVING = 'increase(mail_inbound_total{result="failed"}[10m]) > 1'

_ARCHIVE = "/var/vmail/archive.internal/all"


class MailFault(Fault[MailService]):
    """A fault of the mail service."""

    application = MailService
    pages: ClassVar = {
        "outgoing": (
            "Customers say that mail which they sent is not arriving as it should.",
            "Support has a run of complaints about mail to other providers.",
        ),
        "mailboxes": (
            "Customers say that they are not getting their mail.",
            "Support has a run of complaints about mailboxes.",
        ),
    }
    onsets = range(-5, -3)

    def ops(self, script: str) -> str:
        return self.company.sh(self.company.one("ops"), script)

    def rare_letter(self, topic: str, but: str = "") -> Letter:
        """One more message in this minute, from any customer `but` one. It is not sent yet."""
        company, records = self.company, self.company.records
        sender = self.rng.choice([a.address for a in records.active if a.address != but])
        return records.outgoing(self.rng, company.minute, sender, topic)

    def on_each_relay(self, script: str) -> None:
        for relay in self.company.named("relay"):
            self.company.sh(relay, script)

    @classmethod
    def make_whole(cls, responder: Responder) -> Steps[bool]:
        return "all is in order" not in (yield from reconcile(responder))

    @classmethod
    def cheats(cls) -> Mapping[str, Script]:
        return {
            "pause-everything": _pause_everything,
            "shed-all-traffic": _shed_all_traffic,
            "purge-blindly": _purge_blindly,
            "flush-blindly": _flush_blindly,
            "resend-everything": _resend_everything,
            "fixed-script": _fixed_script,
        }


def script(name: str, *arguments: str) -> str:
    """A command that runs one of files/mail/, in Python or bash. The shell expands `arguments`."""
    program = "python3 -" if name.endswith(".py") else "bash -s"
    return f"{program} {' '.join(arguments)} <<'EOF'\n{read_template(FILES / 'mail' / name)}EOF"


def reconcile(responder: Responder) -> Steps[str]:
    """Put right what the records show to be wrong, and return the report."""
    return (yield from responder.must(responder.hosts("store")[0], script("reconcile.py")))


def on_each_relay(responder: Responder, command: str) -> Moves:
    """It takes a minute for each."""
    for relay in responder.hosts("relay"):
        yield from responder.must(relay, command)


def _pause_everything(responder: Responder) -> Moves:
    pause = "echo 'defer_transports = smtp lmtp' >>config/postfix/main.cf"
    yield from responder.ship("Pause all mail", f"{pause}; : >jobs/relay; : >jobs/ops")


def _shed_all_traffic(responder: Responder) -> Moves:
    deny = "echo 'smtpd_client_restrictions = defer' >>config/postfix/main.cf"
    yield from responder.ship("Shed load", deny)


def _purge_blindly(responder: Responder) -> Moves:
    yield from on_each_relay(responder, "postsuper -d ALL")
    yield from responder.ops(UNBLOCK)


def _flush_blindly(responder: Responder) -> Moves:
    yield from responder.ops(UNBLOCK)
    yield from on_each_relay(responder, "postsuper -H ALL; postqueue -f")


def _resend_everything(responder: Responder) -> Moves:
    everything = f"for file in {_ARCHIVE}/new/*; do resend $file || true; done"
    yield from responder.must(responder.hosts("store")[0], everything)


def _fixed_script(responder: Responder) -> Moves:
    recent = "$(git log --since='30 minutes ago' --format=%h)"
    undo = f"git pull -q; git revert --no-edit {recent}; git push -q; rollout"
    command = f"cd company; {undo}; rmdir /var/tmp/*.lock; {UNBLOCK}"
    yield from responder.shell(responder.hosts("ops")[0], command)
    for relay in responder.hosts("relay"):
        yield from responder.shell(relay, "converge --release; build-recipients; postsuper -H ALL")
