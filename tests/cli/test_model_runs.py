"""`eval` and `report` with a model: money, warnings and causes."""

import json
import os
from pathlib import Path

import pytest
from model_server import ModelServer, fails, says

from pagergym.envs import registry
from pagergym.runs.ledger import Ledger
from pagergym.runs.selection import select

WAIT, SUBMIT = ("wait", {}), ("submit", {})
DOLLAR = {"prompt_tokens": 9, "completion_tokens": 9, "cost": 1}


@pytest.fixture
def play(cli):
    def played(flags, *answers, tasks="toy/back-door/easy/train/0"):
        with ModelServer(*answers) as server:
            model = f"--model m --base-url {server.url} --retries 0 --jobs 1"
            return cli(f"eval {tasks} {model} --out run {flags}"), server

    return played


def overflowing(request):
    return fails(400, "prompt is too long") if len(request["messages"]) > 6 else says(None, WAIT)


@pytest.mark.parametrize(
    ("answer", "warning", "cause"),
    [
        (says("Hm", finish="length"), "Raise --max-tokens", "no valid call"),
        (says("I would look."), "Try --tool-calls text", "no valid call"),
        (says('{"tool": "smash", "command": 1}'), "Try --tool-calls text", "no valid call"),
        (overflowing, "History was trimmed", "out of steps"),
        (says(None, WAIT, usage={"prompt_tokens": 2048}), "truncate prompts", "out of steps"),
    ],
)
def test_the_scoreboard_says_what_held_a_model_back(play, cli, answer, warning, cause):
    done, _ = play("", answer)
    assert done.err.count("Warning") == 1
    assert warning in done.err
    assert cause in done.out
    score = cli("report run --json").json()["summary"]["m"]
    assert score["failures"] == {"failed check: the door is open": 1, cause: 1}


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (("unlock", {"code": "wrong"}), "out of steps"),
        (("unlock", {}), "no valid call"),
        (("pick", {}), "no valid call"),
    ],
)
def test_a_call_that_ran_and_failed_was_valid(play, call, cause):
    assert cause in play("--json", says(None, call))[0].json()["summary"]["m"]["failures"]


def test_a_run_that_is_mostly_unscored_fails(play):
    done, _ = play("", says(None, SUBMIT), fails(503), tasks="toy --limit 3")
    assert (done.status, "Warning" in done.err) == (1, False)


def test_the_cap_stops_a_run_in_mid_episode_and_it_resumes(play):
    def two_steps(request):
        return says(None, SUBMIT if len(request["messages"]) > 2 else WAIT, usage=DOLLAR)

    done, server = play("--max-cost 3", two_steps, tasks="toy --limit 4")
    assert (done.status, len(server.requests)) == (1, 3)
    assert "Stopped: the run has spent $3.0000" in done.err
    assert [each.grade.reward for each in Ledger("run").episodes()] == [0, None]
    assert play("--max-cost 3", two_steps, tasks="toy --limit 4")[1].requests == []
    plan = play("--dry-run --json", two_steps, tasks="toy --limit 4")[0].json()["m"]
    assert (plan["episodes"], plan["cost_high"]) == (3, 6)
    done, _ = play("--max-cost 20 --json", two_steps, tasks="toy --limit 4")
    score = done.json()["summary"]["m"]
    assert (done.status, score["cost"], score["cost_per_episode"]) == (0, 9, 2)


def test_a_cap_needs_a_price(play):
    done, server = play("--max-cost 5", says(None, WAIT), tasks="toy")
    assert (done.status, len(server.requests)) == (1, 1)
    assert "give --price" in done.err


def test_a_dry_run_of_the_quick_suite_plays_nothing(play):
    done, server = play("--dry-run --price 3,15,0.3 --repeats 2", fails(500), tasks="quick")
    tasks = select("quick")
    assert f"m: {2 * len(tasks)} episodes to play, roughly $" in done.out
    assert (server.requests, Path("run").exists()) == ([], False)
    assert 30 <= len(tasks) <= 50
    shipped = {path.parent.name for path in Path(registry.__file__).parent.glob("*/environment.py")}
    assert {registry.resolve(task).id.env for task in tasks} == shipped


def test_a_system_prompt_is_read_as_saved_and_is_part_of_the_setup(play):
    Path("advice.txt").write_text("Be\r\nkind.", encoding="utf-16", newline="")
    _, server = play("--system-prompt advice.txt", says(None, SUBMIT))
    assert server.requests[0]["messages"][0]["content"] == "You are the keeper.\n\nBe\nkind."
    assert "cannot be resumed" in play("", says(None, SUBMIT))[0].err


def test_a_fifo_as_the_system_prompt_is_refused_and_never_waited_for(play):
    os.mkfifo("pipe")
    assert "a plain file is needed" in play("--system-prompt pipe", fails(500))[0].err


def test_a_model_that_is_named_as_a_policy_plays_with_a_warning(play):
    done, server = play("--model oracle", says(None, SUBMIT))
    assert "give --agent oracle" in done.err
    assert [request["model"] for request in server.requests] == ["m", "oracle"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--api gemini", "Unknown API"),
        ("--extra-body {", "not valid JSON"),
        ("--extra-body [1]", "JSON object"),
        ('--extra-body {"a":NaN}', "JSON object"),
        ('--extra-body {"stream":true}', "cannot set stream"),
        ("--system-prompt nowhere", "Cannot use nowhere"),
        ("--price 3", "INPUT,OUTPUT"),
        ("--price 3,-1", "INPUT,OUTPUT"),
        ("--max-cost nan", "above 0"),
        ("--proxy", "go with --agent-command"),
        ("--agent-command true --max-cost 1", "needs --proxy"),
    ],
)
def test_bad_options_are_refused_before_anything_runs(play, flags, message):
    done, _ = play(flags, fails(500))
    assert (done.status, Path("run").exists()) == (2, False)
    assert message in done.err


def test_a_report_can_weigh_the_parts_again(cli):
    cli("eval toy --limit 2 --agent partial --out run")
    Path("run/report.html").unlink()
    weighed = cli("report run --weights looked=0.5,opened=0.5 --json").json()
    assert weighed["summary"]["partial"]["reward"]["mean"] == 0.05
    assert json.dumps({"looked": 0.5}).replace(" ", "")[:-1] in (
        Path("run/report-weighted.html").read_text()
    )
    assert cli("report run --json").json()["summary"]["partial"]["reward"]["mean"] == 0.1
    assert Path("run/report.html").is_file()
    assert "Unknown part" in cli("report run --weights speed=1").err
