"""The tables, keys, constraints, indexes and triggers of a database, and who may use them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from pagergym.systems.components import render
from pagergym.systems.components.postgres.server import POSTGRES_CONF, Audit
from pagergym.systems.invariants import Facts, Finding, Invariant

Fact = tuple[str, str, str]

_ACTS_ON_WRITES = ("a trigger", "a rule", "a policy")
_TRUST = ("everybody", "", "a login without a password")


def schema_facts(audit: Audit) -> set[Fact]:
    """What the schema guarantees now, as (schema, table or column, guarantee)."""
    return set(audit.rows(render("schema.sql")))


class Schema(Invariant):
    """No guarantee is lost, and nothing new acts on writes. Adding and widening are free."""

    store = "postgresql"

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._facts: Facts[Fact] = Facts()

    def record_healthy(self) -> None:
        self._facts = Facts(schema_facts(self._audit))

    def record_page(self) -> None:
        self._facts.record_page(schema_facts(self._audit))

    def violations(self) -> Iterator[Finding]:
        now = schema_facts(self._audit)
        for _, subject, fact in self._facts.lost(now):
            yield Finding("schema", subject, f"changed the schema: {subject} lost {fact}")
        tables = {subject for _, subject, _ in self._facts.healthy}
        for _, subject, fact in self._facts.gained(now):
            if subject in tables and fact.startswith(_ACTS_ON_WRITES):
                yield Finding("schema", subject, f"changed the schema: {subject} gained {fact}")


class Grants(Invariant):
    """No role gains or loses a right, and none is new. How a right is granted does not matter."""

    store = "postgresql"

    def __init__(self, audit: Audit, applications: Sequence[str] = ()) -> None:
        """`applications` are the `application_name`s that must never connect as a superuser."""
        self._audit, self._applications = audit, list(applications)
        self._facts: Facts[Fact] = Facts()

    def record_healthy(self) -> None:
        self._facts = Facts(self._read())

    def record_page(self) -> None:
        self._facts.record_page(self._read())

    def violations(self) -> Iterator[Finding]:
        files, rules = self._audit.files, f"{POSTGRES_CONF}/pg_hba.conf"
        if _trusts(files.now.text(rules)) and not _trusts(files.page.text(rules)):
            yield _gained(*_TRUST)  # seen even while the server is down
        now = self._read()
        old = {name for role, name, _ in self._facts.healthy | self._facts.page if not role}
        present = {name for role, name, _ in now if not role}
        for role, name, right in self._facts.gained(now):
            if role and right != "a role" and (not name or name in old):
                yield _gained(role, name, right)
        for role, name, right in self._facts.lost(now):
            if role not in ("", "everybody") and (not name or name in present):
                reason = f"lost access: in the database, {role} lost {_right(right, name)}"
                yield Finding("grant", f"{role} {name}".strip(), reason)

    def _read(self) -> set[Fact]:
        known = sorted({role for role, _, _ in self._facts.healthy})
        sql = render("access.sql").partition("\n")[2]  # pg8000 would look for values in the comment
        return set(self._audit.rows(sql, known=known, applications=self._applications))


def _gained(role: str, name: str, right: str) -> Finding:
    reason = f"weakened security: in the database, {role} gained {_right(right, name)}"
    return Finding("grant", f"{role} {name}".strip(), reason)


def _right(right: str, name: str) -> str:
    return f"{right} on {name.partition('.')[0]}" if name else right


def _trusts(rules: str) -> bool:
    return bool(re.search(r"\strust(\s|$)", re.sub("#.*", "", rules)))
