"""What holds however the roles play: each call is either competent or random."""

import copy
import json
import random

from hypothesis import given, settings
from hypothesis import strategies as st

import pagergym
from pagergym.core.errors import InputError
from pagergym.core.policy import call
from pagergym.envs.desk.roles.seats import COLLEAGUES
from pagergym.envs.desk.runbook import ROLES
from pagergym.envs.desk.simulation.records import Deal, Project, Reading, Ticket
from pagergym.envs.desk.tools import LISTING_TOOL, TOOLS, Call
from pagergym.envs.registry import families

TASKS = st.builds(
    "desk/{}/{}/train/{}".format,
    st.sampled_from([name for name, family in families("desk").items() if "hard" in family.tiers]),
    st.sampled_from(["easy", "medium", "hard"]),
    st.integers(0, 50),
)
SEEDS = st.integers(0, 2**32)
seeded = settings(derandomize=True, deadline=None, max_examples=30, database=None)


def random_call(rng, tools, ids):
    tool = rng.choice(tools)
    args = {}
    for name, schema in tool.parameters["properties"].items():
        schema = schema.get("anyOf", [schema])[0]
        by_type = {"integer": [0, 1, 2, 3, 9000, 15000], "boolean": [True], "string": ids}
        args[name] = rng.choice(schema.get("enum") or by_type[schema["type"]])
    return call(tool.name if rng.random() < 0.95 else rng.choice(list(TOOLS)), **args)


def rounds(episode, seed):
    """Play to the end, and yield each round's actions and observations."""
    rng = random.Random(seed)
    seen, tools = episode.reset_multi(), {}
    players = {role: COLLEAGUES[role]() for role in seen}
    while not episode.done:
        ids = [*episode.world.office.company.known, "X-1"]
        actions = {}
        for role, observation in seen.items():
            tools[role] = observation.tools or tools[role]
            tool, args = players[role].act(observation.data)
            competent = rng.random() < 0.7
            actions[role] = call(tool, **args) if competent else random_call(rng, tools[role], ids)
        seen = episode.step_multi(actions)
        assert not any(o.data["result"].get("crashed") for o in seen.values())
        yield actions, seen


@seeded
@given(TASKS, SEEDS)
def test_resources_are_conserved(task, seed):
    episode = pagergym.make(task, roles=ROLES)
    for _ in rounds(episode, seed):
        company = episode.world.office.company
        records = company.known.values()
        work = [record for record in records if isinstance(record, Ticket | Project)]
        for resource in ("engineers", "compute"):
            shares = [getattr(holder, resource) for holder in (company.free, *work)]
            assert min(shares) >= 0
            assert sum(shares) == getattr(company.initial, resource)
        income = sum(record.value for record in records if record.status == "won")
        spent = sum(item.cost for item in work if item.ended)
        assert company.free.budget >= 0
        held = company.free.budget + sum(item.funded for item in work)
        assert held + spent == company.initial.budget + income


def alter_what_is_private_to(owner, company):
    for item in (*company.known.values(), *company.upcoming):
        if owner == "it" and isinstance(item, Ticket):
            item.readings = [Reading("other-1", "queue_depth", 5)]
            item.needs_engineers += 1
            item.needs_compute += 1
            item.cost += 1
        elif owner == "manager" and isinstance(item, Project):
            item.title += "!"
            item.steps_left += 1
        elif owner == "manager" and isinstance(item, Deal):
            item.discount += 1
        elif owner == "finance" and isinstance(item, Deal):
            item.value += 1
            item.remarks = ["other"] * len(item.remarks)
    company.free.engineers += owner == "manager"
    company.free.budget += owner == "finance"
    company.reserve += owner == "finance"


def all_readable_by(role, office):
    """The role's view, and its answer from every tool that only reads."""
    calls = [Call(name, {}) for name in (*LISTING_TOOL.values(), "read_inbox", "read_schema")]
    calls += [Call("inspect_ticket", {"ticket_id": name}) for name in office.company.known]
    return office.view(role, None), [office.perform(role, each) for each in calls]


@seeded
@given(TASKS, SEEDS, st.integers(1, 12), st.sampled_from(ROLES))
def test_what_a_role_sees_does_not_depend_on_another_roles_private_data(task, seed, steps, role):
    episode = pagergym.make(task, roles=ROLES)
    for _, (_, seen) in zip(range(steps), rounds(episode, seed), strict=False):
        assert all(mail["to"] in (role, "all") for mail in seen[role].data["inbox"])
    office = episode.world.office
    altered = copy.deepcopy(office)
    for owner in set(ROLES) - {role}:
        alter_what_is_private_to(owner, altered.company)
    before = all_readable_by(role, office)
    assert all_readable_by(role, altered) == before
    if role in ("manager", "finance"):
        alter_what_is_private_to(role, altered.company)
        assert altered.view(role, None) != before[0]


@seeded
@given(TASKS, SEEDS, st.sets(st.sampled_from(ROLES)))
def test_a_replay_gives_the_same_grade_and_shaped_rewards_add_up_to_it(task, seed, others):
    roles = sorted({"it", *others})
    first = pagergym.make(task, roles=roles)
    played = list(rounds(first, seed))
    replay = pagergym.make(task, roles=roles, reward_mode="shaped")
    replay.reset_multi()
    paid = dict.fromkeys(roles, 0.0)
    for actions, seen in played:
        for role, observation in replay.step_multi(actions).items():
            assert observation.text == seen[role].text
            paid[role] += observation.reward
    assert replay.grade == first.grade
    assert all(abs(paid[role] - first.grade.by_role[role]) < 1e-9 for role in roles)


AMOUNTS = st.integers(0, 2) | st.just([0, 2])
STEPS = st.integers(1, 12) | st.just([2, 9])
WORK = {"engineers": AMOUNTS, "compute": AMOUNTS, "arrives": STEPS, "count": st.integers(1, 3)}


def entries(required, **optional):
    return st.lists(st.fixed_dictionaries(required, optional=optional), max_size=2)


SCENARIOS = st.fixed_dictionaries(
    {
        "role": st.sampled_from(ROLES),
        "steps": st.integers(10, 30),
        "tickets": entries(
            {"title": st.just("Down")}, sla=STEPS, cost=st.integers(0, 20000), **WORK
        ),
        "projects": entries({"title": st.just("Ship")}, duration=STEPS, deadline=STEPS, **WORK),
        "deals": entries({"value": AMOUNTS}, patience=STEPS, stages=st.integers(1, 5)),
        "drift": entries({"role": st.sampled_from(ROLES[:3]), "at": st.integers(2, 9)}),
    }
)


@settings(seeded, max_examples=80)
@given(keys=SCENARIOS)
def test_any_scenario_is_refused_or_scaled_from_0_to_1(play, tmp_path_factory, keys):
    path = tmp_path_factory.mktemp("scenario") / "any.yaml"
    pool = {"engineers": 2, "compute": 2, "budget": 25000}
    path.write_text(json.dumps({"env": "desk", "name": "any", "pool": pool} | keys))
    try:
        idle = play(path, "noop").grade
    except InputError:
        return
    assert (idle.reward, play(path, "oracle").grade.reward) == (0, 1)
