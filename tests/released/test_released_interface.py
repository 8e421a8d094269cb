"""A program that was written against release 0.1.0 keeps working. Never regenerate its fixtures."""

import json
import os
import pkgutil
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
from released import interface

import pagergym
from pagergym.agents.factory import load_agent
from pagergym.core.rollout import rollout
from pagergym.envs.registry import resolve

FILES = Path(__file__).with_name("files")
RELEASED = json.loads(Path(__file__).with_name("interface.json").read_text())
HEAVY = ("pagergym.train", "pagergym.adapters.inspect_ai", "pagergym.adapters.pettingzoo")


def breaks(old, new):
    """Why a call that fitted the parameters `old` might not fit `new`."""
    by_name = {parameter.strip("*.="): parameter for parameter in new}
    before = {parameter.strip("*.=") for parameter in old}
    for place, parameter in enumerate(old):
        name = parameter.strip("*.=")
        if parameter.startswith(("**", "...")):
            if not any(each.startswith(parameter[:2]) for each in new):
                yield f"{parameter} is gone"
        elif name not in by_name:
            yield f"{name} is gone"
        elif parameter[0] != "*" and new[place : place + 1] not in ([name], [f"{name}="]):
            yield f"{name} has moved"
        elif parameter[-1] == "=" != by_name[name][-1]:
            yield f"{name} has lost its default"
    for name, parameter in by_name.items():
        if name not in before and parameter[-1] != "=" and not parameter.startswith(("**", "...")):
            yield f"{name} is new and required"


@pytest.mark.parametrize(
    ("new", "broken"),
    [("a b= c= *d=", False), ("a= b=", False), ("a", True), ("b= a=", True), ("a b", True)],
)
def test_a_break_is_told_from_an_addition(new, broken):
    assert any(breaks(["a", "b="], new.split())) == broken


@pytest.mark.parametrize("heavy", [False, True], ids=["light", "frameworks"])
def test_named_objects_take_the_same_arguments(heavy):
    problems = [
        f"{name}: {problem}"
        for name, old in RELEASED["signatures"].items()
        if name.startswith(HEAVY) == heavy
        for problem in breaks(old.split(), interface.signature(name))
    ]
    assert problems == []


@pytest.mark.parametrize(
    "name",
    [
        "pagergym.core.environment:Environment",
        "pagergym.core.world:World",
        "pagergym.envs.incident.fault:Fault",
    ],
)
def test_a_subclass_needs_no_new_method(name):
    required = pkgutil.resolve_name(name).__abstractmethods__
    assert required <= {
        *("families", "open", "policies", "start", "briefing", "tools", "grade"),
        *("choose", "investigation", "repair", "alternative", "wrong_fix", "detector"),
    }


def test_commands_keep_their_flags():
    for command, flags in RELEASED["flags"].items():
        assert set(flags.split()) <= set(interface.flags(command)), command


def test_the_server_keeps_its_routes():
    assert set(RELEASED["routes"]) <= set(interface.routes())


@pytest.mark.parametrize("env", RELEASED["tiers"])
def test_task_ids_resolve_and_options_remain(env):
    for family, tiers in RELEASED["tiers"][env].items():
        for tier in tiers.split():
            assert resolve(f"{env}/{family}/{tier}/public/0").family.name == family
    assert set(RELEASED["options"][env]) <= set(interface.options(env))


def test_every_placeholder_is_accepted(tmp_path):
    used = " ".join(f"{{{{{name}}}}}" for name in RELEASED["placeholders"].split())
    path = tmp_path / "all.yaml"
    path.write_text((FILES / "incident.yaml").read_text().replace("page: C", f"page: See {used} C"))
    assert resolve(path).id.env == "incident"


def played(task, policy, **overrides):
    with pagergym.make(task, **overrides) as episode:
        return rollout(episode, partial(load_agent(policy).create, episode)).grade


@pytest.mark.parametrize("env", ["desk", "incident", "patch"])
def test_example_scenarios_grade_as_they_did(env):
    right = played(FILES / f"{env}.yaml", "oracle")
    wrong = played(FILES / f"{env}.yaml", "noop" if env == "desk" else "wrong-fix")
    assert (right.solved, wrong.solved) == (True, False)
    assert right.reward >= 0.9
    assert wrong.reward <= 0.2


def test_plug_ins_are_found_and_pass_the_audit(tmp_path):
    (record := tmp_path / "mine-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: mine\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[pagergym.families]\nincident.api-denied = my_faults:FAMILY\n"
        "[pagergym.environments]\ndns = my_dns:ENVIRONMENT\n"
    )
    path = os.pathsep.join(filter(None, [str(tmp_path), str(FILES), os.getenv("PYTHONPATH")]))

    def run(*arguments):
        command = [sys.executable, "-m", "pagergym", *arguments, "--json"]
        done = subprocess.run(
            command, env=os.environ | {"PYTHONPATH": path}, cwd=tmp_path, stdout=subprocess.PIPE
        )
        return json.loads(done.stdout)

    scores = run("eval", "dns", "--agent=oracle", "--limit=1", "--option=zone=test")
    assert scores["episodes"][0]["grade"]["parts"] == {"fix": 0.75, "speed": 0.25}
    audit = run("audit", "incident/api-denied/easy", "--policy=oracle", "--policy=wrong-fix")
    assert [case["problems"] for case in audit["cases"]] == [[], []]


def test_files_from_elsewhere_are_graded():
    from pagergym.envs.alerts.grader import grader_for

    task = resolve("alerts/alert-storm/easy/train/0")
    grader = grader_for(task.id, task.family)
    verdict = grader.verdict(grader.report(dict(grader.case.files)))
    assert not verdict.solved


def test_the_healthy_source_is_written_out(tmp_path):
    subprocess.run([sys.executable, "-m", "pagergym.envs.patch", tmp_path / "shop"], check=True)
    assert (tmp_path / "shop/api/routes/credit.js").is_file()
