import os
from types import SimpleNamespace

import pytest

from pagergym.core.environment import Family
from pagergym.core.errors import InputError
from pagergym.envs.registry import resolve
from pagergym.envs.scenarios import load_scenario, read_file


def any_environment(name):
    family = Family(name="mine", summary="", tiers=("hard", "easy"))
    return SimpleNamespace(name=name, load_scenario=lambda content, source: family)


@pytest.mark.parametrize(("text", "env"), [("ENV: Desk\nother: 1", "desk"), ("a: 1", "incident")])
def test_the_env_key_chooses_the_environment(tmp_path, text, env):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    task = load_scenario(str(path), any_environment)
    assert (str(task.id), task.name) == (f"{env}/mine/hard/train/0", str(path))


def test_an_unknown_environment_is_reported_with_the_file(tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text("env: kitchen")
    with pytest.raises(InputError, match=r"mine\.yaml: env: Unknown environment 'kitchen'"):
        resolve(path)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent", "no such file"), (".", "is a folder"), ("big", "limit of 3"), ("a\0", "usable")],
)
def test_an_unreadable_file_names_the_cause(tmp_path, name, cause):
    (tmp_path / "big").write_bytes(b"1234")
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path / name, limit=3)


def test_a_fifo_is_refused_and_never_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.yaml")
    with pytest.raises(InputError, match="is a pipe"):
        resolve(tmp_path / "pipe.yaml")
