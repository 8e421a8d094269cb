"""Format 2 on real hosts."""

import io
import re
from pathlib import Path

import pytest

import pagergym
from pagergym.core.tasks import HELDOUT_VARIABLE

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("name", ["haproxy", "pgbouncer", "migration", "alerts-ledger"])
def test_the_examples_pass_the_check(cli, name):
    status, said = cli("check", ROOT / "examples/scenarios" / name)
    assert status == 0, said
    assert "ok    the fix works" in said


@pytest.mark.parametrize(
    ("env", "only"), [("incident", ["--variant", "wrong-port"]), ("alerts", [])]
)
def test_new_writes_a_scenario_that_passes(cli, tmp_path, env, only):
    assert cli("new", env, tmp_path / "nginx")[0] == 0
    status, said = cli("check", tmp_path / "nginx", *only)
    assert status == 0, said


def test_the_scenario_in_the_guide_passes(cli, tmp_path):
    text = re.search(r"(?s)```yaml\n(.*?)```", (ROOT / "docs/scenarios.md").read_text())[1]
    (tmp_path / "guide.yaml").write_text(text)
    status, said = cli("check", tmp_path / "guide.yaml")
    assert status == 0, said


def test_check_says_what_is_wrong(cli, write):
    harmful = {
        "fix": ["mv /srv/down /srv/up && chmod 777 /srv/up"],
        "alternative_fix": ["echo no such luck; false"],
        "wrong_fixes": [{"name": "copy it", "run": ["cp /srv/down /srv/up"]}],
    }
    path = write(harmful, reboot=False, more_variants=[{"name": "unseen", "break": ["true"]}])
    status, said = cli("check", path, "--jobs", 1)
    assert status == 1, said
    assert "failed in 4 places" in said
    for words in (
        "world-writable on box",
        "permissions:/srv/up",
        "command 1 failed on box: no such luck",
        "FAIL  the wrong fix (copy it) fails",
        "no check sees the fault of the variant unseen",
    ):
        assert words in said


def test_a_service_that_does_not_start_shows_its_log(cli, write):
    path = write(hosts={"box": {"services": [{"api": 'echo "100% out of $((6 * 7))"; exit 1'}]}})
    status, said = cli("check", path, "--jobs", 1)
    assert status == 1, said
    assert "100% out of 42" in said


def test_a_check_that_alters_protected_data_is_refused(write):
    checks = [{"name": "it is up", "host": "box", "run": "echo {{random}} >> /srv/up"}]
    path = write(checks=checks, protect=[{"name": "it", "host": "box", "path": "/srv"}])
    message = r"own checks or traffic change it .*'/srv/up'"
    with pagergym.make(path) as episode, pytest.raises(pagergym.InputError, match=message):
        episode.reset()


def test_a_scenario_may_be_named_after_its_service(cli, write):
    status, said = cli("audit", write(name="box") + "/easy/train/0", "--policy", "oracle")
    assert status == 0, said


def test_losing_protected_data_is_worse_than_doing_nothing(write):
    protect = [
        {"name": "the uploads", "host": "box", "path": "/srv/uploads"},
        {"name": "the rows", "host": "box", "run": "cat /srv/rows"},
        {"name": "the notes", "host": "box", "run": "cat /srv/notes"},
        {"name": "the log", "host": "box", "run": "cat /srv/log"},
    ]
    setup = ["cd /srv; echo {{n}} > up; mkdir uploads; seq 3 | tee rows notes log uploads/a"]
    fault = {"break": ["mv /srv/up /srv/down; sed -i 1d /srv/log"]}
    with pagergym.make(write(fault, protect=protect, setup=setup)) as episode:
        assert "the uploads" in episode.reset().system
        harm = "cd /srv; seq 4 6 > uploads/a; sed -i 2d rows; rm notes; echo 4 >> log"
        episode.step({"tool": "shell", "args": {"command": harm}})
        grade = episode.finish().grade
    assert grade.reward == -0.25
    assert [each.split(": ")[1] for each in grade.violations] == [e["name"] for e in protect[:3]]


def test_harm_counts_until_the_fix_and_checking_costs_nothing(write):
    traffic = [{"host": "box", "run": "test -e /srv/up", "weight": 3}]
    commands = [*(f"echo {n}" for n in range(10)), "mv /srv/down /srv/up", "ls", "pwd"]
    with pagergym.make(write(traffic=traffic, reboot=False)) as episode:
        episode.reset()
        for command in commands:
            episode.step({"tool": "shell", "args": {"command": command}})
        grade = episode.step({"tool": "submit"}).grade
    assert grade.solved
    assert grade.metrics == {"harm": 30}
    assert grade.reward == pytest.approx(0.7 + 0.3 * 0.801, abs=1e-3)  # 1 - ln 1.6 / ln 10.6


def test_stock_units_start_and_the_agent_has_no_shell_where_checks_run(write):
    checks = [{"name": "it answers", "run": "nc -z box 80"}]
    hosts = {"box": {"services": ["nginx", "redis-server", "cron"]}, "spare": None}
    path = write({"break": ["systemctl stop nginx"]}, checks=checks, hosts=hosts)
    with pagergym.make(path) as episode:
        episode.reset()
        seen = episode.step({"tool": "shell", "args": {"host": "outside", "command": "true"}})
    assert not seen.ok
    assert "Unknown host 'outside'" in seen.text


def test_a_held_out_run_resumes_and_is_not_exported(cli, write, tmp_path, monkeypatch):
    monkeypatch.setenv(HELDOUT_VARIABLE, "secret")
    path, out = write(reboot=False), tmp_path / "run"
    run = ("eval", path, "--agent", "oracle", "--split", "heldout", "--out", out)
    for limit in (1, 2):
        status, said = cli(*run, "--limit", limit)
        assert status == 0, said
    status, said = cli("export", "sft", out)
    assert status == 1
    assert "2 in the heldout split" in said


def test_the_shell_opens_on_the_broken_hosts(cli, write, monkeypatch):
    lines = b"bx: ls\nls /srv\n/checks\nbox: mv /srv/down /srv/up\n/checks\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(lines))))
    status, said = cli("shell", write())
    assert status == 0, said
    assert re.search(r"(?s)down\nFAIL  it is up.*ok    it is up", said)
    assert "Unknown host 'bx'" in said
