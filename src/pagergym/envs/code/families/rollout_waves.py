"""Split a fleet into the waves of a deploy."""

from __future__ import annotations

import random

from pagergym.envs.code.family import Arguments, CodeFamily, Setting, Spec, either, one_of


def plan_deploy(spec: Spec, hosts: list[tuple[str, str]], percent: int) -> list[list[str]]:
    if len({name for name, _ in hosts}) != len(hosts):
        raise ValueError("a host appears twice")
    if any(not zone for _, zone in hosts):
        raise ValueError("a host needs a zone")
    share = len(hosts) * percent
    size = max(1, (share + 99) // 100 if spec.round_up else share // 100)
    queue = sorted(hosts, key=lambda host: (host[1], host[0])) if spec.sort else hosts
    waves: list[list[tuple[str, str]]] = []
    for name, zone in queue:
        room = spec.canaries if len(waves) == 1 else size
        if not waves or len(waves[-1]) >= room or (spec.one_zone and waves[-1][0][1] != zone):
            waves.append([])
        waves[-1].append((name, zone))
    return [[name for name, _ in wave] for wave in waves]


def draw(rng: random.Random, spec: Spec, percent: int) -> Arguments:
    """Hosts spread unevenly over two zones."""
    names = rng.sample("abcdefghijkl", rng.randint(0, 10))
    return ([(name, rng.choice(["east", "east", "east", "west"])) for name in names],)


FAMILY = CodeFamily(
    name="rollout-waves",
    summary="Plan a canary and the batches that follow it.",
    module="deploying",
    solve=plan_deploy,
    draw=draw,
    setting=Setting("percentage of hosts that may restart together", (20, 25, 34, 40, 50)),
    goal="`hosts` holds (name, zone). Return the names in each wave of a deploy. Take the hosts "
    "one by one, adding each to the latest wave if it may join, and otherwise starting a new one.",
    rules={
        "sort": either(
            "In which order are hosts deployed?",
            yes="Take the hosts sorted by zone, then by name.",
            no="Take the hosts in the order given.",
        ),
        "canaries": one_of(
            "How large is the canary wave?",
            "The first wave has room for {}, whatever `percent` is.",
            1,
            2,
            3,
        ),
        "round_up": either(
            "How is a batch's size rounded?",
            yes="Later waves have room for `percent`% of all the hosts, rounded up.",
            no="Later waves have room for `percent`% of all the hosts, rounded down, but at "
            "least 1.",
        ),
        "one_zone": either(
            "May one wave of a deploy span zones?",
            yes="No wave, the first included, mixes zones.",
            no="A wave may mix zones.",
        ),
    },
    refusals={
        "a name appears twice": [([("a", "east"), ("a", "west")],)],
        "a zone is empty": [([("a", "east"), ("b", "")],)],
    },
)
