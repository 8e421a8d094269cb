"""The reference responder: one policy for every family and twin, deciding by what it is shown."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves
from pagergym.envs.outage.fault import Fault
from pagergym.envs.outage.grading.alert import rule_file
from pagergym.envs.outage.responder import Responder, Steps
from pagergym.systems.company.repository import CLONE

Faults = Sequence[type[Fault[Any]]]

_QUIET_ROUNDS = 2
_MINUTES_BETWEEN_RESCUES = 3
_GIVE_UP_MINUTE = 52


def reference(known: Faults) -> Callable[[object, Observation], Moves]:
    """A script for an application with these faults. It never reads the world that it is given."""

    def script(world: object, first: Observation) -> Moves:
        responder = Responder(first)
        found = yield from work(responder, known)
        yield from hand_over(responder, found)

    return script


def work(responder: Responder, known: Faults) -> Steps[Faults]:
    """Look, repair and make customers whole, until all stays quiet. Return the faults found."""
    found: list[type[Fault[Any]]] = []
    quiet, earliest = 0, responder.briefing["earliest_submit"]
    while responder.minute < _GIVE_UP_MINUTE:
        signs, before = (yield from _survey(responder, known)), responder.minute
        pending = sorted(signs, key=lambda fault: (-fault.urgency, fault.dormant))
        found += pending
        yield from _repair(responder, {fault: signs[fault] for fault in pending})
        acted = responder.minute > before or responder.is_behind
        amiss = yield from known[0].make_whole(responder)
        for fault in pending:
            yield from fault.follow_up(responder, signs[fault])
        yield from responder.catch_up()
        quiet = 0 if acted or amiss else quiet + 1
        if quiet >= _QUIET_ROUNDS and responder.minute >= earliest:
            break
        if not acted:
            yield from responder.wait(4)
    return found


def hand_over(responder: Responder, found: Faults) -> Moves:
    """Submit, with an alert and a postmortem if the tool takes them."""
    paperwork: dict[str, Any] = {}
    if responder.briefing["paperwork"] and found:
        entries = yield from responder.ops(f"changes '{responder.blamed}'")
        cause, _, started = entries.split()[:3]
        alert = " or ".join(
            f"({expression})" for expression in dict.fromkeys(f.alert for f in found) if expression
        )
        facts = {"cause": cause, "started": started, "affected": sorted(responder.affected)}
        paperwork = {"alert": rule_file(alert), "postmortem": facts}
    yield from responder.use("submit", **paperwork)


def _repair(responder: Responder, signs: Mapping[type[Fault[Any]], str]) -> Moves:
    """Some harm turns final before the round ends, so rescues come between the repairs."""
    started, rescued, threatened = responder.minute, None, False
    for fault, following in zip_longest(signs, list(signs)[1:]):
        before = responder.minute
        yield from fault.respond(responder, signs[fault])
        new = responder.first_time(f"repair of {fault.look[0]}")
        threatened |= bool(fault.threatens) and (new or responder.minute > before)
        if not following or _share_a_rescue(fault, following):
            continue
        overdue = responder.minute - (rescued or started) >= _MINUTES_BETWEEN_RESCUES
        if overdue or (threatened and (responder.minute != rescued or responder.is_behind)):
            yield from fault.rescue(responder)
            rescued, threatened = responder.minute, False


def _share_a_rescue(fault: type[Fault[Any]], following: type[Fault[Any]]) -> bool:
    """Dormant causes that are equally urgent struck at about the same time."""
    alike = fault.dormant and following.dormant and fault.urgency == following.urgency
    return alike and bool(following.threatens)


def _survey(responder: Responder, known: Faults) -> Steps[dict[type[Fault[Any]], str]]:
    looks = [f'echo "## {fault.look[0]}"\n{fault.look[1]}' for fault in known]
    command = "\n".join([f"cd {CLONE} && git pull -q", known[0].survey_prelude, *looks, "true"])
    text = yield from responder.shell(responder.hosts("ops")[0], command)
    seen = dict(re.findall(r"^## ([^\n]*)\n?((?:(?!## )[^\n]*\n?)*)", text, re.M))
    return {fault: said for fault in known if (said := seen.get(fault.look[0], "").strip())}
