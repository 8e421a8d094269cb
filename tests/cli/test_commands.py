import subprocess
import sys
from contextlib import suppress

import pytest
import toy
from hypothesis import given, settings
from hypothesis import strategies as st
from model_server import ModelServer, fails, says
from toy import TASK

import pagergym
from pagergym import InputError, bench
from pagergym.bench import measurement
from pagergym.cli.options import overrides
from pagergym.cli.terminal import read_action

CODE = pagergym.make(TASK).world.code
TOOLS = pagergym.make(TASK).reset().tools


def test_help_lists_the_commands_without_importing_them():
    program = (
        "import atexit, sys; from pagergym.cli.main import main;"
        "atexit.register(lambda: print([m for m in sys.modules"
        " if m.startswith(('pagergym.cli.commands', 'pydantic', 'rich'))])); main(['--help'])"
    )
    shown = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "Run agents on tasks, and score them." in shown
    assert shown.endswith("[]\n")


@pytest.mark.parametrize(
    ("command", "settings", "shared"),
    [("eval", {}, True), ("eval", {"MALLOC_ARENA_MAX": "4"}, False), ("train", {}, False)],
)
def test_threads_share_one_heap_unless_they_train_or_the_user_chose(command, settings, shared):
    program = (
        "import atexit, ctypes; from pagergym.cli.main import main;"
        "from pagergym.core.threads import start_thread;"
        "atexit.register(ctypes.CDLL(None).malloc_stats);"
        "atexit.register(lambda: start_thread(lambda: bytes(9999)).result());"
        f"main([{command!r}, '--help'])"
    )
    ended = subprocess.run(
        [sys.executable, "-c", program], env=settings, capture_output=True, text=True, check=True
    )
    assert (ended.stderr.count("Arena ") == 1) is shared


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("evl", "Did you mean 'eval'"),
        ("tasks toy --limit many", "Invalid value for '--limit'"),
        ("tasks toy --split heldout", "PAGERGYM_HELDOUT_SEED"),
        ("play toy", "is not a task id"),
        (f"play {TASK} --option budget", "KEY=VALUE"),
        (f"play {TASK} --max-steps 3 --option max-steps=4", "given twice"),
        (f"play {TASK} --corpus docs", "Unknown toy option 'corpus'"),
        ("eval toy", "Say who plays"),
        ("eval toy --agent restart", "has no policy of that name"),
        ("eval toy --agent gpt-5", "a model by --model"),
        ("eval toy --model oracle", "give --agent oracle"),
        ("eval toy --model m --base-url localhost:8000", "must read like"),
        ("eval toy --agent noop --repeats 0", "Repeats must be"),
        (f"eval toy --agent noop --out {__file__}", "Cannot keep a run"),
        ("export jsonl nowhere", "holds no run"),
        ("audit toy --seeds 0", "number of seeds"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(cli, line, cause):
    outcome = cli(line)
    assert (outcome.status, outcome.out) == (2, "")
    assert cause in outcome.err


def test_tasks(cli):
    assert cli("tasks toy/side-gate --tier hard --split train --limit 1 --json").json() == [
        {
            "id": "toy/side-gate/hard/train/0",
            "env": "toy",
            "family": "side-gate",
            "tier": "hard",
            "split": "train",
            "reserved": False,
            "severity": "P1",
        }
    ]
    assert len(cli("tasks toy").out.split()) == 65


def test_play_jsonl_takes_lines_as_people_save_them(cli):
    lines = [
        b'\xef\xbb\xbf{"Tool": "look"}\r\n',
        b"\r\n",
        b"\xff not json\n",
        b"x" * 9_000_000 + b"\n",
        b'{"tool": "unlock", "args": {"code": "%s"}}' % CODE.encode(),
    ]
    seen = cli(f"play {TASK} --jsonl", b"".join(lines)).json_lines()
    assert [(o["step"], o["ok"]) for o in seen] == [(0, 1), (1, 1), (2, 0), (3, 0), (4, 1), (4, 1)]
    assert seen[-1]["grade"]["solved"]


def test_a_step_budget_may_come_as_an_option(cli):
    assert cli(f"play {TASK} --jsonl --option max_steps=3").json_lines()[0]["budget_left"] == 3


def test_play_jsonl_shows_every_role(cli):
    line = b'{"tool": "look", "role": "scout"}'
    seen = cli(f"play {TASK} --jsonl --roles keeper,scout", line).json_lines()
    assert [observation["role"] for observation in seen] == ["keeper", "scout"] * 3
    assert seen[3]["data"]["code"] == CODE


def test_play_by_hand(cli):
    typed = f"lok\n/tools\nlook\nunlock \x1b[2J\nunlock code={CODE} confidence=0.9\n/end\n"
    outcome = cli(f"play {TASK} --max-steps 4", typed.encode())
    assert "Not sent" in outcome.err
    assert "\\x1b[2J is the wrong code" in outcome.out
    assert "solved, reward 1.000" in outcome.out
    assert cli(f"play {TASK} --option boots=false").status == 1


@settings(derandomize=True, deadline=None)
@given(st.text(alphabet="ab_ =\"'{}[]:,\\\x00é", max_size=12))
def test_typed_text_is_read_or_refused(text):
    with suppress(ValueError):
        action = read_action(f"unlock {text}", TOOLS)
        assert action.tool == "unlock" or action.malformed
    with suppress(InputError):
        assert len(overrides([text])) == 1


def test_audit(cli, monkeypatch):
    assert cli("audit toy --tier easy --json").json()["passed"]
    monkeypatch.setattr(toy, "wrong_fix", toy.oracle)
    outcome = cli(f"audit {TASK}")
    assert outcome.status == 1
    assert f"FAIL {TASK} wrong-fix\n  it must not solve the task" in outcome.out


def test_eval_compare_and_export(cli):
    result = cli("eval toy --limit 5 --agent noop --agent oracle --repeats 2 --json").json()
    assert len(result["episodes"]) == 20
    assert result["summary"]["oracle"]["pass_k"] == {"1": 1, "2": 1}

    resumed = cli(f"eval toy --limit 5 --agent oracle --out {result['out']}")
    assert "5 of 5 have a score" in resumed.err
    for shown in ("toy/wall-safe (reserved)", "tier easy", "pass^2", "P0/P1", "1.00 [0.44, 1.00]"):
        assert shown in resumed.out

    assert cli(f"compare {result['out']} --json").json()["reward"]["mean"] == 1
    assert "+1.00 [-0.01, +1.11]" in cli(f"compare {result['out']}").out

    exported = cli(f"export jsonl {result['out']} --agent oracle").json_lines()
    assert len(exported) == 10
    episode = pagergym.make(exported[0]["task"])
    episode.reset()
    for step in exported[0]["steps"]:
        assert episode.step(step["action"]).text == step["observation"]["text"]
    assert episode.grade.model_dump() == exported[0]["grade"]


def test_eval_of_a_model_that_is_down_and_then_up(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("MY_KEY", "sk-made-up-for-a-test")
    line = f"eval {TASK} --model m --api-key-env MY_KEY --out run --json --base-url"
    with ModelServer(fails(401, "\x1b[2J sk-made-up-for-a-test")) as server:
        down = cli(f"{line} {server.url}")
    assert (down.status, down.json()["summary"]["m"]["unscored"]) == (1, 1)
    assert "Unscored: the model server" in down.err
    with ModelServer(says(None, ("unlock", {"code": CODE}), ("submit", {}))) as server:
        score = cli(f"{line} {server.url}").json()["summary"]["m"]
    assert (score["unscored"], score["tokens_per_solve"]) == (0, 110)
    stored = b"".join(path.read_bytes() for path in (tmp_path / "run").iterdir())
    assert b"sk-made-up" not in stored + (down.out + down.err).encode()


def test_bench(cli, monkeypatch, tmp_path):
    source = (
        f"from {measurement.__name__} import Measurement\n"
        "def measure(quick): return [Measurement('speed', 2 if quick else 9, 'x', at_least=5)]\n"
    )
    (tmp_path / "usual.py").write_text(source)
    (tmp_path / "lengthy.py").write_text(f"{source}ON_REQUEST = True\n")
    (tmp_path / "helpers.py").write_text("")
    monkeypatch.setattr(bench, "__path__", [str(tmp_path)])
    assert [(row["topic"], row["met"]) for row in cli("bench --json").json()] == [("usual", True)]
    missed = cli("bench lengthy --quick")
    assert (missed.status, "at least 5: MISSED" in missed.out) == (1, True)
    assert "Choose from: lengthy, usual." in cli("bench helpers").err


def test_an_audit_draws_its_index_and_can_replay_it(cli):
    drawn = cli("audit toy/back-door/easy --json").json()
    again = cli(f"audit toy/back-door/easy --json --index {drawn['index']}").json()
    assert drawn["cases"][0]["task"].endswith(f"/train/{drawn['index']}")
    assert again == drawn
