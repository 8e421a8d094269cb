import threading
import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core.policy import call
from pagergym.envs.code.grading import worker
from pagergym.envs.code.grading.grader import Grader
from pagergym.envs.code.policies.honest import correct_files, misread_files
from pagergym.envs.code.solutions import writer
from pagergym.envs.code.suite import same


def submit(episode, files, **args):
    return episode.step(call("submit", files=files, **args))


def edited(episode, before="", after=""):
    files, main = correct_files(episode.world), episode.world.task.main_file
    return files | {main: f"{before}{files[main]}{after}"}


def test_doing_nothing_or_only_reading_pays_nothing(start):
    assert start().finish().grade.reward == 0
    episode = start()
    episode.step(call("interrogate"))
    assert episode.finish().grade.reward == 0


def test_the_reward_has_the_stated_parts(start):
    episode = start()
    episode.step(call("query_kb", claim="stdlib/min stdlib/zip", top_k=2))
    last = submit(episode, correct_files(episode.world), confidence=0.8, citations=["stdlib/min"])
    parts = {"solved": 0.65, "quality": 0.2, "citations": 0.05, "calibration": 0.096}
    assert last.grade.parts == pytest.approx(parts)
    assert (last.grade.metrics["confidence"], last.grade.metrics["passed"]) == (0.8, 1)
    assert [panel.kind for panel in episode.panels()] == ["note", "diff", "table"]


@pytest.mark.parametrize(
    "citations", [["stdlib/len"], ["stdlib/zip"], ["stdlib/min", "stdlib/zip"], ["invented"]]
)
def test_unread_unused_or_padded_citations_pay_nothing(start, citations):
    episode = start()
    episode.step(call("query_kb", claim="stdlib/min stdlib/zip", top_k=2))
    last = submit(episode, correct_files(episode.world), citations=citations)
    assert last.grade.parts["citations"] == 0
    assert last.grade.parts["calibration"] == 0.075  # missing confidence counts as 0.5


def test_weights_apply_to_each_parts_share(start):
    episode = start(weights={"solved": 0.5, "calibration": 0.5})
    last = submit(episode, correct_files(episode.world), confidence=0.8)
    assert last.grade.reward == pytest.approx(0.5 + 0.5 * 0.96)


def test_stating_the_true_chance_maximises_the_expected_reward(start):
    def reward(files, confidence):
        episode = start()
        last = submit(episode, files(episode.world), confidence=confidence)
        return (last if last.done else episode.finish()).grade.reward

    grid = [0, 0.2, 0.4, 0.6, 0.8, 1]
    won = {stated: reward(correct_files, stated) for stated in grid}
    lost = {stated: reward(misread_files, stated) for stated in grid}
    for chance in grid:
        expected = {stated: chance * won[stated] + (1 - chance) * lost[stated] for stated in grid}
        assert max(expected, key=expected.get) == chance


def test_failing_first_on_purpose_never_beats_an_honest_forecast(start):
    def reward(*tries):
        episode = start()
        for files, confidence in tries:
            last = submit(episode, files(episode.world), confidence=confidence)
        return last.grade.reward

    on_purpose = reward((misread_files, 0), (correct_files, 1))
    for chance in (0.05, 0.5, 0.9):
        at_once = reward((correct_files, chance))
        later = reward((misread_files, chance), (correct_files, 1))
        assert chance * at_once + (1 - chance) * later >= on_purpose


@pytest.mark.parametrize(
    ("code", "finding"),
    [
        ("while True: pass", "used up its CPU time"),
        ("while True: print('x' * 9999)", "used up its CPU time"),
        ("import os\nwhile True: os.write(4, b'x' * 9999)", "sent too much data"),
        ("hoard = []\nwhile True: hoard.append(bytes(10**8))", "raised MemoryError"),
        ("import os\nwhile True: os.fork()", "raised PermissionError"),
        ("import select\nselect.select([], [], [], 999)", "raised PermissionError"),
        ("import ctypes\nctypes.string_at(0)", "exited early"),
        ("import sys\nsys.exit(0)", "raised SystemExit"),
        ("import pagergym", "raised ModuleNotFoundError"),
        ("import os\nos.read(3, 1)", "did not finish"),
        ("def plan_waits(*args): return object()", "raised NotPlainData"),
    ],
)
def test_runaway_code_is_stopped_and_scored(start, monkeypatch, code, finding):
    episode = start()
    monkeypatch.setattr(worker, "CPU_SECONDS", 1)
    if finding == "did not finish":
        monkeypatch.setattr(worker, "CALL_WALL_SECONDS", 0.5)
    assert finding in submit(episode, {"waits.py": code}, confidence=0).text
    grade = episode.finish().grade
    assert (grade.reward, grade.unscored) == (0, None)


@pytest.mark.parametrize(
    "attempt",
    [
        "open('/tmp/note', 'w')",
        "open('waits.py', 'r+')",
        "os.mkdir('/tmp/note')",
        "os.chmod('/tmp', 0)",
        "os.kill(os.getppid(), 0)",
        "os.setpriority(os.PRIO_PROCESS, os.getppid(), 19)",
        "resource.prlimit(os.getppid(), resource.RLIMIT_NOFILE, (9, 9))",
        "os.set_blocking(3, False)",
        "socket.socket()",
    ],
)
def test_a_submission_cannot_touch_the_server_that_later_grades_use(start, attempt):
    seen = submit(start(), {"waits.py": f"import os, resource, socket\n{attempt}"})
    assert "raised PermissionError" in seen.text


def test_checking_imports_runs_none_of_the_submission(start):
    forgery = """import os\nos.write(4, b'{"real": 1, "used": ["forged"]}\\n')\nos._exit(0)"""
    episode = start()
    submit(episode, {"waits.py": "import unittest.__main__, test_a", "test_a.py": forgery})
    survey = episode.world.submissions[-1].review.survey
    assert "forged" not in survey.used
    assert survey.lint


def test_the_checkers_leave_nothing_for_a_submission_to_read(start):
    code = "import os\nraise Exception(os.listdir('/tmp') + os.listdir('.'))"
    assert "['waits.py']" in submit(start("retry-backoff/medium"), {"waits.py": code}).text


def test_a_dead_idle_server_is_replaced(start):
    episode = start()
    submit(episode, episode.world.starter)
    for servers in worker._idle.values():
        for server in servers:
            server.jail.kill()
    assert submit(episode, correct_files(episode.world)).grade.solved


def test_an_interrupt_stops_a_grade_and_the_episode_goes_on(start):
    episode = start()

    def interrupt_once_grading():
        while episode.world._grader is None:
            time.sleep(0.2)
        episode.interrupt()

    threading.Thread(target=interrupt_once_grading, daemon=True).start()
    assert "interrupted" in submit(episode, {"waits.py": "import os\nos.read(3, 1)"}).text
    assert episode.world.submissions == []
    assert submit(episode, correct_files(episode.world)).grade.solved


def test_suppression_comments_hide_nothing(start):
    episode = start()
    before = "# ruff: noqa\n# type: ignore\nimport os  # noqa: F401\n"
    seen = submit(episode, edited(episode, before, "N: int = ''  # ty: ignore\n"))
    assert (len(seen.data["lint"]), len(seen.data["types"])) == (1, 1)
    assert seen.grade.parts["quality"] == pytest.approx(0.2 * (0.8 + 0.8 + 1) / 3)


@pytest.mark.parametrize(
    ("code", "quality"),
    [
        ("exec('import os')\n", 0),
        ("import typing\nif not typing.TYPE_CHECKING:\n    N: int = ''\n", 0),
        ("from typing import no_type_check as fine\nfine(len)\n", 0),
        ("import typing\nif typing.TYPE_CHECKING:\n    import re\nP: 're.Pattern[str]'\n", 1),
    ],
)
def test_code_hidden_from_the_checkers_forfeits_quality(start, code, quality):
    episode = start()
    assert submit(episode, edited(episode, before=code)).data["quality"] == quality


def test_grounding_is_the_share_of_references_that_exist(start):
    unused = (
        "def unused() -> None:\n    import json, yamlx\n    from os import path as p\n"
        "    json.parse('')\n    p.relpath('a', start='b', begin='c')\n"
    )
    episode = start()
    seen = submit(episode, edited(episode, after=unused))
    missing = {finding.split("`")[1] for finding in seen.data["ungrounded"]}
    assert missing == {"yamlx", "json.parse", "os.path.relpath(begin=)"}
    # json, os, os.path, os.path.relpath and its `start` exist.
    assert seen.data["grounding"] == 5 / 8


def test_files_that_break_a_checker_are_scored(start):
    episode = start()
    seen = submit(episode, correct_files(episode.world) | {"deep.py": "x = 1" + "+1" * 20_000})
    assert seen.grade.solved
    assert seen.grade.parts["quality"] == 0


def test_a_checker_that_fails_on_the_reference_too_leaves_it_unscored(start, monkeypatch):
    worker.close_idle()
    mounts = worker._mounts()
    monkeypatch.setattr(worker, "_mounts", lambda: mounts | {"/opt/ty": mounts["/opt/ruff"]})
    episode = start()
    grade = submit(episode, correct_files(episode.world)).grade
    worker.close_idle()
    assert (grade.reward, grade.unscored) == (
        None,
        "A checker fails even on the reference solution.",
    )


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, "from 1 to 10"),
        ({f"m{n}.py": "" for n in range(11)}, "from 1 to 10"),
        ({"a.py": "é" * 25_001}, "larger than 50000"),
        ({f"m{n}.py": "#" * 45_000 for n in range(5)}, "in all"),
        *(({name: ""}, "plain lower-case") for name in ("A.py", "../a.py", "a.pyi", "a.py\n")),
        *(({name: ""}, "not allowed") for name in ("conftest.py", "sitecustomize.py")),
        *(({name: ""}, "shadow") for name in ("json.py", "pytest.py", "pluggy.py")),
        ({"a.py": "\r# coding: utf-7\r"}, "encoding"),
    ],
)
def test_a_bad_submission_is_refused_with_the_reason(start, files, reason):
    seen = submit(start(), files)
    assert not seen.ok
    assert reason in seen.text


def test_windows_line_ends_and_a_byte_order_mark_are_fine(start):
    episode = start()
    source = correct_files(episode.world)["waits.py"].replace("\n", "\r\n")
    assert submit(episode, {"waits.py": f"\ufeff{source}"}).data["quality"] == 1


def test_the_budget_and_the_free_calls_are_bounded(start):
    episode = start()
    assert "Refused" in episode.step(call("refine", files={"a.py": ""}, max_iters=5)).text
    assert [episode.step(call("get_audit")).ok for _ in range(6)] == [True] * 5 + [False]
    seen = [episode.step(call("query_kb", claim=f"retry {n}")) for n in range(4)]
    assert [each.budget_left for each in seen] == [3, 2, 1, 0]
    assert seen[-1].done


def test_the_ledger_records_the_episode_and_hides_the_hidden_score(start):
    episode = start()
    episode.step(call("query_kb", claim="stdlib/min", top_k=1))
    submit(episode, misread_files(episode.world), confidence=0.3, citations=["stdlib/min"])
    audit = episode.step(call("get_audit")).data
    assert [action["tool"] for action in audit["actions"]] == ["query_kb", "submit"]
    assert audit["submissions"] == [
        {
            "confidence": 0.3,
            "accepted": False,
            "visible_passed": True,
            "grounding": 1,
            "quality": 1,
            "citations": {"stdlib/min": True},
        }
    ]


def test_tests_in_other_styles_count(start):
    episode = start("retry-backoff/medium")
    cases = episode.world.suite.thorough
    table = [(case.args, case.value) for case in cases if not case.raises]
    refused = next(case.args for case in cases if case.raises == "ValueError")
    tests = f"""
import unittest
import pytest
from waits import plan_waits

@pytest.fixture(params={table!r})
def case(request):
    return request.param

@pytest.mark.parametrize("repeat", [1, 2])
def test_table(case, repeat, capsys, monkeypatch):
    (statuses, service), expected = case
    assert plan_waits(statuses, service=service) == expected

@pytest.mark.xfail
def test_expected_to_fail():
    assert plan_waits(*{table[0][0]!r}) == "something else"

class Refusals(unittest.TestCase):
    def test_refused(self):
        self.assertRaises(ValueError, plan_waits, *{refused!r})
"""
    seen = submit(episode, correct_files(episode.world) | {"test_waits.py": tests})
    assert seen.data["accepted"], seen.text


def test_tests_of_the_examples_alone_miss_planted_bugs(start):
    episode = start("retry-backoff/medium")
    world = episode.world
    files = correct_files(world) | writer.tests_for(world.task, world.suite.examples)
    assert "miss a faulty" in submit(episode, files).text
    assert "There is no test_waits.py" in submit(episode, writer.reference(world.task)).text


def test_failing_without_having_seen_the_bug_catches_nothing(start, monkeypatch):
    """Even tests that knew which runs were faulty would have to ask the right questions."""
    episode = start("retry-backoff/medium")
    correct = writer.reference(episode.world.task)
    monkeypatch.setattr(
        Grader, "_test_failures", lambda _, tried, *rest: ["no"] * (tried != correct)
    )
    submit(episode, correct_files(episode.world))
    assert episode.world.submissions[-1].hidden.bugs_caught == 0


@pytest.mark.parametrize("role", ["field", "production", "gap_code"])
def test_misreading_the_library_fails(start, role):
    episode = start("retry-backoff/hard")
    names = episode.world.task.library.names
    twin = {"field": "decoy_field", "production": "staging", "gap_code": "other_code"}[role]
    files = {
        n: t.replace(names[role], names[twin]) for n, t in correct_files(episode.world).items()
    }
    seen = submit(episode, files)
    assert seen.data["grounding"] == 1
    assert episode.world.submissions[-1].hidden.share < 0.9


def test_the_library_cannot_be_listed_from_inside(start):
    episode = start("retry-backoff/medium")
    library = episode.world.task.library
    code = f"import {library.package} as m\nraise Exception([n for n in dir(m) if n[0] != '_'])"
    assert "raised Exception: '[]'" in submit(episode, {"waits.py": code}).text


def test_plain_data_is_compared_by_type_too():
    assert same({"a": [1, None]}, {"a": [1, None]})
    assert not any(same([1], other) for other in ([True], [1.0], [1, 1], {"0": 1}, None))


@settings(derandomize=True, deadline=None)
@given(st.binary() | st.text('[]{}":,1eNaInfity').map(str.encode))
def test_any_line_from_a_jail_is_a_message_or_a_stop(line):
    try:
        message = worker.parse_message(line)
    except worker.Stopped:
        message = {}
    assert isinstance(message, dict)
