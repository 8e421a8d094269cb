"""What a user is told when a framework is missing, or `eval`'s flags do not fit together."""

import importlib
import shlex
import sys
import tomllib

import pytest
from adapters.support import ROOT

from pagergym.adapters import extras
from pagergym.cli.main import main

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]


def assert_installs(message, extra):
    *command, target = shlex.split(message.rpartition(" with: ")[2])
    assert sys.executable in command
    assert (command[-1], target) == ("--editable", f"{ROOT}[{extra}]")
    assert extra in PROJECT["optional-dependencies"]


@pytest.mark.parametrize(
    ("line", "extra"), [("mcp desk", "mcp"), ("eval desk --agent=noop --ray=nonsense", "ray")]
)
def test_a_command_names_what_installs_its_extra(line, extra, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, extra, None)
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert_installs(capsys.readouterr().err, extra)


@pytest.mark.parametrize(
    ("adapter", "missing", "extra"),
    [
        ("atropos", "atroposlib.envs.base", "atropos"),
        ("inspect_ai", "inspect_ai", "inspect"),
        ("pettingzoo", "pettingzoo", "pettingzoo"),
        ("verifiers", "verifiers", "verifiers"),
    ],
)
def test_an_import_names_what_installs_its_extra(adapter, missing, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, missing, None)
    monkeypatch.delitem(sys.modules, f"pagergym.adapters.{adapter}", raising=False)
    with pytest.raises(ModuleNotFoundError) as raised:
        importlib.import_module(f"pagergym.adapters.{adapter}")
    assert_installs(str(raised.value), extra)


def test_a_copy_whose_checkout_is_unknown_says_where_to_run_the_command(monkeypatch):
    monkeypatch.setattr("importlib.metadata.PathDistribution.read_text", lambda self, name: None)
    advice = extras.advice("ray", "ray")
    assert ("in a checkout" in advice, advice.endswith(" '.[ray]'")) == (True, True)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        ("--agent=noop --server=nonsense --ray=nonsense", "not both"),
        ("--agent=noop --server=", "must read like"),
        ("--model=some/name", "needs --base-url"),
        ("--model=. --ray=nonsense", "cannot use a local model"),
    ],
)
def test_flags_that_do_not_fit_start_no_run(flags, complaint, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with pytest.raises(SystemExit, match="2"):
        main(["eval", "desk", *flags.split()])
    assert complaint in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
