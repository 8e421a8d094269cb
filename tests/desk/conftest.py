import json
from functools import partial

import pytest

import pagergym
from pagergym.agents.factory import load_agent
from pagergym.core.policy import call
from pagergym.core.rollout import rollout


class Desk:
    """A quiet shift in which the test plays every role, one call at a time."""

    def __init__(self, path):
        self.episode = pagergym.make(path, roles="it,manager,finance,oversight")
        self.seen = self.episode.reset_multi()

    def do(self, role, tool, **args):
        self.seen = self.episode.step_multi({role: call(tool, **args)})
        return self.seen[role]

    def wait(self, steps):
        for _ in range(steps):
            self.do("it", "wait")

    def record(self, kind):
        return next(r for r in self.episode.snapshot()["records"] if r["kind"] == kind)

    def request(self, amount):
        ticket = self.record("ticket")["id"]
        return self.do("it", "request_budget", item_id=ticket, amount=amount, reason="")

    def resolve(self, **changes):
        ticket = self.record("ticket")
        args = {"ticket_id": ticket["id"], "remedy": ticket["remedy"], "host": ticket["host"]}
        return self.do("it", "resolve_ticket", **{"notify": True} | args | changes)

    def grade(self):
        return self.episode.finish().grade


@pytest.fixture
def scenario(tmp_path):
    def write(**keys):
        path = tmp_path / "shift.yaml"
        pool = {"engineers": 2, "compute": 2, "budget": 30000}
        path.write_text(json.dumps({"env": "desk", "name": "mine", "pool": pool} | keys, indent=1))
        return path

    return write


@pytest.fixture
def desk(scenario):
    def open_desk(ticket=(), **keys):
        tickets = [{"title": "It is down", **dict(ticket)}]
        return Desk(scenario(tickets=tickets, **{"noise_rate": 0} | keys))

    return open_desk


@pytest.fixture(scope="session")
def play():
    def play_out(task, policy, **options):
        with pagergym.make(task, **options) as episode:
            return rollout(episode, partial(load_agent(policy).create, episode))

    return play_out
