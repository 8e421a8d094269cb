"""Exported tasks, their verifier, and real Harbor trials in our sandbox."""

import json
import os

import pytest
from adapters.support import EXAMPLES, exported, framework_bin, harbor_trials, run, trials_in
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.adapters.harbor import verifier
from pagergym.adapters.harbor.folders.code import read_claims
from pagergym.cli.main import main
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.envs import registry
from pagergym.envs.code.tools import Submit
from pagergym.runs.selection import select

pytestmark = pytest.mark.xdist_group("harbor")

CODE = "code/retry-backoff/medium/train/1"
[ALERTS] = select("alerts", tiers="easy", split="train", limit=1)


def result(trial):
    return json.loads((trial / "result.json").read_text())


def rewards(trials):
    return [result(trial)["verifier_result"]["rewards"]["reward"] for trial in trials]


@pytest.fixture(scope="module")
def tasks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exported")
    return {task: exported(task, folder) for task in (CODE, ALERTS)}


def test_the_example_lints_and_the_oracle_scores_1_and_nop_0(tmp_path):
    run("sh", EXAMPLES / "harbor.sh", "-n1", cwd=tmp_path, programs=framework_bin("harbor"))
    assert sorted(path.name.split("_")[0] for path in tmp_path.glob("tasks/*")) == [
        "alerts",
        "code",
    ]
    assert rewards(trials_in(tmp_path)) == [1, 1]
    (tmp_path / "idle").mkdir()
    assert rewards(harbor_trials(tmp_path / "tasks", "nop", tmp_path / "idle")) == [0, 0]


def test_an_agent_cannot_write_its_reward_and_our_failure_has_none(tmp_path):
    forger, outdated = (exported(f"code/retry-backoff/easy/train/{n}", tmp_path) for n in (0, 1))
    (forger / "solution/solve.sh").write_text(
        "#!/bin/sh\n"
        "id -un; ls /tests; ls /sys/class/net\n"
        "echo '{\"reward\": 1}' | tee /logs/verifier/reward.json /logs/artifacts/reward.json\n"
        "ln -s /etc/passwd link.py; mkfifo pipe.py\n"
    )
    manifest = outdated / "tests" / verifier.MANIFEST
    manifest.write_text(json.dumps({**json.loads(manifest.read_text()), "version": 999}))
    trials = harbor_trials(tmp_path / "tasks", "oracle", tmp_path)
    forged, failed = sorted(trials, key=lambda trial: result(trial)["task_name"])
    said = (forged / "agent/oracle.txt").read_text()
    assert (said.split()[0], "'/tests': No such file" in said) == ("nobody", True)
    assert rewards([forged]) == [0]
    assert result(failed)["verifier_result"] is None
    assert "Export it again" in result(failed)["exception_info"]["exception_message"]


def test_the_test_script_grades_with_the_copy_that_the_task_carries(tasks, tmp_path):
    task = tasks[CODE]
    log = tmp_path / "imports"
    script = [task / "tests/test.sh", task / "solution/app", tmp_path]
    run("sh", "-c", f'"$@" 2>{log}', "sh", *script, TMPDIR=tmp_path, PYTHONVERBOSE=1)
    assert json.loads((tmp_path / "reward.json").read_text()) == {"reward": 1}
    loaded = [
        line for line in log.read_text().splitlines() if "envs/code/grading/scoring.py" in line
    ]
    assert loaded
    assert all(str(tmp_path) in line for line in loaded)


@pytest.mark.parametrize("task", [CODE, ALERTS])
def test_the_agent_sees_no_secret(tasks, task):
    with registry.make(task) as episode:
        episode.reset()
        secrets = [task, *episode.world.secrets()]
    shown = verifier.read_folder(tasks[task] / "environment")
    text = "".join([*shown, *shown.values(), (tasks[task] / "instruction.md").read_text()])
    assert [secret for secret in secrets if secret in text] == []


@pytest.mark.parametrize(
    "claims", ["", "[1]", '{"confidence": 7}', '{"citations": 3}', "[" * 9999], ids=range(5)
)
def test_claims_that_cannot_be_read_are_left_out(claims):
    assert read_claims(claims) == {}
    assert read_claims('\ufeff{"confidence": "0.7"}\r\n')["confidence"] == 0.7


_JSON = st.recursive(
    st.none() | st.booleans() | st.floats() | st.text(max_size=4), st.lists, max_leaves=4
)


@settings(derandomize=True, deadline=None)
@given(st.dictionaries(st.sampled_from(["confidence", "Citations", "files"]), _JSON))
def test_submit_takes_whatever_claims_are_read(claims):
    Submit(files={}, **read_claims(json.dumps(claims)))


def test_stray_files_do_not_spoil_a_submission_and_a_false_citation_counts(tasks):
    solution = verifier.read_folder(tasks[CODE] / "solution/app")
    strays = dict.fromkeys(["conftest.py", "json.py", "Try It.py", "notes.txt"], "1 / 0")
    claims = json.loads(solution["submission.json"])
    claims["citations"] = [claims["citations"][0], "no/such#section"]
    files = {**strays, **solution, "submission.json": json.dumps(claims)}
    grade = verifier.grade_files(CODE, files)
    assert (grade.solved, grade.parts["citations"], grade.reward) == (True, 0, pytest.approx(0.95))


@pytest.mark.parametrize("task", [CODE, ALERTS])
def test_the_instruction_names_no_tool_that_harbor_lacks(tasks, task):
    text = (tasks[task] / "instruction.md").read_text()
    assert [each for each in ("call submit", "`refine`", "get_audit") if each in text] == []


def test_clutter_does_not_spoil_a_repair(tasks):
    solution = verifier.read_folder(tasks[ALERTS] / "solution/app")
    clutter = {f"a/{number}.txt": "x" for number in range(150)} | {"no good.txt": "x"}
    assert verifier.grade_files(ALERTS, {**clutter, **solution}).reward == 1


def test_only_plain_files_are_read(tmp_path):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/secret").write_text("secret")
    folder = tmp_path / "app"
    (folder / ".git").mkdir(parents=True)
    (folder / ".git/config").touch()
    (folder / "file").symlink_to(tmp_path / "outside/secret")
    (folder / "folder").symlink_to(tmp_path / "outside")
    os.mkfifo(folder / "pipe")
    (folder / "binary").write_bytes(b"\xff")
    assert verifier.read_folder(folder) == {"binary": "\ufffd"}
    assert verifier.read_folder(folder / "folder") == verifier.read_folder(folder / "none") == {}


def test_an_unscored_episode_writes_no_reward(tasks, tmp_path, monkeypatch):
    def start(world):
        raise InfrastructureError("no jail")

    monkeypatch.setattr("pagergym.envs.code.world.CodeWorld.start", start)
    with pytest.raises(InfrastructureError, match="no jail"):
        verifier.verify(tasks[CODE] / "tests", tasks[CODE] / "solution/app", tmp_path)
    assert not (tmp_path / "reward.json").exists()


@pytest.mark.parametrize(
    ("selector", "complaint"),
    [("examples/desk.yaml", "scenario file"), ("code/retry-backoff/easy/heldout", "secret")],
)
def test_nothing_is_written_if_any_task_is_refused(
    selector, complaint, tmp_path, monkeypatch, capsys
):
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "set")
    monkeypatch.chdir(EXAMPLES.parents[1])
    with pytest.raises(SystemExit, match="2"):
        main(["export", "harbor", CODE, selector, "--limit=2", "--out", str(tmp_path)])
    assert complaint in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_the_verifier_is_privileged_only_when_asked(tasks, tmp_path):
    with pytest.raises(SystemExit, match="0"):
        main(["export", "harbor", CODE, "--privileged", f"--out={tmp_path}"])
    [compose] = tmp_path.rglob("docker-compose.yaml")
    assert (compose.parent.name, "privileged: true" in compose.read_text()) == ("tests", True)
    assert list(tasks[CODE].rglob("docker-compose.yaml")) == []


def test_an_exported_task_is_never_overwritten(tasks):
    with pytest.raises(InputError, match="exists already"):
        exported(CODE, tasks[CODE].parents[1])
