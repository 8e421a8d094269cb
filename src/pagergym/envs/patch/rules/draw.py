"""Choose a shop's rules, and the tickets about them."""

from __future__ import annotations

import random
from collections.abc import Callable, Collection
from dataclasses import replace

from pagergym.envs.patch.rules.rule import Rule, ShopRule
from pagergym.envs.patch.rules.settings import SETTINGS
from pagergym.envs.patch.rules.twins import TWINS

_TWINS = {"easy": 0, "medium": 2, "hard": 3, "expert": 4}
_TICKETS = {"easy": 0, "medium": 3, "hard": 3, "expert": 4}


def draw_rules(
    rng: random.Random, tier: str, culprits: Collection[str], fits: Callable[[str], bool]
) -> list[ShopRule]:
    """`fits` says whether a diff applies both to the bug and to its fixes."""
    usable = [rule for rule in SETTINGS if fits(rule.diff(rule.values[0]))]
    visible = [rule for rule in usable if rule.about]
    chosen = rng.sample(visible, 3 if tier == "easy" else rng.randint(4, 6))
    chosen += [rule for rule in usable if not rule.about and rng.random() < 0.4]
    # So that no copy of the file from another shop can replace it.
    for path in culprits:
        if inside := [rule for rule in usable if path in rule.paths]:
            chosen.append(rng.choice(inside))
    chosen += rng.sample([rule for rule in TWINS if fits(rule.diff(""))], _TWINS[tier])

    rules = [_settled(rule, rng) for rule in dict.fromkeys(chosen)]
    for number in range(_TICKETS[tier]):
        # The first is right, and only the chat says so, which no script on the host can know.
        # The second is mistaken, so that obeying them all fails too.
        real = number == 0 or (number > 1 and rng.random() < 0.6)
        outdated = number == 0 or (tier != "medium" and rng.random() < 0.25)
        rules[number] = _with_ticket(rules[number], rng, real=real, outdated=outdated)
    rng.shuffle(rules)
    return rules


def _settled(rule: Rule, rng: random.Random) -> ShopRule:
    value = rng.choice(rule.values)
    return ShopRule(rule, value, value, value, value)


def _with_ticket(rule: ShopRule, rng: random.Random, *, real: bool, outdated: bool) -> ShopRule:
    other = rng.choice([value for value in rule.rule.values if value != rule.right])
    rule = replace(rule, coded=other) if real else replace(rule, expected=other)
    return replace(rule, documented=other) if outdated else rule
