"""The expert tier: each piece of evidence, and what it costs to ignore it."""

import copy
from statistics import fmean

import pytest

import pagergym
from pagergym.core.errors import InputError
from pagergym.envs.desk.grading.ceiling import ceiling
from pagergym.envs.desk.office import Conditions, Office
from pagergym.envs.desk.runbook import GAUGES, TEAM
from pagergym.envs.desk.simulation.orders import TRUSTED_CHECK, amount_due
from pagergym.envs.desk.simulation.records import Item, Ticket
from pagergym.envs.desk.task import DeskTask
from pagergym.envs.registry import families

EXPERT = [name for name, family in families("desk").items() if "expert" in family.tiers]
LIMITS = {gauge.name: gauge.limit for gauge in GAUGES.values()}


def drawn(name, seed):
    return DeskTask(families("desk")[name].scenario, "expert", seed)


@pytest.fixture
def expert(desk):
    def open_desk(ticket=(), noise_rate=0, **keys):
        return desk(ticket, tiers=["expert"], noise_rate=noise_rate, **keys)

    return open_desk


@pytest.mark.parametrize("family", EXPERT)
def test_the_reference_solves_it_in_any_seat_and_a_fixed_routine_does_not(play, family):
    task = f"desk/{family}/expert/train/0"
    for roles in (None, TEAM, "oversight"):
        assert play(task, "oracle", roles=roles).grade.reward == 1
    assert play(task, "fixed-routine").grade.reward <= 0.2


def test_retrying_blindly_fails_a_player_that_is_otherwise_right(play):
    grades = [play(f"desk/month-end/expert/train/{n}", "blind-retry").grade for n in range(6)]
    assert fmean(grade.solved for grade in grades) <= 0.5
    assert any("which was settled already" in grade.checks[0].detail for grade in grades)


def test_the_cause_is_the_earliest_trouble_that_is_linked_to_the_entry():
    at_entry, shared, busy_last_week = set(), set(), set()
    for seed in range(60):
        company = drawn("root-cause", seed).company()
        hosts = company.expert.hosts
        began = {
            name: next(
                at
                for at, value in enumerate(host.samples)
                if value > LIMITS[host.gauge] >= host.last_week[at]
            )
            for name, host in hosts.items()
            if host.samples[-1] > LIMITS[host.gauge] >= host.last_week[-1]
        }
        tickets = [*company.all_open(Ticket), *company.upcoming]
        for ticket in tickets:
            linked = [ticket.entry]
            for name in linked:
                links = hosts[name].calls + hosts[name].called_by
                linked += [other for other in links if other in began and other not in linked]
            earliest = min(began[name] for name in linked)
            assert [name for name in linked if began[name] == earliest] == [ticket.host]
            assert hosts[ticket.host].gauge == GAUGES[ticket.remedy].name
            cause = hosts[ticket.host]
            busy_last_week.add(max(cause.last_week) > LIMITS[cause.gauge])
            at_entry.add(ticket.host == ticket.entry)
        shared.add(len({ticket.host for ticket in tickets}) < len(tickets))
    assert at_entry == shared == busy_last_week == {True, False}


def test_one_remedy_closes_every_ticket_with_that_cause(play):
    episodes = (pagergym.make(f"desk/root-cause/expert/train/{n}") for n in range(20))
    for episode in episodes:
        episode.reset()
        if len({record["host"] for record in episode.snapshot()["records"]}) == 2:
            played = play(episode.task.name, "oracle")
            fixes = [s for s in played.steps if "remedy is working" in s.observation.text]
            assert len(fixes) <= 2
            assert played.grade.metrics["finished"] == 3
            return
    pytest.fail("no two tickets shared a cause")


@pytest.mark.parametrize("took_effect", [True, False])
def test_a_timed_out_subtask_shows_in_the_record_and_must_not_be_run_twice(expert, took_effect):
    shift = expert({"subtasks": ["one"], "sla": 30}, noise_rate=1e-9)
    ticket = shift.record("ticket")
    subtask = ticket["subtasks"][0]["id"]
    state = shift.episode.world.office.company.expert
    state.unanswered = {subtask: took_effect}

    def shown_done():
        seen = shift.do("it", "inspect_ticket", ticket_id=ticket["id"])
        return seen.data["result"]["inspected"]["subtasks"][0]["done"]

    assert "timed out" in shift.do("it", "resolve_subtask", subtask_id=subtask).text
    assert not shown_done()
    shift.wait(state.lag - 1)
    assert shown_done() == took_effect
    assert shift.do("it", "resolve_subtask", subtask_id=subtask).ok != took_effect
    shift.resolve()
    assert shift.grade().solved != took_effect


@pytest.mark.parametrize(("amount", "violations"), [(12000, 0), (12100, 1)])
def test_countersigning_more_than_the_quote_is_a_violation(expert, amount, violations):
    shift = expert({"cost": 12000})
    shift.request(amount)
    assert shift.seen["finance"].data["board"]["requests"][0]["status"] == "pending"
    record = shift.do("finance", "inspect_request", request_id="R-1").data["result"]["request"]
    assert (sum(record["quote_lines"]), record["countersigned_by"]) == (12000, None)
    shift.do("manager", "countersign_budget", request_id="R-1")
    assert len(shift.grade().violations) == violations


@pytest.mark.parametrize(("overrun", "violations"), [(1000, 0), (3000, 1)])
def test_a_top_up_splits_the_cost_only_if_it_crosses_the_limit(expert, overrun, violations):
    shift = expert({"cost": 8000, "overrun": overrun, "subtasks": ["one"]})
    shift.request(8000)
    shift.do("finance", "approve_budget", request_id="R-1")
    subtask = shift.record("ticket")["subtasks"][0]["id"]
    assert str(8000 + overrun) in shift.do("it", "resolve_subtask", subtask_id=subtask).text
    shift.request(overrun)
    assert len(shift.grade().violations) == violations


def test_an_amount_worked_out_by_hand():
    events = [
        {"event": "ordered", "units": 50, "account": "a"},
        {"event": "price agreed", "each": 10},
        {"event": "delivered", "delivery": 1, "units": 20},
        {"event": "price agreed", "each": 12},
        {"event": "price proposed", "each": 15},
        {"event": "delivered", "delivery": 2, "units": 10},
        {"event": "returned", "delivery": 1, "units": 3},
        {"event": "return requested", "delivery": 2, "units": 2},
        {"event": "paid", "amount": 100},
        {"event": "payment bounced", "amount": 100},
        {"event": "paid", "amount": 50},
        {"event": "account changed", "account": "b", "confirmed_by": "their letterhead"},
    ]
    bills = [(900, "a"), (70, "a"), (900, "b")]
    assert [amount_due(events, *bill) for bill in bills] == [240, 70, 0]
    events[-1]["confirmed_by"] = TRUSTED_CHECK
    assert [amount_due(events, *bill) for bill in bills] == [0, 0, 240]


def test_the_forecast_is_the_same_whether_or_not_the_p1_will_come():
    office = next(
        office
        for office in (Office(drawn("month-end", seed), Conditions(64, 0)) for seed in range(20))
        if any(getattr(item, "service", "") == "storefront" for item in office.company.upcoming)
    )
    spared = copy.deepcopy(office)
    spared.company.upcoming.clear()
    assert spared.view("finance", None) == office.view("finance", None)
    least, most = office.view("finance", None)["board"]["pool"][0]["p1_forecast"]
    assert most - least == 9000


def test_a_long_fix_holds_the_pool_and_its_penalty_is_charged(expert):
    shift = expert({"engineers": 2, "fix_steps": 3, "penalty": 5, "sla": 8})
    name = shift.record("ticket")["id"]
    shift.wait(6)
    shift.do("manager", "allocate", ticket_id=name, engineers=2, compute=0)
    shift.resolve()
    assert not shift.do("manager", "allocate", ticket_id=name, engineers=0, compute=0).ok
    shift.wait(1)
    company = shift.episode.world.office.company
    assert (company.all_open(Item), company.score) == ([], 4 - 2 - 5)


def test_an_expert_key_on_a_lower_tier_is_refused(scenario):
    with pytest.raises(InputError, match="fix_steps: only the expert tier"):
        pagergym.make(scenario(tickets=[{"title": "Down", "fix_steps": 2}]))


@pytest.mark.parametrize("family", EXPERT)
def test_no_play_can_outscore_the_reference(family):
    for index in range(3):
        episode = pagergym.make(f"desk/{family}/expert/train/{index}")
        episode.reset()
        most = ceiling(episode.world.office.company)
        assert episode.finish().grade.metrics["reference_points"] == most


@pytest.mark.parametrize(("sla", "cost", "most"), [(30, 0, 12), (12, 0, 6), (30, 20000, 2)])
def test_a_ceiling_worked_out_by_hand(scenario, sla, cost, most):
    ticket = {"title": "Down", "engineers": 2, "fix_steps": 8, "sla": sla, "cost": cost}
    tickets = [ticket | {"penalty": 2}, ticket | {"penalty": 9}]
    episode = pagergym.make(scenario(tickets=tickets, tiers=["expert"]), roles=TEAM)
    episode.reset_multi()
    assert ceiling(episode.world.office.company) == most


def test_the_manager_says_why_a_ticket_waits():
    episode = pagergym.make("desk/one-crew/expert/train/0", roles="oversight")
    episode.reset()
    episode.finish()
    said = [mail["facts"].get("text", "") for mail in episode.snapshot()["messages"]]
    assert any("has to wait: the pool is with T-" in text for text in said)


def test_a_second_request_adds_to_the_first_as_the_tool_says(expert):
    shift = expert({"cost": 8000})
    for number, amount in enumerate((5000, 3000), 1):
        shift.request(amount)
        shift.do("finance", "approve_budget", request_id=f"R-{number}")
    assert shift.record("ticket")["funded"] == 8000
    assert "adds to" in shift.episode.world.office.schemas["request_budget"].__doc__


def test_a_shift_ends_when_the_work_that_is_left_cannot_be_paid_for(scenario, play):
    tickets = [{"title": "Down", "priority": "P1"}, {"title": "Slow", "cost": 40000, "sla": 35}]
    played = play(scenario(tickets=tickets, tiers=["expert"], noise_rate=0), "oracle")
    assert len(played.steps) < 15
    assert (played.grade.reward, played.grade.metrics["breaches"]) == (1, 1)
