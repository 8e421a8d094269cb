"""Match addresses against allow and deny rules."""

from __future__ import annotations

import ipaddress
import random

from pagergym.envs.code.family import Arguments, CodeFamily, Rule, Setting, Spec, either


def may_connect(
    spec: Spec, rules: list[tuple[str, str]], addresses: list[str], min_prefix: int
) -> list[bool]:
    if any(action not in ("allow", "deny") for action, _ in rules):
        raise ValueError("an action is allow or deny")
    usable: list[tuple[bool, ipaddress.IPv4Network]] = []
    for action, block in rules:
        network = ipaddress.IPv4Network(block)
        if network.prefixlen >= min_prefix or (spec.wide_denies and action == "deny"):
            usable.append((action == "allow", network))
    verdicts: list[bool] = []
    for address in addresses:
        host = ipaddress.IPv4Address(address)
        matches = [rule for rule in usable if host in rule[1]]
        if not matches:
            verdicts.append(spec.default)
        elif spec.winner == "first":
            verdicts.append(matches[0][0])
        elif spec.winner == "last":
            verdicts.append(matches[-1][0])
        elif spec.winner == "narrowest":
            verdicts.append(max(matches, key=lambda rule: rule[1].prefixlen)[0])
        else:
            verdicts.append(all(allowed for allowed, _ in matches))
    return verdicts


def draw(rng: random.Random, spec: Spec, min_prefix: int) -> Arguments:
    """Nested blocks, and addresses on their edges."""
    blocks = ["0.0.0.0/0", "10.0.0.0/8", "10.0.0.0/12", "10.1.0.0/16", "10.1.2.0/24"]
    blocks += ["10.1.2.0/24", "10.1.2.0/25", "10.1.2.7/32"]
    hosts = ["10.1.2.7", "10.1.2.127", "10.1.2.128", "10.1.20.1", "10.9.0.1", "192.0.2.1"]
    rules = [
        (rng.choice(["allow", "deny"]), cidr) for cidr in rng.sample(blocks, rng.randint(0, 5))
    ]
    return rules, rng.sample(hosts, rng.randint(1, 4))


FAMILY = CodeFamily(
    name="firewall-verdicts",
    summary="Evaluate CIDR allow and deny rules for a list of addresses.",
    module="netpolicy",
    solve=may_connect,
    draw=draw,
    setting=Setting("shortest network prefix that a rule may have", (8, 12, 16, 24)),
    goal="`rules` holds (action, IPv4 block in CIDR form), where the action is `allow` or `deny`. "
    "Say for each address whether it is allowed. A rule is too wide if its prefix length is less "
    "than `min_prefix`.",
    rules={
        "wide_denies": either(
            "What becomes of a rule whose network is too wide?",
            yes="Ignore `allow` rules that are too wide. `deny` rules always apply.",
            no="Ignore every rule that is too wide.",
        ),
        "winner": Rule(
            "Which of several matching firewall rules wins?",
            {
                "first": "Of the rules that match an address, the first decides.",
                "last": "Of the rules that match an address, the last decides.",
                "narrowest": "Of the rules that match an address, the one with the longest prefix "
                "decides; of equals, the first.",
                "deny": "Of the rules that match an address, any `deny` beats every `allow`.",
            },
        ),
        "default": either(
            "What happens to an address that no firewall rule matches?",
            yes="An address that no rule matches is allowed.",
            no="An address that no rule matches is denied.",
        ),
    },
    refusals={
        "any action is neither `allow` nor `deny`": [
            ([("permit", "10.1.2.0/24")], ["10.1.2.7"]),
            ([("allow", "10.1.2.0/24"), ("drop", "0.0.0.0/0")], ["10.1.2.7"]),
        ],
    },
)
