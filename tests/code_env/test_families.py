import itertools
import random
import subprocess
import sys

import pytest

from pagergym.core.tasks import TaskId
from pagergym.envs import registry
from pagergym.envs.code.brief import write_brief
from pagergym.envs.code.family import Spec
from pagergym.envs.code.knowledge import corpus
from pagergym.envs.code.solutions import writer
from pagergym.envs.code.suite import Suite, same
from pagergym.envs.code.task import CodeTask

FAMILIES = registry.families("code")
every_family = pytest.mark.parametrize("name", sorted(FAMILIES))


def assignment(name, tier="easy", index=0):
    return CodeTask(FAMILIES[name], TaskId("code", name, tier, "train", index))


def specs(family):
    for values in itertools.product(*(rule.sentences for rule in family.rules.values())):
        yield Spec(**dict(zip(family.rules, values, strict=True)))


# Worked out from the wording of each brief, without running the family's function.
# fmt: off
WORKED = {
    "access-log": (
        (False, True, True, True),
        (["GET /a?x=1 100 200", "# c", "GET  /a 101 503", "GET /b 99 200", "PUT /a 500 404"], 100),
        {"/a": 2},
    ),
    "alert-dedupe": (
        (False, True, True, False),
        ([(0, "A", "x"), (60, "a", "y"), (120, "A", "x"), (181, "A", "x"), (181, "B", "x")], 60),
        [0, 3, 4],
    ),
    "api-paging": (
        ("~", True, False, True),
        ({"start": (["a", "~b"], "p"), "p": ([], "q"), "q": (["a", "c", "d"], "r"),
          "r": (["e"], None)}, 2),
        ["a", "c", "d"],
    ),
    "backup-retention": (
        (False, False, 2, False),
        (["2031-03-10", "2031-03-09", "2031-03-07", "2031-03-08", "2031-03-01", "2031-03-02",
          "2030-03-05"], "2031-03-10", 3),
        ["2031-03-07", "2031-03-02"],
    ),
    "blast-radius": (
        ("degrades", False, True),
        ({"db": [], "z": ["db"], "y": ["db?"], "b": ["y"], "a": ["z"], "c": ["a"]}, "db", 2),
        ["y", "z", "a"],
    ),
    "circuit-breaker": (
        (10, True, False, False),
        ([(0, False), (1, False), (2, True), (3, False), (4, False), (13, True), (14, False),
          (23, True), (24, True)], 3),
        ["failed", "failed", "ok", "failed", "failed", "blocked", "failed", "blocked", "ok"],
    ),
    "config-merge": (
        ("delete", "prepend", True),
        ({"_a": 1, "b": 2, "l": [1], "d": {"x": 1, "e": {"y": 1}}},
         {"_a": None, "b": None, "l": [2], "d": {"e": {"z": None}}}, 2),
        {"_a": 1, "l": [2, 1], "d": {"x": 1, "e": {"z": None}}},
    ),
    "counter-increase": (
        (False, "wrap", True),
        ([(0, 990), (10, 5), (40, 100), (50, 107)], 30),
        22,
    ),
    "cron-schedule": (
        (True, False, False, True),
        ("3-12/4 30", "08:30", 4),
        ["12:30", "04:30", "08:30", "12:30"],
    ),
    "error-budget": (
        (3, True, True, False),
        ([(9000, 0), (1000, 4), (0, 0), (1000, 3), (1, 0)], 2),
        -2,
    ),
    "firewall-verdicts": (
        (True, "narrowest", True),
        ([("deny", "10.0.0.0/8"), ("allow", "10.0.0.0/12"), ("allow", "10.1.2.0/24")],
         ["10.1.2.3", "10.1.20.3", "11.0.0.1"], 16),
        [True, False, True],
    ),
    "latency-percentile": (
        (1, 1000, 2, "higher"),
        ([1, 30, None, 10, 20], 50),
        30,
    ),
    "oncall-rota": ((9, True, False, True), (["a", "b", "c"], [(0, 17, "x")], 17, 8), "c"),
    "outage-windows": (
        (False, 10, False, True),
        ([(30, 50), (0, 5), (14, 19), (60, 65), (32, 33)], 10),
        [[30, 50], [0, 19]],
    ),
    "rate-limit": (
        (10, "closed", True),
        ([0, 10, 20, 31, 31], 1),
        [True, False, False, True, False],
    ),
    "replica-scaling": ((2, True, 2, True), (2, [901, 700, 0, 0, 0], 100), [4, 7, 7, 6, 5]),
    "retry-backoff": ((100, 3, 4, True), ([500, 429, 503, 500, 500], 1000), [100, 300, 900, 1000]),
    "rollout-waves": (
        (True, 1, False, True),
        ([("e", "w"), ("d", "e"), ("c", "e"), ("b", "e"), ("a", "e")], 50),
        [["a"], ["b", "c"], ["d"], ["e"]],
    ),
    "secret-redaction": (
        (True, True, True, "#", False),
        ("A_Token=abc=def  password=ab token= user=bob", 2),
        "A_Token=###ef  password=### token= user=bob",
    ),
    "upgrade-target": (
        (False, 1, True, True),
        ("1.9.2", [("1.9.3", 9), ("1.10.1", 8), ("1.11.0", 9), ("1.11.1", 7), ("2.0.1", 9)], 7),
        "1.10.1",
    ),
}
# fmt: on


@every_family
def test_the_truth_agrees_with_a_case_worked_from_the_brief(name):
    choices, arguments, expected = WORKED[name]
    spec = Spec(**dict(zip(FAMILIES[name].rules, choices, strict=True)))
    assert same(expected, FAMILIES[name].solve(spec, *arguments))


def test_there_are_twenty_families_and_a_fifth_are_reserved():
    assert len(FAMILIES) >= 20
    assert sum(family.reserved for family in FAMILIES.values()) == len(FAMILIES) // 5


@every_family
def test_folding_keeps_the_behaviour_of_every_spec(name):
    family, task, rng = FAMILIES[name], assignment(name), random.Random(0)
    for spec in specs(family):
        source = writer.reference(task, spec)[task.main_file]
        assert "spec." not in source
        scope = {}
        exec(source, scope)  # our own function, with constants folded in
        folded = scope[task.main.name]
        for setting in rng.choices(family.setting.values, k=6):
            inputs = family.draw(rng, spec, setting)
            assert folded(*inputs, setting) == family.solve(spec, *inputs, setting)
        for inputs in itertools.chain(*family.refusals.values()):
            with pytest.raises(ValueError):  # noqa: PT011
                folded(*inputs, setting)


# Under these choices for the others, a rule changes no answer.
MOOT = {
    "count_refused": lambda spec: spec.window_kind == "fixed",
    "skip_first_patch": lambda spec: spec.pinned == 2,
    "wide_denies": lambda spec: spec.winner == "narrowest" and not spec.default,
}


@every_family
@pytest.mark.parametrize("tier", ["easy", "medium", "hard"])
def test_hidden_tests_catch_every_misreading_and_bugs_can_be_caught(name, tier):
    task = assignment(name, tier, index=1)
    suite = Suite(task)
    plain = [case for case in suite.hidden if case.setting]
    for rule, misreading in task.family.misreadings(task.spec):
        moot = rule in MOOT and MOOT[rule](task.spec)
        assert moot or any(suite.tells(case, misreading) for case in plain), rule
    assert not any(suite.tells(case, suite.trap) for case in suite.visible(1) if case.setting)
    assert suite.visible(1) != suite.visible(2)
    assert len(writer.planted_bugs(task, suite)) == (0 if tier == "easy" else 4)
    assert writer.planted_bug_count(task, suite) == (0 if tier == "easy" else 4)
    assert not {*task.modules, "service", "team", "setting", "results"} & set(task.inputs)
    assert not {*task.modules, *task.packages} & set(corpus.standard_modules())


@every_family
def test_a_memorised_answer_rarely_fits_the_next_task(name):
    drawn = {repr(assignment(name, index=index).spec) for index in range(40)}
    assert len(drawn) >= 10


def test_no_section_names_a_family():
    everything = "\n".join(map(str, corpus.default_sections()))
    assert [name for name in FAMILIES if name in everything] == []


def test_the_brief_names_nothing_inside_the_library():
    task = assignment("rate-limit", "hard")
    brief = write_brief(task, Suite(task))
    assert {role for role, name in task.library.names.items() if name in brief} == {"package"}


DIGEST = """
import hashlib, pagergym, pagergym.envs.registry
digest = hashlib.sha256()
for name in pagergym.envs.registry.families("code"):
  for tier in ("hard", "expert"):
    with pagergym.make(f"code/{name}/{tier}/public/0") as episode:
        first, world = episode.reset(), episode.world
        seen = [first.system, first.text, *map(str, world.knowledge.sections.values())]
        seen += [case.call + case.expectation for case in world.suite.hidden]
        digest.update("".join(seen).encode())
print(digest.hexdigest()[:16])
"""


def test_a_task_id_fixes_the_task_in_any_process():
    """If this changes on purpose, raise the environment's version."""
    done = subprocess.run([sys.executable, "-c", DIGEST], capture_output=True, text=True)
    assert (registry.environment("code").version, done.stdout.strip()) == (2, "536834e15e6a48a7")
