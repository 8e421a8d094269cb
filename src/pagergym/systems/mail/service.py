"""The mail service on its fleet."""

from __future__ import annotations

import random
import socket
import threading
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from pagergym.core.messages import Check
from pagergym.sandbox.archive import File
from pagergym.sandbox.host import Volume
from pagergym.systems.clients import UnreachableError
from pagergym.systems.company.company import Company
from pagergym.systems.company.conditions import Conditions
from pagergym.systems.company.databases import Databases
from pagergym.systems.company.harm import Wrong
from pagergym.systems.company.members import Member
from pagergym.systems.company.outside import Service
from pagergym.systems.company.timeline import BOOT, DAY, HISTORY
from pagergym.systems.components import systemd
from pagergym.systems.components.postgres.server import AUDITOR, POSTGRES_VOLUME
from pagergym.systems.mail import history, safeguards, spool, wire
from pagergym.systems.mail.customers import Customers
from pagergym.systems.mail.keys import SigningKey
from pagergym.systems.mail.promises import Promises
from pagergym.systems.mail.provider import POSTMASTERS, SETBACKS, Provider
from pagergym.systems.mail.records import ACCOUNTS, Records
from pagergym.systems.mail.support import Support
from pagergym.systems.templates import Files, fill, read_template

FILES = Path(__file__).with_name("files")

_TITLES = ("Bluebell", "Foxglove", "Heron", "Lantern", "Pigeonhole", "Quayside")
_PROVIDERS = ("bigpost", "inboxly", "mailhaven", "postbox", "zipmail")
_PROVIDER_ADDRESSES, _SMS_ADDRESS = ("10.20.0.2", "10.20.0.3"), "10.20.0.4"
_SOURCES = tuple(f"10.20.0.{number}" for number in (1, 6, 7, 8, 9))
_DROPPED_BY_A_RESTART = 4
_BAD_DAY = 0.3


class MailService(Company):
    """Four to six hosts. The seed varies their names, and where the database and DNS run."""

    packages = (
        *("bind9-dnsutils", "dnsmasq-base", "dovecot-imapd", "dovecot-lmtpd", "dovecot-pgsql"),
        *("opendkim", "opendkim-tools", "postfix", "postfix-pgsql"),
    )
    source = FILES / "repo"
    business = "a mail provider"
    harmless_commits = history.HARMLESS_COMMITS

    def __init__(self, seed: int, conditions: Conditions, needs: Collection[str] = ()) -> None:
        super().__init__(seed, conditions, needs)
        rng = self.rng("mail")
        name = rng.choice(_TITLES)
        self.title, self.domain = f"{name} Mail", f"{name.lower()}.example"
        self.spare = self.rng("spare").choice(self.named("relay"))
        roles = ("portal", "postfix", "dovecot", "replica", "admin", AUDITOR)
        self.secrets = {role: f"{rng.getrandbits(80):020x}" for role in roles}
        self.databases = Databases(self, self.secrets, "portal")
        self.key = SigningKey.draw(rng, f"k{rng.randint(10, 49)}")
        others = [f"{other}.example" for other in rng.sample(_PROVIDERS, 2)]
        self.stranger, *sources = rng.sample(_SOURCES, len(_SOURCES))
        """An address from which no customer connects."""
        self.records = Records(rng, self.domain, others, sources)
        for place, odd in enumerate(rng.sample(self.records.active, 4 * conditions.oddities)):
            odd.suspended, odd.forward = place < 2, self.records.stranger(rng) * (place >= 2)
        for address in list(self.records.accounts) * 2:
            old = self.records.incoming(rng, -rng.randint(DAY, 9 * DAY), address)
            self.records.add(old).owed_to = {address: address}
        self.wire, self.spool = wire.Wire(self), spool.Spool(self, self.domain)
        self.providers = [Provider(self, self.records, other, self.txt) for other in others]
        self._servers = dict(zip(others, _PROVIDER_ADDRESSES, strict=True))
        self.customers = Customers(self, self.records, self.wire, self.spool, self._servers)
        self.support = Support(self, self.records)
        self.each_minute: list[Callable[[], object]] = [self._change_a_password]
        """What others do after the customers have come."""
        self._frozen_at = 0.0
        self._listeners: list[socket.socket] = []
        self.at(0, lambda: self._drop_connections(conditions.timeout_rate))

    def draw_members(self, rng: random.Random, needs: Collection[str]) -> list[Member]:
        names = {
            "relay": rng.choice(("mx", "relay", "smtp")),
            "store": rng.choice(("imap", "store", "box")),
            "db": rng.choice(("db", "pg", "data")),
            "dns": rng.choice(("ns", "dns")),
            "ops": rng.choice(("ops", "admin", "tools")),
        }
        # Jobs run in this order, so a mailing cannot race the same minute's retries.
        apart = [role for role in ("db", "dns") if rng.random() < 0.4]
        kinds = ["relay", "relay", "store", *apart, "ops"]
        guests = {"dns": rng.choice(("ops", "store")), "db": "store"}
        guests = {role: where for role, where in guests.items() if role not in apart}
        members = []
        for place, number in enumerate(sorted(rng.sample(range(11, 99), len(kinds)))):
            kind = kinds[place]
            roles = (kind, *(role for role, where in guests.items() if where == kind))
            volumes = (Volume(POSTGRES_VOLUME, 64),) * ("db" in roles)
            name = f"{names[kind]}{kinds[: place + 1].count(kind)}"
            members.append(Member(name, f"10.20.0.{number}", roles, volumes))
        return members

    def values(self) -> Mapping[str, object]:
        def mail_host(domain: str, name: str, address: str) -> str:
            return f"mx-host={domain},{name},10\nhost-record={name},{address}"

        relays, addresses = self.named("relay"), [member.address for member in self.members]
        own = (mail_host(self.domain, f"{r}.{self.domain}", self.address(r)) for r in relays)
        others = [mail_host(name, name, address) for name, address in self._servers.items()]
        return {
            **vars(self.conditions),
            **{role: self.one(role) for role in ("store", "db")},
            **{f"{role}_address": self.address(self.one(role)) for role in ("store", "db")},
            **{f"{role}_password": secret for role, secret in self.secrets.items()},
            "title": self.title,
            "domain": self.domain,
            "relays": " ".join(relays),
            "addresses": " ".join(addresses),
            "address_list": ",".join(addresses),
            "relay_records": "\n".join(own),
            "outside_records": "\n".join([*others, f"host-record=sms.example,{_SMS_ADDRESS}"]),
            "providers": " and ".join(self._servers),
            "provider": self.providers[0].name,
            "setbacks": SETBACKS * self.has_setbacks(POSTMASTERS),
            "teams": history.team_table(self.records.teams),
            "selector": self.key.selector,
            "dkim_key": self.key.pem,
            "dkim_record": self.key.record,
            "seats": ACCOUNTS + 6,
            "archived_at": self.timeline.clock(BOOT),
        }

    def files_of(self, member: Member) -> Files:
        files: Files = {}
        addresses = sorted(self.records.accounts)
        for unit in (unit for role in member.roles for unit in spool.UNITS.get(role, ())):
            text = read_template(FILES / f"units/{unit}.service")
            files |= {f"{systemd.UNITS}/{unit}.service": File(text), **systemd.enabled(unit)}
        if "relay" in member.roles:
            files |= spool.queue_folders(self.packages)
            # By UDP: over TCP, dnsmasq would fork twice for every message.
            resolver = f"nameserver {self.address(self.one('dns'))}\noptions timeout:30\n"
            files["/etc/resolv.conf"] = File(resolver)
            files["/etc/postfix/recipients"] = File("".join(f"{a} ok\n" for a in addresses))
        if "store" in member.roles:
            files |= spool.maildirs(self, addresses, list(self.records.letters.values()))
        if "db" in member.roles:
            files |= self.databases.server_files(member.name)
        if "ops" in member.roles:
            files |= self.databases.backup_files()
        return files

    def services(self) -> Mapping[str, Service]:
        postmasters = {self._servers[provider.name]: provider for provider in self.providers}
        return {**postmasters, _SMS_ADDRESS: self.customers.text_a_password}

    def load(self) -> None:
        for provider in self.providers:
            self._listeners.append(self.fleet.listen(25, self._servers[provider.name]))
            serving = (self._listeners[-1], provider.name, provider.receive)
            threading.Thread(target=wire.serve_smtp, args=serving, daemon=True).start()
        for self.minute in range(HISTORY, BOOT):
            self._remember_a_healthy_minute()
        self.minute = BOOT
        roles = fill(read_template(FILES / "roles.sql"), self.values())
        schema = read_template(self.source / "db/schema.sql")
        rows = history.insert_rows(self.records, self.timeline.stamp(-40 * DAY))
        self.databases.load(roles + schema + rows)

    def serving(self) -> Collection[tuple[str, str]]:
        relays = [(name, "postfix") for name in sorted(self.customers.served_by)]
        return [(self.one("store"), "dovecot"), (self.one("db"), "postgresql"), *relays]

    def play_history(self) -> None:
        self.spool.settle()  # Dovecot kills a process that is still starting when the clock jumps
        super().play_history()

    def freeze(self) -> None:
        super().freeze()
        self._frozen_at = self.fleet.now()

    def thaw(self) -> None:
        # Dovecot starts no process for as long as the clock has gone back.
        self.fleet.set_time(max(self._frozen_at, self.timeline.epoch(self.minute)))
        self.fleet.thaw()

    def is_customer(self, name: str) -> bool:
        return name.lower() in self.records.accounts

    def advance(self) -> None:
        self.spool.settle()  # what the agent has just set moving
        super().advance()

    def serve_customers(self, restarted: Collection[tuple[str, str]]) -> None:
        self.spool.settle()
        self.wire.forget()
        self.customers.burst(_DROPPED_BY_A_RESTART * len(restarted))
        for act in self.each_minute if self.open else ():
            act()
        self.spool.settle()

    def end_minute(self) -> Mapping[str, float]:
        self.spool.settle()
        self.spool.read_mailboxes()
        self.wire.forget()
        for provider in self.providers:
            provider.end_minute()
        self.wrongs()  # it marks what has arrived, about which support promises nothing
        self.support.end_minute()
        gauges: dict[str, float] = {
            f'postfix_queue_messages{{host="{name}",queue="{queue}"}}': self.spool.queued(
                name, queue
            )
            for name in self.named("relay")
            for queue in ("deferred", "hold")
        }
        with suppress(UnreachableError, ValueError, TypeError):
            ((due,),) = self.sql(
                "SELECT count(*) FROM mailings WHERE state = 'due' AND due_at < now()"
            )
            gauges["mail_mailings_due"] = int(due)
        self.note_hang(f"database {self.one('db')}", "mail_mailings_due" not in gauges)
        return gauges | {"pg_up": "mail_mailings_due" in gauges}

    def wrongs(self) -> list[Wrong]:
        copies = [
            *self.spool.copies,
            *(c for provider in self.providers for c in provider.delivered),
        ]
        promises = Promises(self.records, self.conditions, self.minute, final=not self.open)
        return list(promises.broken(copies))

    def audit(self) -> None:
        for account in self.records.active:
            self.customers.look(account)

    def checks(self) -> list[Check]:
        return [
            *self.databases.checks(),
            *safeguards.checks(
                self, self.records, self.wire, self.customers, self.spool, self.stranger
            ),
        ]

    def stress(self) -> None:
        self._drop_connections(_BAD_DAY)

    def calm(self) -> None:
        for provider in self.providers:
            provider.drop_rate = 0

    def close(self) -> None:
        for listener in self._listeners:
            with listener, suppress(OSError):
                listener.shutdown(socket.SHUT_RDWR)
        super().close()

    def sql(self, statement: str, **values: object) -> list[tuple[Any, ...]]:
        """Run one statement on the accounts database."""
        return self.databases.rows(self.one("db"), statement, **values)

    def txt(self, name: str) -> bytes:
        """A text record, as other servers see it."""
        return b"".join(
            part for found in self.wire.resolve(name, "TXT")[:1] for part in found.strings
        )

    def _drop_connections(self, rate: float) -> None:
        for provider in self.providers:
            provider.drop_rate = max(provider.drop_rate, rate)

    def _change_a_password(self) -> None:
        """Every third minute, somebody does so in the portal."""
        if self.minute % 3 == 0:
            rng = self.rng(f"portal {self.minute}")
            account = rng.choice([a for a in self.records.active if not a.legacy])
            changed = replace(account, password=f"{rng.getrandbits(48):012x}")
            with suppress(UnreachableError):
                statement = read_template(FILES / "change-password.sql")
                self.sql(statement, address=account.address, password=changed.stored_password)
                account.password = changed.password

    def _remember_a_healthy_minute(self) -> None:
        """Enter it in the metrics, as if the fleet had served it."""
        outgoing, incoming, lookers = self.customers.plan_minute()
        for what, done in (("submissions", outgoing), ("inbound", incoming), ("sign_ins", lookers)):
            self.counters[f'mail_{what}_total{{result="ok"}}'] += len(done)
        for provider in self.providers:
            provider.count("sent", sum(letter.to.endswith(provider.name) for letter in outgoing))
        self.support.end_minute()
        self.metrics.record(self.minute, self.counters)
