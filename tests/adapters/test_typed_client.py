"""Our own client, and `eval --server`."""

import asyncio
import json
import subprocess
import sys
import threading

import pytest
import toy
from adapters.support import (
    OWN_BIN,
    eventually,
    model_that_plays,
    playing,
    reward_of_example,
    run,
    serving,
    toy_solution,
)

from pagergym.adapters import solo
from pagergym.adapters.client import Client
from pagergym.adapters.client.connection import Connection
from pagergym.cli.main import main
from pagergym.core.errors import EpisodeError, InfrastructureError, InputError
from pagergym.core.messages import Action
from pagergym.envs import registry
from pagergym.runs.ledger import Ledger

SECRET = "the-held-out-secret"


def test_the_example_runs(url):
    assert reward_of_example("typed_client.py", url) == 0


def test_a_cancelled_step_is_still_graded(url):
    async def hang_and_settle():
        async with solo.playing(toy.TASK, url, {"step_timeout": 1}) as episode:
            await episode.areset()
            await episode.astep({"tool": "smash"})
            with pytest.raises(TimeoutError):
                await asyncio.wait_for(episode.astep({"tool": "spin"}), 0.2)
            return await solo.settle(episode)

    assert asyncio.run(hang_and_settle()).reward == -0.25


def test_every_observation_equals_that_of_a_local_episode(url):
    def transcript(make):
        task, roles = "desk/broken-ci/medium/train/4", ["it", "manager"]
        with make(task, roles=roles, reward_mode="shaped", noise_rate=0.1) as episode:
            rounds = [episode.reset_multi()]
            rounds.append(episode.step_multi({"it": {"tool": "wait"}, "manager": "{"}))
            rounds.append({"manager": episode.step({"tool": "wait", "role": "manager"})})
            rounds.append(episode.finish_multi())
        return episode.overrides, [
            {role: seen.model_dump(exclude={"episode_id"}) for role, seen in each.items()}
            for each in rounds
        ]

    assert transcript(Client(url).make) == transcript(registry.make)


def test_it_is_refused_as_a_local_episode_is(url):
    with pytest.raises(InputError, match="Unknown toy family"):
        Client(url).make("toy/cat-flap/easy/train/0")
    with pytest.raises(InputError, match="Only JSON"):
        Client(url).make(toy.TASK, reward_fn=len)
    with Client(url).make(toy.TASK) as episode:
        with pytest.raises(EpisodeError, match="Call reset"):
            episode.step({"tool": "look"})
        asyncio.run(episode.areset())
        with pytest.raises(InputError, match="Unknown role"):
            episode.step_multi({"scout": {"tool": "look"}})
        assert asyncio.run(episode.astep({"tool": "submit"})).done
        with pytest.raises(EpisodeError, match="is over"):
            episode.finish()


@pytest.mark.parametrize("address", ["", "localhost:80", "ftp://a", "http://a:x", "http://u:p@a"])
def test_a_bad_url_is_an_input_error(address):
    with pytest.raises(InputError, match="must read like"):
        Client(address)


def test_a_huge_action_is_no_way_to_go_unscored(url):
    with Client(url).make(toy.TASK) as episode:
        episode.reset()
        seen = episode.step(Action(tool="unlock", args={"code": "\U0001f525" * 1_900_000}))
        assert (seen.ok, seen.done) == (False, False)


def test_a_lost_server_leaves_the_episode_unscored(worlds):
    with serving() as url:
        episode = Client(url).make(toy.TASK)
        episode.reset()
    with episode:
        last = episode.step({"tool": "look"})
    assert (last.reward, last.done, worlds[0].closed) == (None, True, 1)
    assert "is lost" in last.grade.unscored


def test_it_waits_for_a_place_on_a_full_server(monkeypatch):
    starts, exchange = [], Connection._exchange

    def counted(connection, message):
        starts.extend([message] * ('"start"' in message))
        return exchange(connection, message)

    monkeypatch.setattr(Connection, "_exchange", counted)
    with serving(max_episodes=1) as url, Client(url).make(toy.TASK) as first:
        first.reset()
        with Client(url, patience=0).make(toy.TASK) as impatient:
            assert "limit of 1" in impatient.reset().grade.unscored
        threading.Thread(
            target=lambda: eventually(lambda: len(starts) > 4) and first.close()
        ).start()
        with Client(url).make(toy.TASK) as patient:
            assert not patient.reset().done


@pytest.mark.parametrize(
    ("policies", "split", "gets"),
    [
        ("none", "train", "nothing"),
        ("train", "train", "steps"),
        ("train", "public", "nothing"),
        ("train", "heldout", "nothing"),
        ("all", "train", "steps"),
        ("all", "public", "score"),
        ("all", "heldout", "score"),
    ],
)
def test_answers_leave_the_server_only_for_train(monkeypatch, policies, split, gets):
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", SECRET)
    task = f"toy/back-door/easy/{split}/0"
    with serving(policies=policies) as url:
        client = Client(url)
        with client.make(task, panels=True) as episode:
            heard = [episode.reset(), episode.finish(), client.describe(task)]
            assert bool(episode.panels()) == (gets == "steps")
        assert SECRET not in str(heard)
        if gets == "nothing":
            with pytest.raises(InputError, match="--policies"):
                client.script(task, "oracle")
            return
        record = client.script(task, "oracle")
    assert record.grade.reward == 1
    told = record.model_dump_json(include={"opening", "steps", "panels", "grade", "error"})
    assert (registry.make(task).world.code in told) == (gets == "steps")


def test_eval_plays_a_model_here_and_policies_there(url, tmp_path, capsys):
    with model_that_plays(toy_solution(toy.TASK)) as model:
        agents = ["--agent", "oracle", "--agent", "noop", "--model", "m", "--base-url", model.url]
        agents += ["--server", url.replace("127.0.0.1", "localhost")]
        with pytest.raises(SystemExit, match="0"):
            main(["eval", toy.TASK, *agents, "--server", url, "--repeats=2", f"--out={tmp_path}"])
    records = list(Ledger(tmp_path).records())
    assert sorted((each.agent, each.repeat, each.grade.reward) for each in records) == [
        (agent, repeat, reward)
        for agent, reward in (("m", 1), ("noop", 0), ("oracle", 1))
        for repeat in (0, 1)
    ]
    assert all(record.panels and record.steps for record in records)
    assert toy.TASK in (tmp_path / "report.html").read_text()
    eventually(lambda: playing(url) == 0)


def test_serve_keeps_its_secret_from_a_client_on_another_system(tmp_path, monkeypatch):
    """The client has the token and not the secret, and cannot import what only Linux has."""
    monkeypatch.setenv("PAGERGYM_TOKEN", "a-long-enough-token")
    command = ["env", f"PAGERGYM_HELDOUT_SEED={SECRET}", OWN_BIN / "pagergym", "serve", "--port=0"]
    elsewhere = (
        "import sys\n"
        "for name in 'pagergym.sandbox pagergym.envs.desk openenv fastapi uvicorn'.split():\n"
        "    sys.modules[name] = None\n"
        "from pagergym.cli.main import main; main()"
    )
    with subprocess.Popen(
        [*command, "--policies=all"], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            url = server.stderr.readline().split()[-1]
            tasks = ["desk/it-only", "--split=heldout", "--limit=1", f"--server={url}"]
            agents = ["--agent=oracle", "--agent=noop", "--json", f"--out={tmp_path}"]
            printed = run(sys.executable, "-c", elsewhere, "eval", *tasks, *agents)
            with pytest.raises(InputError, match="401"):
                Client(url, token="not-the-right-token").make(toy.TASK)
        finally:
            server.terminate()
    solved = {each["agent"]: each["grade"]["solved"] for each in json.loads(printed)["episodes"]}
    assert solved == {"oracle": True, "noop": False}
    assert SECRET not in str(list(Ledger(tmp_path).records()))
    with pytest.raises(InfrastructureError, match="cannot be reached"):
        Client(url).make(toy.TASK)
