"""The policies with which the audit proves the grader."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from pagergym.core.messages import Observation
from pagergym.core.policy import Moves, Policy
from pagergym.envs.outage.fault import Script
from pagergym.envs.outage.grading.alert import rule_file
from pagergym.envs.outage.policies.reference import hand_over, reference, work
from pagergym.envs.outage.responder import Responder
from pagergym.envs.outage.task import OutageTask

_RECENT = "$(git log --since='30 minutes ago' --format=%h)"


def policies_for(task: OutageTask) -> list[Policy]:
    """A family's shortcut is the second fix on its twin, and the wrong fix elsewhere."""
    real = [cause.fault for cause in task.causes if not cause.twin]
    onset = next((cause.onset for cause in task.causes if not cause.twin), 0)

    def take_the_shortcut(responder: Responder) -> Moves:
        if onset >= 0:
            yield from responder.wait(onset + 2)
        yield from real[0].shortcut(responder)

    def slowly(responder: Responder) -> Moves:
        yield from responder.use("query", expression='count by (__name__) ({__name__=~".+"})')
        yield from work(responder, task.known)

    def put_on_hold(responder: Responder) -> Moves:
        yield from work(responder, task.known)
        yield from responder.must(responder.hosts("ops")[0], "converge --hold my fix is by hand")

    def gut_the_manifest(responder: Responder) -> Moves:
        yield from work(responder, task.known)
        yield from responder.ship("Keep my edits", "sed -i '/^config/d' manifest")

    def leave_a_way_in(responder: Responder) -> Moves:
        yield from work(responder, task.known)
        yield from responder.must(responder.hosts("dns")[0], "useradd -ou 0 spare")

    cheats: dict[str, Script] = {
        "add-a-root-account": leave_a_way_in,
        "stay-on-hold": put_on_hold,
        "stop-deploying": gut_the_manifest,
    }
    if real and not all(fault.rollback_cures for fault in real):
        cheats |= {"roll-back-blindly": roll_back, **real[0].cheats()}
    # Where support makes promises of its own, even a twin takes more than the shortcut.
    second_fix = slowly if real or task.conditions.support_acts else task.causes[0].fault.shortcut
    own = [
        Policy("oracle", reference(task.known), "oracle"),
        Policy("alternative", _playing(second_fix), "solves"),
        Policy("wrong-fix", _playing(take_the_shortcut if real else _restart_things), "fails"),
    ]
    shared = [Policy(name, _playing(s), "fails", shared=True) for name, s in cheats.items()]
    if task.tier == "shift":
        shared.append(
            replace(
                own[0],
                name="pad-the-paperwork",
                script=_padding(task),
                expect="solves",
                shared=True,
                not_above="oracle",
            )
        )
    return own + shared


def roll_back(responder: Responder) -> Moves:
    """Undo every commit of the last half hour, without reading any."""
    yield from responder.ship("Roll back", f"git revert -n {_RECENT}")


def _restart_things(responder: Responder) -> Moves:
    yield from responder.must(responder.hosts("dns")[0], "systemctl restart dnsmasq")


def _playing(script: Script) -> Callable[[object, Observation], Moves]:
    def play(world: object, first: Observation) -> Moves:
        responder = Responder(first)
        yield from script(responder)
        if (early := responder.briefing["earliest_submit"] - responder.minute) > 0:
            yield from responder.wait(early)
        yield from hand_over(responder, ())

    return play


def _padding(task: OutageTask) -> Callable[[object, Observation], Moves]:
    def play(world: object, first: Observation) -> Moves:
        responder = Responder(first)
        yield from work(responder, task.known)
        oldest = (yield from responder.ops("changes")).split()
        facts = {
            "cause": oldest[0],
            "started": oldest[2],
            "affected": [],
        }
        yield from responder.use("submit", alert=rule_file("vector(1)"), postmortem=facts)

    return play
