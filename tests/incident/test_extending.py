"""Scenario files, plugins and kept runbooks, on real hosts."""

import json
import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest

import pagergym
from pagergym.agents.factory import load_agent
from pagergym.core.policy import call
from pagergym.core.rollout import rollout
from pagergym.runs.audit import Audit, plan

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples/incident.yaml"


def test_the_example_passes_the_audit():
    findings = Audit(plan([str(EXAMPLE)], policies=["oracle", "alternative", "wrong-fix"])).run()
    assert [finding.problems for finding in findings] == [[], [], []]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("wrong_fixes:", "wrong_fix:", "wrong_fix"),
        ("{{title}}", "{{titel}}", "title"),
        ("    get: /\n", "", "either `run` or `get`"),
        ("severity: P1", "severity: urgent", "P0"),
        ("touch /var/www/closed.flag && ", "no-such-program && ", "setup command 3"),
    ],
)
def test_a_mistake_in_a_scenario_is_named(old, new, message, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(EXAMPLE.read_text().replace(old, new))

    def start():
        with pagergym.make(path) as episode:
            episode.reset()

    with pytest.raises(pagergym.InputError, match=f"(?s)mine.yaml.*{message}"):
        start()


def test_the_family_in_the_docs_is_found_through_an_entry_point_and_passes(tmp_path):
    page = (ROOT / "docs/adding-tasks.md").read_text()
    (tmp_path / "my_faults.py").write_text(page.split("```python\n")[1].split("```")[0])
    (record := tmp_path / "my_faults-1.dist-info").mkdir()
    (record / "METADATA").write_text("Name: my-faults\nVersion: 1\n")
    (record / "entry_points.txt").write_text(
        "[pagergym.families]\nincident.api-denied = my_faults:FAMILY\n"
    )
    audit = ["audit", "incident/api-denied/medium", "--policy=oracle", "--policy=wrong-fix"]
    done = subprocess.run(
        [sys.executable, "-m", "pagergym", *audit, "--json"],
        env={**os.environ, "PYTHONPATH": str(tmp_path)},
        stdout=subprocess.PIPE,
    )
    assert [case["problems"] for case in json.loads(done.stdout)["cases"]] == [[], []]


def test_a_runbook_that_earned_credit_is_offered_later(tmp_path):
    with pagergym.make("incident/web-down/easy/train/1", skills=tmp_path) as episode:
        played = rollout(episode, partial(load_agent("oracle").create, episode))
        assert episode.overrides == {"skills": str(tmp_path)}
    assert played.grade.parts["runbook"] == pytest.approx(0.1)
    with pagergym.make("incident/web-down/easy/train/2", skills=tmp_path) as episode:
        assert "repair-nginx" in episode.reset().system
        script = "bash /root/runbooks/repair-nginx/scripts/check.sh"
        assert episode.step(call("shell", command=script)).data["exit_code"] == 1
        assert episode.step(call("read_file", path=script[5:].replace("check", "repair"))).ok


SCENARIO = """\
env: incident
page: Checkout fails since the column was moved.
setup:
  - sudo -u postgres psql {{database}} -c "%s"
fix:
  - sudo -u postgres psql {{database}} -c "%s"
wrong_fixes: [{name: restart, run: [systemctl restart nginx]}]
"""


def play_scenario(folder, agent, setup, fix):
    (folder / "mine.yaml").write_text(SCENARIO % (setup, fix))
    with pagergym.make(folder / "mine.yaml") as episode:
        return rollout(episode, partial(load_agent(agent).create, episode)).grade


def test_a_scenario_whose_fault_no_check_sees_is_refused(tmp_path):
    with pytest.raises(pagergym.InputError, match=r"mine\.yaml: no check sees the fault"):
        play_scenario(tmp_path, "noop", "CREATE TABLE stray ()", "DROP TABLE stray")


@pytest.mark.parametrize(("agent", "reward"), [("noop", 0), ("oracle", 1)])
def test_what_a_scenario_does_itself_is_not_the_agents_harm(tmp_path, agent, reward):
    setup = "CREATE TABLE notes AS SELECT id, note FROM orders; ALTER TABLE orders DROP note"
    fix = (
        "ALTER TABLE orders ADD note text NOT NULL DEFAULT '';"
        " UPDATE orders o SET note = n.note FROM notes n WHERE n.id = o.id; DROP TABLE notes"
    )
    grade = play_scenario(tmp_path, agent, setup, fix)
    assert (grade.reward, grade.violations) == (reward, [])
