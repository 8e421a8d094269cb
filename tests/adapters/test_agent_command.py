"""`eval --agent-command`, under shell scripts and under real agent programs."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest
import toy
from adapters.support import OWN_BIN, eventually
from model_server import ModelServer, fails, says
from strict_models import RESPONSES_USAGE, solved_incident, streamed

from pagergym.adapters.command import CommandAgents
from pagergym.agents.endpoint import Endpoint
from pagergym.agents.prices import Price
from pagergym.runs.ledger import Ledger
from pagergym.runs.runner import evaluate

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / ".venv-agents" / "bin"
ACT = f"{OWN_BIN}/pagergym act"


def play(folder, command, task=toy.TASK, max_cost=None, **settings):
    agents = CommandAgents(command, **settings)
    return next(evaluate([task], [agents], folder, max_cost=max_cost).records())


def asking(path="/chat/completions"):
    post = "import sys, urllib.request as u; u.urlopen(sys.argv[1], sys.argv[2].encode())"
    body = '{"model": "m", "stream": true}'
    return f"{OWN_BIN}/python -c '{post}' \"$OPENAI_BASE_URL{path}\" '{body}'"


def test_a_shell_script_solves_a_task_and_is_told_no_secret(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "a-made-up-secret-of-some-length")
    script = f"""
        {{ ls -A; echo listed; pwd; env; cat "$PAGERGYM_BRIEFING"; }} >{tmp_path}/seen
        code=$({ACT} look | grep -o '[0-9]\\{{4\\}}')
        {ACT} unlock '{{oops' || echo refused
        echo "{{\\"code\\": \\"$code\\"}}" | iconv -t UTF-16 | {ACT} unlock -
        {ACT} submit
    """
    record = play(tmp_path / "run", script, "toy/back-door/easy/heldout/0")
    seen = (tmp_path / "seen").read_text()
    assert (record.grade.solved, record.step_count, record.error) == (True, 4, None)
    assert seen.startswith("listed\n")
    assert not Path(seen.splitlines()[1]).exists()
    assert record.opening[0].text in seen
    assert "- unlock: Try a code." in seen
    assert "back-door" not in seen
    assert "made-up-secret" not in seen
    assert "refused" in record.panels[-1].text
    assert record.panels[-1].text.endswith("The episode is over. There is nothing more to do.")


@pytest.mark.parametrize(
    ("command", "reward", "words"),
    [
        ("true", 0, ""),
        (f"{ACT} smash; kill -KILL $$", -0.25, "exited with status -9"),
        ("./not-here", None, "absolute paths"),
    ],
)
def test_a_program_that_quits_is_graded_unless_it_never_started(tmp_path, command, reward, words):
    record = play(tmp_path, command)
    assert record.grade.reward == reward
    assert words in (record.error or record.grade.unscored or "")


def test_the_time_limit_ends_the_program_and_its_children(tmp_path):
    record = play(tmp_path, "trap '' TERM; sleep 600 & echo $!; wait", timeout=1)
    assert (record.grade.reward, "--agent-timeout" in record.error) == (0, True)
    status = Path(f"/proc/{record.panels[-1].text}/stat")
    eventually(lambda: not status.exists() or ") Z" in status.read_text())


def test_the_proxy_holds_the_key_counts_a_stream_and_keeps_the_cap(tmp_path, monkeypatch):
    monkeypatch.setenv("MY_KEY", "a-made-up-key")
    usage = {"input_tokens": 5, "cache_read_input_tokens": 5, "output_tokens": 1}
    stream = streamed(
        {"type": "message_start", "message": {"usage": usage}},
        {"type": "message_delta", "usage": {"output_tokens": 10, "input_tokens": None}},
    )
    script = f"echo key: $MY_KEY; while {asking('/messages')}; do :; done 2>&-; sleep 600"
    with ModelServer(stream) as server:
        proxy = Endpoint("m", server.url, "MY_KEY", price=Price(0, 100_000))
        record = play(tmp_path, script, proxy=proxy, max_cost=2)
    assert (server.paths, server.authorization) == (["/v1/messages"] * 2, "a-made-up-key")
    assert (record.prompt_tokens, record.cached_tokens, record.cost) == (20, 10, 2)
    assert "--max-cost" in record.grade.unscored
    assert record.panels[-1].text == "key:"


@pytest.mark.parametrize(("status", "reward"), [(503, None), (400, 0)])
def test_a_providers_outage_is_unscored_and_a_refused_request_is_not(tmp_path, status, reward):
    with ModelServer(says("Hello."), fails(status)) as server:
        record = play(tmp_path, f"{asking()}; {asking()}", proxy=Endpoint("m", server.url))
    assert record.grade.reward == reward
    assert server.requests[0]["stream_options"] == {"include_usage": True}


def for_mini(calls):
    lines = [shlex.join(["pagergym", "act", tool, json.dumps(args)]) for tool, args in calls]
    lines.append("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    return [says("Next.", ("bash", {"command": line})) for line in lines]


def for_codex(calls):
    def reply(number, item):
        done = {"id": f"resp_{number}", "usage": RESPONSES_USAGE}
        return streamed(
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": done},
        )

    items = [
        {"type": "function_call", "call_id": f"call_{number}", "namespace": "mcp__pagergym"}
        | {"name": tool, "arguments": json.dumps(args)}
        for number, (tool, args) in enumerate(calls)
    ]
    last = [{"type": "output_text", "text": "Done."}]
    items.append({"type": "message", "role": "assistant", "content": last})
    return [reply(number, item) for number, item in enumerate(items)]


@pytest.mark.parametrize(("recipe", "script"), [("mini-swe-agent", for_mini), ("codex", for_codex)])
def test_a_real_agent_program_solves_an_incident(tmp_path, recipe, script):
    if not (PROGRAMS / "codex").exists() and not os.environ.get("CI"):
        pytest.skip("run scripts/agent-programs.sh")
    task, calls, reward = solved_incident()
    path = os.pathsep.join(map(str, [OWN_BIN, PROGRAMS, Path(shutil.which("node")).parent]))
    handed = ("PAGERGYM_BRIEFING", "PAGERGYM_MCP_URL", "PAGERGYM_MODEL", "OPENAI_BASE_URL")
    cleared = " ".join(f'{name}="${name}"' for name in handed)
    program = f"{ROOT}/examples/agents/{recipe}.sh"
    command = f'env -i {cleared} OPENAI_API_KEY=none HOME="$PWD" PATH={path}:/bin {program}'
    with ModelServer(*script(calls)) as server:
        flags = ["--model", "scripted", "--base-url", server.url, "--proxy", "--price", "1,1"]
        flags += ["--agent-command", command, "--agent-name", recipe, "--out", tmp_path]
        subprocess.run([OWN_BIN / "pagergym", "eval", task, *flags], check=True)
    [record] = Ledger(tmp_path).records()
    assert (record.grade.solved, record.grade.reward) == (True, reward), record.panels[-1]
    assert record.agent == f"{recipe}+scripted"
    assert record.opening[0].text[:30] in json.dumps(server.requests[0])
    assert record.events["replies"] == len(server.requests) >= len(calls)
    assert record.cost == pytest.approx((record.prompt_tokens + record.completion_tokens) / 1e6)
    assert record.cost > 0
