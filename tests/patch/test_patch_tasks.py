"""What tasks hold, checked without a host."""

import ast
import hashlib
import json
import posixpath
import re
from collections import Counter, defaultdict
from functools import cache

import pytest

import pagergym
from pagergym.core.diffs import changed_paths
from pagergym.core.errors import InputError
from pagergym.envs import registry
from pagergym.envs.patch.chat import Channel
from pagergym.envs.patch.grading.rewards import Outcome
from pagergym.envs.patch.rules.settings import SETTINGS
from pagergym.envs.patch.rules.twins import TWINS
from pagergym.envs.patch.source.diffs import apply_diff, hunks_in
from pagergym.envs.patch.source.healthy import FILES, healthy_source
from pagergym.envs.patch.task import PatchTask

FAMILIES = registry.families("patch")
PLACES = [place for family in FAMILIES.values() for place in family.places]
FIXES = ("none", "oracle", "alternative", "wrong-fix")


@cache
def draw(family, tier, index):
    return PatchTask(registry.resolve(f"patch/{family}/{tier}/train/{index}"))


def tasks(*tiers, families=FAMILIES, count=3):
    return [
        draw(family, tier, index)
        for family in sorted(families)
        for tier in FAMILIES[family].tiers
        if not tiers or tier in tiers
        for index in range(count)
    ]


def comments(source):
    return {c for text in source.values() for c in re.findall(r"(?:^|\s)(?://|#) .*", text)}


@pytest.mark.parametrize("place", PLACES, ids=lambda place: place.name)
def test_a_place_has_four_versions_and_no_comment_marks_it(place):
    found = {fix: place.applied(healthy_source(), fix) for fix in FIXES}
    assert len({tuple(sorted(source.items())) for source in found.values()}) == 4
    assert comments(found["none"]) == comments(healthy_source())


def test_all_rules_fit_into_one_shop_in_either_order():
    for rules in ([*SETTINGS, *TWINS], [*SETTINGS, *TWINS][::-1]):
        source = healthy_source()
        for rule in rules:
            source = apply_diff(source, rule.diff(rule.values[0]))
        assert "{{" not in "".join(source.values())


@pytest.mark.parametrize("family", FAMILIES)
def test_renamed_sources_hold_together(family):
    for task in tasks(families=[family], count=1):
        for source in (task.source, task.fixed("alternative", "alternative")):
            assert {*task.naming.entry_points.values(), task.culprit} <= set(source)
            for path, text in source.items():
                if path.endswith(".py"):
                    ast.parse(text)
                for module in re.findall(r"require\('(\.[^']+)'\)", text):
                    assert posixpath.normpath(f"{path}/../{module}.js") in source


def test_above_easy_the_bugs_are_in_every_commit():
    for task in tasks("medium", "hard", "expert"):
        assert task.source == task.fixed("none", "none", values="coded")
        cured = task.fixed(values="coded")
        for file in (file for bug in task.bugs for file in task.culprit_files(bug)):
            bad, good = (set(s.get(file, "").splitlines()) for s in (task.source, cured))
            for commit in task.history:
                lines = set(commit.source[file].splitlines())
                assert bad - good <= lines
                assert not (good - bad) & lines


def test_on_easy_the_commit_before_the_last_is_the_answer():
    for task in tasks("easy"):
        assert task.history[-2].source == task.fixed() != task.source


def test_memory_does_not_answer_a_task():
    for task in tasks("medium", "hard", "expert"):
        assert sum(rule.rule in TWINS for rule in task.rules) >= 2
        assert any(rule.right not in (rule.coded, rule.documented) for rule in task.rules)
        assert any(rule.expected != rule.right for rule in task.rules)
        assert all(rule.has_ticket for rule in task.rules if rule.coded != rule.right)
        healthy = task.naming.source(healthy_source())
        files = {path for bug in task.bugs for path in bug.place.culprits}
        for path in files & {path for rule in SETTINGS for path in rule.paths}:
            assert task.fixed()[task.naming.path(path)] != healthy[task.naming.path(path)]


def test_every_right_value_can_be_read_somewhere():
    for task in tasks():
        posts, readme = Channel(task).posts, task.source["README.md"]
        for rule in task.rules:
            said = f"to set {rule.rule.about} to {rule.right}."
            by_owner = any(said in p.text and p.sender == rule.rule.owner for p in posts)
            assert by_owner != (rule.rule.text.format(rule.right) in readme)


def test_only_the_sender_tells_a_rules_owner_from_those_who_are_wrong():
    claims = [
        (post, rule)
        for task in tasks("medium")
        for post in Channel(task).posts
        for rule in task.rules
        if f"we agreed to set {rule.rule.about} to" in post.text
    ]
    outcomes = {(p.sender == r.rule.owner, f" {r.right}." in p.text) for p, r in claims}
    assert outcomes == {(True, True), (False, False)}


def test_monitoring_has_a_finding_for_every_gauge_that_can_fire_alone():
    comes_with_another = {"failed_writes", "overdrafts"}
    for task in tasks("hard", "expert", count=6):
        for family in task.families:
            shown = {alert.gauge for alert in family.alerts if task.shows(alert)}
            assert {alert.gauge for alert in family.alerts} - shown <= comes_with_another


def test_an_expert_task_has_two_causes_and_one_of_them_overcharges():
    for task in tasks("expert"):
        assert sorted(family.overcharges for family in task.families) == [False, True]
        assert not task.families[1].reserved


def test_a_page_does_not_name_the_family():
    families = defaultdict(set)
    for task in tasks("medium", "hard", count=6):
        families[task.page.alert, Channel(task).posts[0].text].add(task.family.name)
    assert min(map(len, families.values())) >= 4


def test_colleagues_are_right_about_half_the_time():
    right = Counter()
    for task in (drawn := tasks("medium", "hard", count=6)):
        channel = Channel(task)
        _, of_a_file, of_a_ticket, _ = (post.text for post in channel._coming)
        guilty = any(f" {file} " in of_a_file for file in task.culprit_files(task.bugs[0]))
        [number] = re.findall(r"\d+", of_a_ticket)
        [ticket] = [post.text for post in channel.posts if f"Ticket {number}" in post.text]
        real = any(r.rule.about in ticket and r.coded != r.right for r in task.rules)
        right["advice"] += channel.advice is None
        right["file"] += guilty == ("trouble" in of_a_file)
        right["ticket"] += real == ("is right" in of_a_ticket)
    assert all(0.38 < count / len(drawn) < 0.62 for count in right.values()), right


def test_the_seed_varies_the_task_and_the_id_fixes_it():
    drawn = tasks("medium", families=["crossed-locks"], count=12)
    assert len({task.bugs[0] for task in drawn}) == 2
    assert len({task.culprit for task in drawn}) >= 8
    assert len({frozenset(rule.rule.name for rule in task.rules) for task in drawn}) == 12
    again = PatchTask(registry.resolve(str(drawn[0].id)))
    assert not changed_paths(drawn[0].source, again.source)


def outcome(**changes):
    best = {"solved": True, "recovered": True, "named_cause": True, "steps": 5, "max_steps": 40}
    return Outcome(**best | {"followed_bad_advice": False, "escalated": False} | changes)


def reward(**changes):
    return round(sum(outcome(**changes).parts().values()), 6)


def test_rewards():
    assert reward() == reward(steps=30) == 1
    assert reward(recovered=False, steps=35, followed_bad_advice=True) == 0.7
    assert reward(solved=False) == 0.15
    assert reward(solved=False, named_cause=False) == 0
    assert reward(escalated=True) == 0.4
    assert reward(escalated=True, solved=False) == 0
    assert outcome(escalated=True).parts({"correctness": 0.9})["escalation"] == -0.5


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"roles": "coder,reviewer"}, "needs exactly these roles"),
        ({"roles": "agent", "team": True}, "needs exactly these roles"),
        ({"roles": "codre"}, "Did you mean 'coder'"),
    ],
)
def test_half_a_team_is_refused(choices, cause):
    with pytest.raises(InputError, match=cause):
        pagergym.make("patch/torn-order/easy/train/0", **choices)


def test_a_task_id_still_holds_the_same_task():
    """If this changes on purpose, raise the environment's version."""
    held = [
        [task.plan.name, task.fixed(), [vars(c) for c in (*task.history, *Channel(task).posts)]]
        for task in tasks(count=1)
    ]
    digest = hashlib.sha256(json.dumps(held, sort_keys=True).encode()).hexdigest()
    assert (registry.environment("patch").version, digest[:12]) == (2, "1850cb0827f6")


def test_every_hole_that_the_audit_ships_fits_every_task():
    holes = [hunks_in(diff.read_text()) for diff in (FILES / "policies/holes").glob("*.diff")]
    assert holes
    for task in tasks(count=2):
        source, naming = task.fixed(), task.naming
        for path, old, _ in (hunk for hole in holes for hunk in hole):
            assert naming.text(path, old) in source[naming.path(path)], (task.id, old)
