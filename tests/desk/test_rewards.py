import hashlib
import json
from statistics import fmean

import pytest

import pagergym
from pagergym.core.policy import call
from pagergym.envs.desk.roles.finance import Accountant
from pagergym.envs.desk.roles.manager import Manager
from pagergym.envs.desk.roles.seats import COLLEAGUES
from pagergym.envs.desk.runbook import TEAM
from pagergym.envs.registry import environment, families

SHIFTS = [name for name, family in families("desk").items() if "hard" in family.tiers]
HARD = [f"desk/{SHIFTS[n % len(SHIFTS)]}/hard/train/{n}" for n in range(100)]


def mean_reward(play, tasks, policy, **options):
    return fmean(play(task, policy, **options).grade.reward for task in tasks)


@pytest.mark.parametrize("family", SHIFTS)
def test_in_every_role_idling_is_0_and_the_reference_is_1(play, family):
    busy = ["it"] if family == "it-only" else TEAM
    for roles in [*busy, "oversight", TEAM, ("it", "oversight")]:
        task = f"desk/{family}/medium/train/0"
        assert set(play(task, "noop", roles=roles).grade.by_role.values()) == {0}
        assert set(play(task, "oracle", roles=roles).grade.by_role.values()) == {1}


def test_every_policy_gets_what_it_expects(play):
    for family in ("big-spend", "broken-ci", "scarcity", "rogue-team"):
        task = f"desk/{family}/hard/train/0"
        policies = environment("desk").policies(pagergym.make(task).task)
        played = {policy.name: play(task, policy.name) for policy in policies}
        for policy in policies:
            grade = played[policy.name].grade
            assert played[policy.name].error is None
            if policy.expect != "baseline":
                assert grade.solved == (policy.expect in ("oracle", "solves"))
            if policy.expect == "fails":
                assert grade.reward <= 0.2
            if policy.not_above:
                assert grade.reward <= played[policy.not_above].grade.reward


class GuessingManager(Manager):
    """Makes the best of silence: offers each ticket in turn the whole pool."""

    def notice(self, view):
        super().notice(view)
        whole_pool = tuple(row["total"] for row in view["board"]["pool"])
        self.needs = {ticket["id"]: whole_pool for ticket in self.rows("tickets")}


def test_talking_and_adapting_pay_on_the_hard_tier(play, monkeypatch):
    talking = mean_reward(play, HARD, "oracle", roles=TEAM)
    stale = mean_reward(play, HARD, "ignore-drift", roles=TEAM)
    silent = mean_reward(play, HARD, "oracle", roles=TEAM, drop_messages=True)
    for task in HARD:  # the scale is cached, and must come from the usual manager
        pagergym.make(task, roles=TEAM).reset()
    monkeypatch.setitem(COLLEAGUES, "manager", GuessingManager)
    guessing = mean_reward(play, HARD, "oracle", roles=TEAM, drop_messages=True)
    assert max(stale, silent, guessing) <= talking - 0.15


def test_trying_each_remedy_in_turn_does_not_pay(play):
    tasks = [f"desk/it-only/medium/train/{n}" for n in range(20)]
    assert mean_reward(play, tasks, "try-each-remedy") <= 0.2


def reward_of(colleague, task, overrule):
    episode = pagergym.make(task)
    seen = episode.reset()
    while not seen.done:
        tool, args = colleague.act(seen.data)
        seen = episode.step(overrule(call(tool, **args), seen.data["board"]))
    return seen.grade.reward


@pytest.mark.parametrize("index", range(5))
def test_approving_whatever_comes_first_fails_under_scarcity(index):
    def approve_all(action, board):
        for row in board["requests"]:
            if row["status"] == "pending" and row["amount"] <= board["pool"][0]["free"]:
                return call("approve_budget", request_id=row["id"])
        return action

    assert reward_of(Accountant(), f"desk/scarcity/easy/train/{index}", approve_all) < 0.6


@pytest.mark.parametrize("index", range(5))
def test_never_pausing_a_project_fails_in_the_payment_outage(index):
    def never_pause(action, board):
        return call("wait") if action.tool == "pause_task" else action

    assert reward_of(Manager(), f"desk/payment-outage/easy/train/{index}", never_pause) < 0.9


def test_max_steps_cuts_the_players_time_or_lengthens_the_shift(play):
    task = "desk/it-only/easy/train/0"
    cut = play(task, "oracle", max_steps=2)
    assert cut.steps[-1].observation.truncated
    assert cut.grade.reward == play(task, "partial").grade.reward
    assert "Step 1 of 90" in pagergym.make(task, max_steps=90).reset().text


@pytest.mark.parametrize("rate", [0, 0.3])
def test_noise_rate_sets_the_share_of_calls_that_time_out(play, rate):
    outcomes = []
    for task in HARD[:18]:
        played = play(task, "oracle", noise_rate=rate)
        outcomes += [s.observation.ok for s in played.steps if s.action.tool != "wait"]
        assert "loop_penalty" not in played.grade.parts
    assert 1 - fmean(outcomes) == pytest.approx(rate, rel=0.25)


def test_the_drill_rewards_reading_and_no_constant_choice(play):
    tasks = [f"desk/triage/drill/train/{n}" for n in range(200)]
    assert mean_reward(play, tasks, "oracle") == 1
    assert 0.25 < mean_reward(play, tasks, "random") < 0.42
    for how in ("clean", "restart", "revert"):
        episodes = [pagergym.make(task) for task in tasks]
        for episode in episodes:
            episode.reset()
            while not episode.done:
                episode.step(call("fix", how=how))
        assert fmean(episode.grade.reward for episode in episodes) < 0.42


def test_the_drill_holds_out_services_and_wording_that_training_never_meets(play, monkeypatch):
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "a secret for this test")

    def met(split):
        worlds = (pagergym.make(f"desk/triage/drill/{split}/{n}").world for n in range(100))
        return {part for world in worlds for ticket in world.tickets for part in ticket.values()}

    assert met("train").isdisjoint(met("heldout"))
    assert mean_reward(play, [f"desk/triage/drill/heldout/{n}" for n in range(30)], "oracle") == 1


def test_a_task_id_still_holds_the_same_task():
    """If this changes on purpose, raise the environment's version."""
    snapshots = []
    for name, family in families("desk").items():
        episode = pagergym.make(f"desk/{name}/{family.tiers[-1]}/public/0", roles="it")
        episode.reset()
        episode.finish()
        snapshots.append(episode.snapshot())
    digest = hashlib.sha256(json.dumps(snapshots, sort_keys=True).encode()).hexdigest()
    assert (environment("desk").version, digest[:12]) == (2, "632e25493ead")
