"""The same actions, in process and through every adapter."""

import asyncio
import json
import re
from functools import cache

import pytest
from adapters import support, token_server

from pagergym.adapters.client import Client
from pagergym.core.messages import Grade
from pagergym.core.policy import call
from pagergym.envs import registry
from pagergym.envs.code.policies.honest import untidy_files
from pagergym.runs.ledger import Ledger

pytestmark = support.in_one_worker

TASK = "code/retry-backoff/easy/train/0"


@cache
def actions():
    """A search, two bad calls, and a submission that is accepted and loses some reward."""
    with registry.make(TASK) as episode:
        episode.reset()
        files = untidy_files(episode.world)
    return [
        call("query_kb", claim="backoff \N{EM DASH} jitter"),
        call("deploy"),
        call("query_kb", top_k="many"),
        call("submit", files=files, confidence=0.8),
    ]


def through_openenv(request, folder):
    from openenv.core import GenericEnvClient

    with GenericEnvClient(request("url"), message_timeout_s=600).sync() as client:
        client.reset(task=TASK)
        return [client.step(action) for action in actions()][-1].observation["grade"]


def through_the_typed_client(request, folder):
    with Client(request("url")).make(TASK) as episode:
        episode.reset()
        return [episode.step(action) for action in actions()][-1].grade


def through_mcp(request, folder):
    from pagergym.adapters.mcp.server import OBSERVATION_KEY

    async def converse(session):
        return [await session.call_tool(action.tool, action.args) for action in actions()]

    with support.serving_mcp([TASK]) as url:
        return support.in_mcp_session(url, converse)[-1].meta[OBSERVATION_KEY]["grade"]


def through_atropos(request, folder):
    tokenizer = request("tokenizer")
    with token_server.token_server(tokenizer, actions().__getitem__) as (url, _):
        settings = {"tasks": TASK, "eval_split": "train", "data_dir_to_save_evals": str(folder)}
        settings |= {"max_token_length": 100_000, "max_reply_tokens": 20_000}
        asyncio.run(token_server.atropos_env(tokenizer, url, **settings).evaluate())
    return json.loads((folder / "samples.jsonl").read_text())["grade"]


def through_harbor(request, folder):
    """Its agents have no tools of ours, so the submission is left as files."""
    task = support.exported(TASK, folder)
    *_, submit = actions()
    claims = json.dumps({"confidence": submit.args["confidence"]})
    for name, text in {**submit.args["files"], "submission.json": claims}.items():
        (task / "solution/app" / name).write_text(text)
    [trial] = support.harbor_trials(task, "oracle", folder)
    return json.loads((trial / "verifier/grade.json").read_text())


def through_verifiers(request, folder):
    [trace] = support.verifiers_traces(TASK, actions(), folder)
    assert trace["rewards"]["grade"]["score"] == trace["info"]["grade"]["reward"]
    return trace["info"]["grade"]


def through_inspect(request, folder):
    score = support.inspect_log(TASK, actions(), folder).samples[0].scores["grade"]
    assert score.value == score.metadata["reward"]
    return score.metadata


def through_pettingzoo(request, folder):
    from pagergym.adapters.pettingzoo import PagergymParallelEnv

    env = PagergymParallelEnv(TASK)
    env.reset()
    steps = [env.step({"agent": action.model_dump_json()}) for action in actions()]
    return steps[-1][-1]["agent"]["grade"]


def through_ray(request, folder):
    script = [action.model_dump() for action in actions()]
    (folder / "replay.py").write_text(f"def act(seen):\n    return {script}[seen.step]\n")
    flags = ["--agent=replay:act", "--ray", request("ray_address"), "--out=run"]
    support.run("pagergym", "eval", TASK, *flags, cwd=folder)
    [episode] = Ledger(folder / "run").episodes()
    return episode.grade


@pytest.fixture(scope="module")
def expected():
    grade = support.grade_in_process(TASK, actions())
    assert grade.solved
    assert 0.65 < grade.reward < 0.95
    return grade


@pytest.mark.parametrize("play", [play for name, play in globals().items() if "through_" in name])
def test_the_same_actions_get_the_same_grade(play, expected, request, tmp_path):
    assert Grade.model_validate(play(request.getfixturevalue, tmp_path)) == expected


def test_the_docs_show_each_example_and_a_test_runs_it():
    page = (support.ROOT / "docs/frameworks.md").read_text()
    shown = re.findall(r"```\w+\n(.*?)```", page, re.DOTALL)
    examples = [path for path in support.EXAMPLES.iterdir() if path.is_file()]
    assert sorted(shown) == sorted(path.read_text() for path in examples)
    users = [*(support.ROOT / "tests/adapters").glob("*.py"), *support.EXAMPLES.glob("*.sh")]
    assert all(any(path.stem in user.read_text() for user in users) for path in examples)
