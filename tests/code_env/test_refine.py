import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

import pagergym
from pagergym.core.errors import InputError
from pagergym.core.policy import call
from pagergym.envs.code import refine
from pagergym.envs.code.policies.honest import correct_files


@pytest.fixture
def model():
    """A chat server on loopback. Set its `status` and `reply`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            message = {"role": "assistant", "content": server.reply}
            self.send_response(server.status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps({"choices": [{"message": message}]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.status, server.reply = 200, ""
        url = f"http://127.0.0.1:{server.server_port}/v1"
        server.options = {"refine_model": "tiny", "refine_base_url": url}
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_automatic_fixes_mend_imports_names_and_lint(start):
    episode = start("counter-increase/medium")
    good = correct_files(episode.world)
    lookup = episode.world.task.library.names["lookup"]
    broken = good["counters.py"].replace("from itertools import pairwise", '"""Doc."""\nimport os')
    broken = broken.replace(lookup, f"{lookup}s")
    seen = episode.step(call("refine", files=good | {"counters.py": broken}, max_iters=3))
    assert (seen.data["kept"], seen.budget_left) == ([True, False], 3)
    assert seen.data["files"]["counters.py"].startswith(
        '"""Doc."""\nfrom itertools import pairwise'
    )
    parts = episode.step(call("submit", files=seen.data["files"])).grade.parts
    assert (parts["quality"], parts["wasted_rounds"]) == (0.2, -0.005)


def test_worse_proposals_are_dropped_and_a_plateau_ends_the_loop(start):
    episode = start("retry-backoff/hard", proposer=lambda draft: {"waits.py": "broken("})
    files = correct_files(episode.world)
    seen = episode.step(call("refine", files=files, max_iters=5))
    assert (seen.data["kept"], seen.data["files"]) == ([False, False], files)
    assert episode.finish().grade.reward == -0.01


def test_a_proposer_cannot_plant_a_hook(start):
    episode = start(proposer=lambda draft: correct_files(episode.world) | {"conftest.py": ""})
    assert episode.step(call("refine", files=episode.world.starter)).data["kept"] == [False]


def test_a_model_can_propose(start, model):
    episode = start(**model.options)
    good = correct_files(episode.world)
    model.reply = f"Here it is.\n\n**waits.py**\n```python\n{good['waits.py']}```\nDone."
    seen = episode.step(call("refine", files=episode.world.starter))
    assert (seen.data["files"], seen.data["visible_passed"]) == (good, True)
    assert model.asked["model"] == "tiny"
    assert "raised NotImplementedError" in model.asked["messages"][0]["content"]


@pytest.mark.parametrize(("status", "scored"), [(400, True), (404, False)])
def test_only_a_failure_that_the_agent_cannot_cause_is_unscored(start, model, status, scored):
    episode = start(**model.options)
    model.status = status
    seen = episode.step(call("refine", files=episode.world.starter))
    assert (seen.reward is not None) == scored


def test_a_model_that_is_slow_to_answer_wastes_the_round(start, monkeypatch):
    monkeypatch.setattr(refine, "REPLY_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}/v1"
        episode = start(refine_model="tiny", refine_base_url=url)
        assert episode.step(call("refine", files=episode.world.starter)).data["kept"] == [False]


def test_a_model_needs_an_address():
    with pytest.raises(InputError, match="together"):
        pagergym.make("code/rate-limit/easy/train/0", refine_model="tiny")
