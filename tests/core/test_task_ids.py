import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import TASK

import pagergym
from pagergym import InputError, TaskId
from pagergym.core.tasks import HELDOUT_VARIABLE, NAME

names = st.from_regex(NAME, fullmatch=True)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(names, names, names, st.integers(0, 10**29))
def test_an_id_survives_printing_and_any_case(env, family, tier, index):
    task = TaskId(env, family, tier, "train", index)
    assert TaskId.parse(f" {str(task).upper()}\r\n") == task


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text(max_size=4) | st.sampled_from(["train", "0", "a"]), min_size=4, max_size=6))
def test_any_text_is_an_id_or_an_input_error(parts):
    try:
        task = TaskId.parse("/".join(parts))
    except InputError:
        return
    assert TaskId.parse(str(task)) == task


@pytest.mark.parametrize(
    ("task", "cause"),
    [
        ("toy/back-door", "ENV/FAMILY/TIER/SPLIT/INDEX"),
        ("toy/back-door/easy/train/-1", "not a task id"),
        ("toy/back-door/easy/test/0", "Unknown split"),
        ("toy/back-door/easy/public/5", "indexes 0 to 4"),
        ("toy/backdoor/easy/train/0", "Did you mean 'back-door'"),
        ("toy/garden-shed/hard/train/0", "Unknown garden-shed tier"),
        ("tay/back-door/easy/train/0", "Unknown environment"),
        (7, "an id or a path"),
    ],
)
def test_a_bad_task_names_its_cause(task, cause):
    with pytest.raises(InputError, match=cause):
        pagergym.make(task)


def test_seeds_never_change():
    assert f"{TaskId.parse(TASK).seed():x}" == "1076bcb02afff9bfe5719bd55f003858"


def test_every_part_and_purpose_changes_the_seed():
    ids = ["a/b/c/train/0", "x/b/c/train/0", "a/x/c/train/0", "a/b/x/train/0"]
    ids += ["a/b/c/public/0", "a/b/c/train/1"]
    assert len({TaskId.parse(text).seed(use) for text in ids for use in ("", "fault")}) == 12


def test_heldout_needs_its_secret_and_follows_it(monkeypatch):
    task = "toy/back-door/easy/heldout/0"
    monkeypatch.delenv(HELDOUT_VARIABLE, raising=False)
    with pytest.raises(InputError, match=HELDOUT_VARIABLE):
        pagergym.make(task)
    seeds = set()
    for secret in ("one", "two"):
        monkeypatch.setenv(HELDOUT_VARIABLE, secret)
        seeds |= {TaskId.parse(task).seed(), TaskId.parse(TASK).seed()}
    assert len(seeds) == 3


def test_importing_pagergym_loads_nothing():
    program = (
        "import sys, threading; before = set(sys.modules); import pagergym;"
        "new = {name for name in set(sys.modules) - before"
        " if name.partition('.')[0] not in sys.stdlib_module_names};"
        "print(sorted(new), threading.active_count())"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "['pagergym'] 1\n"
