"""Spreading episodes over servers, and outliving one."""

from contextlib import ExitStack

import pytest
import toy
from adapters.support import playing, serving, toy_solution

from pagergym.adapters.client import Client, servers
from pagergym.adapters.listening import in_background, listen
from pagergym.adapters.remote import RemoteVenue
from pagergym.adapters.server.app import create_app
from pagergym.adapters.server.service import Service
from pagergym.agents.factory import AgentFactory
from pagergym.core.errors import InfrastructureError, InputError
from pagergym.core.messages import Check
from pagergym.core.world import Verdict
from pagergym.runs.runner import Run
from pagergym.runs.venue import Job


class Solver(AgentFactory):
    """It solves the toy, and calls `disturb` before each episode's second step."""

    name = "solver"

    def __init__(self, disturb=lambda: None):
        self.disturb = disturb

    def create(self, episode, role):
        return self

    def act(self, seen):
        if seen.step == 1:
            self.disturb()
        return toy_solution(toy.TASK)[seen.step]


def test_episodes_are_spread_and_a_dead_address_is_passed_over(monkeypatch):
    monkeypatch.setattr(servers, "_AVOID_SECONDS", 600)
    with listen("127.0.0.1", 0, None) as spare:
        dead = f"http://127.0.0.1:{spare.getsockname()[1]}"
    with serving() as one, serving() as two, ExitStack() as held:
        client = Client(f"{one}, {dead},{two}")
        for _ in range(12):
            held.enter_context(client.make(toy.TASK)).reset()
        assert sorted([playing(one), playing(two)]) in ([6, 6], [5, 7], [4, 8])


def test_a_run_rides_out_a_restart(tmp_path, monkeypatch):
    with ExitStack() as server:
        url = server.enter_context(in_background(create_app(Service())))
        waits, down = [], []

        def stop_once():
            if not down:
                down.append(server.close())

        def come_back(seconds):
            waits.append(seconds)
            if len(waits) == 3:
                listener = listen("127.0.0.1", int(url.rpartition(":")[2]), None)
                server.enter_context(in_background(create_app(Service()), listener))

        monkeypatch.setattr(servers, "sleep", come_back)
        venue = RemoteVenue(Client(url))
        with Run([toy.TASK], [Solver(stop_once)], tmp_path, repeats=3, venue=venue) as run:
            run.play(1)
            assert run.ledger.live() == []
    assert len(waits) == 3
    assert [episode.grade.reward for episode in run.ledger.episodes()] == [1, 1, 1]


def test_a_server_that_stays_away_is_waited_for_once(monkeypatch):
    waits = []
    monkeypatch.setattr(servers, "sleep", waits.append)
    monkeypatch.setattr(servers, "monotonic", lambda: 1 + sum(waits))
    with serving() as url:
        client = Client(url)
        client.describe(toy.TASK)
    for _ in range(3):
        with pytest.raises(InfrastructureError, match="cannot be reached"):
            client.make(toy.TASK)
    assert sum(waits) == pytest.approx(servers.RESTART_SECONDS, abs=1)


def test_a_server_with_another_secret_plays_nothing(url, monkeypatch):
    venue, task = RemoteVenue(Client(url)), "toy/back-door/easy/heldout/0"
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "the first server's secret")
    venue.open(task, {}).close()
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "the second server's secret")
    with pytest.raises(InfrastructureError, match="held-out secret"):
        venue.open(task, {})


@pytest.mark.parametrize(("reasons", "stored"), [(False, ""), (True, "why")])
def test_reasons_leave_a_server_only_with_its_flag(reasons, stored, monkeypatch):
    verdict = Verdict({}, False, [Check(name="door", passed=False, detail="why")])
    monkeypatch.setattr(toy.ToyWorld, "grade", lambda self, usage: verdict)
    with serving(reasons=reasons) as url:
        venue = RemoteVenue(Client(url), panels=True)
        with venue.play(Job(venue.describe("toy/back-door/easy/public/0"), Solver())) as record:
            assert record.grade.checks[0].detail == stored
            assert record.steps[-1].observation.grade.checks[0].detail == ""


def test_weights_come_from_the_client_unless_the_server_has_its_own(url):
    def reward(address, **choices):
        with Client(address).make(toy.TASK, **choices) as episode:
            episode.reset()
            episode.step({"tool": "look"})
            return episode.finish().reward

    assert reward(url, weights={"looked": 0.5}) == 0.05
    with serving(options={"weights": "looked=0.2"}) as fixed:
        assert reward(fixed) == 0.02
        with pytest.raises(InputError, match="cannot set weights"):
            reward(fixed, weights={"looked": 1})
