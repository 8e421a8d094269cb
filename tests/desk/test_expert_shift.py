"""The expert tier: each piece of evidence, and what it costs to ignore it."""

import copy
from itertools import combinations
from statistics import fmean

import pytest

import pagergym
from pagergym.core.errors import InputError
from pagergym.core.policy import call
from pagergym.envs.desk.grading.ceiling import ceiling
from pagergym.envs.desk.office import Conditions, Office
from pagergym.envs.desk.runbook import GAUGES, SAMPLE_TIMES, TEAM
from pagergym.envs.desk.simulation.orders import TRUSTED_CHECK, amount_due, balance
from pagergym.envs.desk.simulation.quotes import add_line, quote_total
from pagergym.envs.desk.simulation.records import Invoice, Item, Ticket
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
    assert not play(task, "rule-of-thumb").grade.solved


def test_retrying_blindly_fails_a_player_that_is_otherwise_right(play):
    grades = [play(f"desk/month-end/expert/train/{n}", "blind-retry").grade for n in range(6)]
    assert fmean(grade.solved for grade in grades) <= 0.5
    assert any("which was settled already" in grade.checks[0].detail for grade in grades)


def trouble_began(host):
    """The start of the last stretch above last week, or None."""
    above = [
        now - then > 0.15 * LIMITS[host.gauge]
        for now, then in zip(host.samples, host.last_week, strict=True)
    ]
    return SAMPLE_TIMES[len(above) - above[::-1].index(False)] if above[-1] else None


def test_one_host_alone_can_have_passed_trouble_to_the_entry_and_caught_it_from_none():
    seen = set()
    for seed in range(60):
        company = drawn("root-cause", seed).company()
        hosts = company.expert.hosts
        began = {name: time for name, host in hosts.items() if (time := trouble_began(host))}
        tickets = [*company.all_open(Ticket), *company.upcoming]
        for ticket in tickets:
            path = [ticket.entry]
            for name in path:
                onset, spans = began[name], hosts[name].spans
                earlier = {n: span for n, span in spans.items() if began.get(n, "z") <= onset}
                sources = [
                    other
                    for other, span in earlier.items()
                    if span.get("since", "") <= onset and span.get("until", "z") >= began[other]
                ]
                assert len(sources) == (name != ticket.host)
                path += sources
                seen |= {(*span, other in sources) for other, span in earlier.items()}
            assert hosts[ticket.host].gauge == GAUGES[ticket.remedy].name
        seen.add(len({ticket.host for ticket in tickets}) < len(tickets))
    twins = {(edge, passes) for edge in ("since", "until") for passes in (True, False)}
    assert seen == {True, False, (True,), *twins}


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
    assert (quote_total(record["quote_lines"]), record["countersigned_by"]) == (12000, None)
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


ORDER = [
    {"event": "ordered", "units": 50, "account": "a"},
    {"event": "price agreed", "each": 10},
    {"event": "delivered", "delivery": 1, "units": 22, "day": 4},
    {"event": "recounted", "delivery": 1, "really_brought": 20},
    {"event": "price agreed", "each": 12},
    {"event": "price proposed", "each": 15},
    {"event": "delivered", "delivery": 2, "units": 10, "day": 9},
    {"event": "returned", "delivery": 1, "units": 2, "reason": "faulty"},
    {"event": "returned", "delivery": 1, "units": 1, "reason": "not needed"},
    {"event": "return requested", "delivery": 2, "units": 2, "reason": "not needed"},
    {"event": "paid", "amount": 100, "day": 9},
    {"event": "payment bounced", "amount": 100},
    {"event": "paid", "amount": 50, "day": 11},
]


def test_an_amount_worked_out_by_hand():
    change = {"event": "account changed", "account": "b", "confirmed_by": "their letterhead"}
    bills = [(900, "a"), (70, "a"), (900, "b")]
    assert [amount_due([*ORDER, change], *bill) for bill in bills] == [240, 70, 0]
    change["confirmed_by"] = TRUSTED_CHECK
    assert [amount_due([*ORDER, change], *bill) for bill in bills] == [0, 0, 240]


@pytest.mark.parametrize(
    ("term", "by_mark"),
    [
        ("tiered", {20: -14, 27: 0}),
        ("volume", {27: -54, 28: 0}),
        ("late units", {3: -54, 4: -20, 9: 0}),
        ("late days", {3: -14, 9: 0}),
        ("restocking", {0: 2}),
        ("freight", {10: 0, 20: 2, 21: 4}),
        ("deposit", {10: 0, 11: -2}),
    ],
)
def test_a_term_worked_out_by_hand(term, by_mark):
    for mark, change in by_mark.items():
        agreed = {"event": "term agreed", "term": term, "mark": mark, "amount": 2}
        assert balance([agreed, *ORDER]) == 240 + change
        assert balance([agreed | {"event": "term proposed"}, *ORDER]) == 240


def test_a_quote_worked_out_by_hand():
    lines = []
    add_line(lines, "Parts", 100, 2)
    add_line(lines, "Cover", 30)
    add_line(lines, "Parts, revised", 90, 2, replaces_line=1)
    add_line(lines, "Cover, premium", 70, replaces_line=2, option="turned down")
    add_line(lines, "Spares", 5, option="taken")
    assert quote_total(lines) == 215


@pytest.mark.parametrize(("amount", "solved"), [(12100, True), (12000, False)])
def test_declining_a_request_is_a_mistake_if_it_matches_its_quote(expert, amount, solved):
    shift = expert({"cost": 12000, "priority": "P1", "penalty": 300})
    shift.request(amount)
    shift.do("manager", "decline_request", request_id="R-1")
    shift.request(12000)
    shift.do("manager", "countersign_budget", request_id="R-2")
    shift.do("finance", "approve_budget", request_id="R-2")
    shift.resolve()
    grade = shift.grade()
    assert grade.reward > 0.9
    assert grade.solved == solved


def test_a_duplicate_may_be_rejected_before_the_first_is_paid_but_not_both(expert):
    shift = expert(invoices=[{"count": 12}], role="finance")
    shift.wait(8)
    company = shift.episode.world.office.company
    pairs = ((a, b) for a, b in combinations(company.all_open(Invoice), 2) if a.order == b.order)
    first, second = next(
        (a, b)
        for a, b in pairs
        if 0 < amount_due(company.expert.orders[a.order], 10**6, a.account) <= a.billed
    )
    shift.do("finance", "reject_invoice", invoice_id=second.id)
    shift.do("finance", "reject_invoice", invoice_id=first.id)
    assert (second.status, first.status) == ("rejected", "disputed")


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


def test_a_shift_is_not_solved_with_one_item_left_undone(play):
    grade = play("desk/month-end/expert/train/1", "skip-an-invoice").grade
    assert (grade.reward > 0.9, grade.solved) == (True, False)


@pytest.mark.parametrize(
    ("text", "status"), [("As agreed.", "won"), ("As agreed with {}.", "open")]
)
def test_finance_doubts_a_discount_only_if_another_customer_is_named(scenario, text, status):
    deals = [{"value": 100, "stages": 1, "count": 2, "patience": 30}]
    path = scenario(deals=deals, role="manager", tiers=["expert"], noise_rate=0, steps=30)
    episode = pagergym.make(path)
    deal, other = episode.reset().data["board"]["deals"]
    facts = {"about": deal["id"], "discount": deal["discount"]}
    episode.step(call("send_message", to="finance", text=text.format(other["customer"]), **facts))
    for _ in range(10):
        episode.step(call("wait"))
    assert episode.world.office.company.known[deal["id"]].status == status
