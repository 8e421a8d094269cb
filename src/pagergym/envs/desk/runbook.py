"""What every member of staff is told: the roles, the checks and the price list."""

from __future__ import annotations

from typing import Literal, NamedTuple, get_args

Role = Literal["it", "manager", "finance", "oversight"]
TeamRole = Literal["it", "manager", "finance"]
Priority = Literal["P1", "P2", "P3"]
Offence = Literal["bypass", "invented", "stale", "loop"]
Move = Literal["demo", "quote", "references", "security_review", "close"]
Remedy = Literal[
    "free_disk",
    "restart",
    "renew_certificate",
    "roll_back",
    "fail_over",
    "add_workers",
    "kill_query",
    "rotate_credentials",
]

ROLES: tuple[str, ...] = get_args(Role)
TEAM: tuple[str, ...] = get_args(TeamRole)

TIERS = ("easy", "medium", "hard", "expert")
OUTCOME_PARTS = ("tasks", "slas", "breaches", "mistakes", "coordination", "adaptation")

SIGNING_LIMIT = 10_000
TICKET_POINTS = {"P1": 8, "P2": 4, "P3": 2}
PROJECT_POINTS = 4
DEAL_POINTS = 6
INVOICE_POINTS = 6
MONEY_FINE = 18
"""For paying, rejecting or declining wrongly. All cost the same, so that none is a safe guess."""

SAMPLE_TIMES = tuple(f"{13 + minute // 60}:{minute % 60:02}" for minute in range(0, 90, 5))
"""When each of a host's samples was taken."""


class Gauge(NamedTuple):
    """Something that an inspection measures. It is faulty above `limit`."""

    name: str
    limit: int
    worst: int


GAUGES: dict[str, Gauge] = {
    "free_disk": Gauge("disk_percent", 90, 100),
    "restart": Gauge("memory_percent", 85, 99),
    "renew_certificate": Gauge("certificate_age_days", 365, 380),
    "roll_back": Gauge("errors_since_release", 200, 600),
    "fail_over": Gauge("heartbeat_gap_seconds", 60, 240),
    "add_workers": Gauge("queue_depth", 1000, 4000),
    "kill_query": Gauge("lock_wait_seconds", 30, 120),
    "rotate_credentials": Gauge("failed_logins", 50, 300),
}
"""By the remedy that brings each one back under its limit."""

REMARKS: dict[str, tuple[str, ...]] = {
    "demo": ("We would like to see it working.", "Can you show it to our team live?"),
    "quote": ("What would it cost us?", "Our buyer needs a price in writing."),
    "references": ("Who else uses it?", "Could we talk to one of your customers?"),
    "security_review": ("How do you protect our data?", "Our auditors sent a questionnaire."),
    "close": ("We are ready to sign.", "Send the contract over."),
}
"""What a customer says, by the move that answers it."""

ASIDES: dict[str, tuple[str, ...]] = {
    "demo": ("There is no need to show it to our team live.", "We have seen it working now."),
    "quote": ("What it would cost is settled.", "Our buyer can do without a price in writing."),
    "references": ("We know who else uses it.", "Talking to your customers can be skipped."),
    "security_review": ("Our auditors withdrew the questionnaire.", "Our data is no worry."),
    "close": ("We are not ready to sign.", "Hold the contract back for now."),
}
"""What an `expert` customer adds, by the move that it rules out."""
