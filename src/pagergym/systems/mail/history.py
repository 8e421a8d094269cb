"""The mail service's past: its rows, and the everyday changes that every company makes."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

from pagergym.systems.company.databases import copy_statements
from pagergym.systems.company.repository import Edit
from pagergym.systems.mail.records import Records

_MAIN = "config/postfix/main.cf"
HARMLESS_COMMITS: tuple[tuple[str, Edit], ...] = (
    ("Take larger attachments", (_MAIN, "size_limit = 1000000", "size_limit = 2000000")),
    ("Name no software in the banner", (_MAIN, "", "smtpd_banner = $myhostname ESMTP\n")),
    ("Turn VRFY off", (_MAIN, "", "disable_vrfy_command = yes\n")),
    ("Insist on HELO", (_MAIN, "", "smtpd_helo_required = yes\n")),
    ("Keep bounces for two days", (_MAIN, "", "bounce_queue_lifetime = 2d\n")),
    ("Hide mail programs' names", ("config/postfix/header_checks", "", "/^X-Mailer:/  IGNORE\n")),
    (
        "Greet IMAP clients",
        ("config/dovecot.conf", "listen =", "login_greeting = Hello.\nlisten ="),
    ),
    (
        "Log why sign-ins fail",
        ("config/dovecot.conf", "auth_mech", "auth_verbose = yes\nauth_mech"),
    ),
    ("Log slow statements", ("config/postgresql.conf", "", "log_min_duration_statement = 30s\n")),
    ("Cache DNS answers longer", ("config/zone.conf", "local=", "local-ttl=30\nlocal=")),
)


def insert_rows(records: Records, long_ago: str) -> str:
    """SQL that fills the tables."""
    accounts = records.accounts.values()
    tables: dict[str, Iterable[tuple[object, ...]]] = {
        "accounts": (
            (a.address, a.stored_password, a.suspended, "unpaid since March" * a.suspended)
            for a in accounts
        ),
        "forwards": ((a.address, a.forward, long_ago, a.source) for a in accounts if a.forward),
    }
    return copy_statements(tables)


def team_table(teams: Mapping[str, str]) -> str:
    """The lines of Postfix's table of team addresses."""
    return "\n".join(f"{team:<32}{reader}" for team, reader in teams.items())
