"""A pattern with nested repeats checks what customers type.

Text that almost matches takes exponential time, and the API's one thread serves nobody meanwhile.
A pattern that reads each character once fixes it. Lazy repeats or a cap on length do not.
"""

from __future__ import annotations

from pagergym.envs.patch.family import Alert, Gauges, PatchFamily, Place
from pagergym.envs.patch.pages import FAILURES, STRAIN
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.probe.expectations import expect_refusal, expect_status
from pagergym.systems.clients import Reply
from pagergym.systems.shop.customer import expect


def _near_misses(probe: Probe, length: int, ending: str) -> list[Reply]:
    text = (probe.word() * (length // 12 + 1))[:length]
    signup = {"email": f"{text}{ending}@mail.example", "password": probe.word()}
    transfer = {"to": probe.account(), "amount_cents": 1, "memo": f"{text}{ending}"}
    first = probe.ask("/api/signup", signup, seconds=1.5)
    if not first.status:
        return [first]
    return [first, probe.ask("/api/transfers", transfer, account=probe.account(), seconds=1.5)]


def _burst(probe: Probe) -> Gauges:
    """Each extra character doubles the work, so grow the text until it shows on this machine."""
    unit = f"{probe.plan.api_unit}.service"
    for length in range(21, 28, 2):
        before = probe.host.cgroup.cpu_seconds(unit)
        _near_misses(probe, length, "#")
        spent_ms = 1000 * (probe.host.cgroup.cpu_seconds(unit) - before)
        if spent_ms > 80:
            break
    return {"longest_stall_ms": spent_ms}


def _workload(probe: Probe) -> None:
    for length, ending in ((44, "#"), (probe.rng.randint(45, 55), probe.rng.choice("<;(%&"))):
        for reply in _near_misses(probe, length, ending):
            expect_status(reply, 400, "text that almost fits")
    for reply in _near_misses(probe, 120_000, "#"):  # which takes a quadratic pattern seconds
        expect_refusal(reply, "a long text that almost fits")
    # Screening the characters first is no fix: these hold none that is forbidden.
    for ending in ("@localhost", "..@mail.example", ".-@mail.example", "@mail..example"):
        signup = {"email": probe.word() * 4 + ending, "password": probe.word()}
        reply = probe.ask("/api/signup", signup, seconds=1.5)
        expect(reply.status in (201, 400), f"an odd address got {reply.problem}")


FAMILY = PatchFamily(
    name="backtracking-regex",
    summary="A regular expression backtracks exponentially on text that almost matches.",
    severity="P1",
    places=(Place.read("backtracking-regex/email"), Place.read("backtracking-regex/memo")),
    kinds=("regex_backtracking",),
    routes=("/api/signup", "/api/transfers"),
    burst=_burst,
    alerts=(
        Alert("api", "longest_stall_ms", 80, "single requests take {} ms of CPU"),
        Alert("nginx", "longest_stall_ms", 80, "its upstream was busy for {} ms on end"),
    ),
    workload=_workload,
    pages=(STRAIN, FAILURES),
    complaint="The whole site freezes for a moment, again and again, on every kind of page.",
)
