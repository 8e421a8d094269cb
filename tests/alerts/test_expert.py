"""On `expert`, the data decides: each quirk breaks the usual rules, and its ticket shows how."""

import re
from dataclasses import replace

import pytest

import pagergym
from pagergym.core.policy import ScriptedAgent, named
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.envs.alerts.company import draw_usual
from pagergym.envs.alerts.defects.quirks import QUIRKS
from pagergym.envs.alerts.defects.reports import complaint
from pagergym.envs.alerts.grading import behaviour
from pagergym.envs.alerts.grading.replayer import Replayer
from pagergym.envs.alerts.grading.report import REWARDS
from pagergym.envs.alerts.policies.baselines import BLIND_CEILING
from pagergym.envs.alerts.standards import standards_of
from pagergym.envs.alerts.standards.expectation import expect
from pagergym.envs.alerts.task import draw_task
from pagergym.systems.monitoring.rule import Rule
from pagergym.systems.monitoring.rulebook import Rulebook, RuleFile

SHOWN = {
    "missed": "it is quiet during {}",
    "noise": "it fires during {}",
    "gap": "service:request_errors:ratio_rate5m is missing or wrong",
}


NONE = frozenset()


def with_service(task, quirk="", **changes):
    service = task.company.services[0]
    usual = replace(draw_usual(task.rng("usual"), service), times_redirects=False)
    service = replace(service, usual=usual, quirks=frozenset([quirk]) - {""}, **changes)
    company = replace(task.company, services=(service,))
    standards = standards_of(company, service)
    return replace(task, company=company, standards=standards, _hidden_tests={}, _recordings={})


def problems(task, trials):
    """For each standard, its rules and a timeline (None for the hidden one), what is wrong."""
    asked = []
    for standard, _, timeline in trials:
        test = expect(standard, timeline) if timeline else task.hidden_test(standard)
        asked.append((standard, test, task.recording(test.timeline)))
    replays = [behaviour.questions(*a, tuple(t[1])) for a, t in zip(asked, trials, strict=True)]
    return [
        behaviour.assess(*one[:2], behaviour.observe(*one, answers), True).problems
        for one, answers in zip(asked, Replayer(task).answers(replays), strict=True)
    ]


def of_kind(task, kind):
    return next(standard for standard in task.standards if type(standard) is kind)


@pytest.mark.parametrize("name", QUIRKS)
def test_a_quirk_has_two_right_answers_and_breaks_just_the_alerts_that_it_lists(task, name):
    task, quirk = with_service(task, quirk=name), QUIRKS[name]
    listed = [of_kind(task, kind) for kind in quirk.alerts]
    right = [(s, s.rules(recast), None) for s in listed for recast in (False, True)]
    assert problems(task, right) == [()] * len(right)

    near = [s for s in task.standards if name == "scraped-twice" or s in listed]
    usual = problems(task, [(s, s.believing(quirks=NONE).rules(), None) for s in near])
    broken = {type(s) for s, found in zip(near, usual, strict=True) if found}
    assert broken == (set(quirk.alerts) if quirk.signs else set())

    for kind, symptom, phase in quirk.signs:
        standard = of_kind(task, kind)
        incident = standard.incident(task.rng(name), phase)
        [found] = problems(task, [(standard, standard.believing(quirks=NONE).rules(), incident)])
        assert SHOWN[symptom].format(phase) in found


@pytest.mark.parametrize("name", [name for name, quirk in QUIRKS.items() if quirk.undone])
def test_allowing_for_a_quirk_is_wrong_where_there_is_none(task, name):
    task, belief = with_service(task), frozenset([name])
    kind, symptom, phase = QUIRKS[name].undone
    shown, listed = of_kind(task, kind), [of_kind(task, one) for one in QUIRKS[name].alerts]
    trials = [(shown, shown.incident(task.rng(name), phase)), *((one, None) for one in listed)]
    seen, *hidden = problems(task, [(s, s.believing(quirks=belief).rules(), t) for s, t in trials])
    assert SHOWN[symptom].format(phase) in seen
    assert all(hidden)


@pytest.mark.parametrize(
    ("suffix", "quirk", "mistakes"),
    [
        ("WorkersStalled", "", [("unless", "and", "[10m])) > 0", "[10m])) == 0")]),
        ("WorkersStalled", "counted-scheduled", [(" - jobs_scheduled", " + 0 * jobs_scheduled")]),
        ("ExportLate", "", [("max_over_time", "last_over_time"), ("max by", "min by")]),
        ("ExportLate", "millisecond-clock", [(" / 1000", "")]),
    ],
)
def test_an_own_alerts_data_shows_what_its_hidden_test_catches(task, suffix, quirk, mistakes):
    task = with_service(task, own_alert=suffix, quirk=quirk)
    standard = task.standards[-1]
    for timeline in (None, standard.incident(task.rng(suffix), "outage")):
        trials = [(standard, standard.rules(recast), timeline) for recast in (False, True)]
        for edits in mistakes:
            [rule] = standard.rules()
            for old, new in zip(edits[::2], edits[1::2], strict=True):
                rule = replace(rule, expr=rule.expr.replace(old, new))
            trials.append((standard, [rule], timeline))
        assert [bool(found) for found in problems(task, trials)] == [False, False] + [True] * len(
            mistakes
        )


@pytest.mark.parametrize("name", [n for n, q in QUIRKS.items() if q.lookalikes and "half" not in n])
def test_a_masked_quirk_changes_no_name_and_its_lookalikes_are_mistaken(task, name):
    usual, odd = with_service(task), with_service(task, quirk=name)
    assert [(s.name, s.labels) for s in usual.series] == [(s.name, s.labels) for s in odd.series]
    for kind, symptom, phase in QUIRKS[name].lookalikes:
        standard = of_kind(usual, kind)
        incident = standard.incident(task.rng(name), phase)
        expected, times = expect(standard, incident), dict(incident.spans())[phase]
        firing = expected.must if symptom == "noise" else expected.may
        assert any(time in times for _, time in firing) == (symptom == "noise")


def edited(standard, *edits):
    rules = standard.rules()
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        rules = [replace(rule, expr=re.sub(old, new, rule.expr)) for rule in rules]
    assert rules != standard.rules()
    return rules


SECOND = r"(?<=total|count)\{", '{instance=~".+-1", '


@pytest.mark.parametrize(
    ("quirk", "suffix", "edits", "problem"),
    [
        ("", "QueueBacklog", (r"\{", '{instance=~".+-0", '), "quiet during second-instance"),
        ("queue-overflow", "QueueBacklog", (" < 1e9", "", "max", "min"), None),
        ("", "JobsFailing", (*SECOND, "^sum", "2 * sum"), "quiet during first-instance"),
        ("", "ErrorBudgetFastBurn", SECOND, "quiet during first-instance"),
        ("untimed-requests", "LatencyBudgetBurn", ('"301"', '"499"'), "rate5m is missing or wrong"),
        (
            "untimed-requests",
            "LatencyBudgetBurn",
            (r" \+ sum", " + 0 * sum"),
            "is missing or wrong",
        ),
        (
            "untimed-requests",
            "LatencyBudgetBurn",
            (r"requests_total(?=.*\) > \d$)", "request_duration_seconds_count"),
            "quiet during thin-traffic",
        ),
        ("counted-scheduled", "QueueBacklog", (" - .*}", " - 400"), "fires during batch"),
        ("untimed-requests", "LatencyHigh", (r"(> \d)$", r"\1 and on () up{job!=''} >= 0"), None),
    ],
)
def test_a_shortcut_is_caught_and_a_sound_variation_is_not(task, quirk, suffix, edits, problem):
    task = with_service(task, quirk=quirk)
    standard = next(one for one in task.standards if one.suffix == suffix)
    edits = [e.replace("job!=''", standard.only) for e in edits]
    [found] = problems(task, [(standard, edited(standard, *edits), None)])
    assert any(problem in one for one in found) if problem else found == ()


def test_a_mistaken_complaint_is_refuted_by_its_data(task):
    task, rng = with_service(task), task.rng("complaints")
    for standard in [standard for standard in task.standards[2:] for _ in range(6)]:
        told = complaint(rng, standard)
        incident = standard.incident(rng, told.phase)
        expected, times = expect(standard, incident), dict(incident.spans())[told.phase]
        firing = expected.must if told.symptom == "noise" else expected.may
        assert any(time in times for _, time in firing) == (told.symptom == "noise")
        assert (standard.suffix, told.phase) != ("LatencyHigh", "just-under")


def test_the_conventions_state_the_longest_run_of_missed_scrapes(task):
    timelines = [task.hidden_test(standard).timeline for standard in task.standards]
    assert max(n for one in timelines for minute, n in one.runs if minute.missed) == 2
    assert "at most two in a" in task.files["CONVENTIONS.md"]


def test_an_own_alerts_wording_settles_what_missing_data_means(task):
    stalled, late = (
        with_service(task, own_alert=suffix).standards[-1]
        for suffix in ("WorkersStalled", "ExportLate")
    )
    assert "reports no completions has made none" in stalled.condition()
    assert "may fire or not" in late.condition()
    assert all("up" in minute.targets for minute in late.timeline(task.rng("late")).minutes)


def test_an_unlisted_alert_on_a_series_that_no_other_reads_is_seen(task):
    task = with_service(task)
    limit = task.company.services[0].queue_limit
    rule = Rule(True, "Extra", f"{task.company.metrics.scheduled} > {limit}")
    assert "'Extra' fires" in Replayer(task).stray_problem(Rulebook({"": RuleFile((rule,))}))


def test_an_overflowing_queue_looks_usual_until_it_is_long(task):
    usual, odd = with_service(task), with_service(task, quirk="queue-overflow")
    standard = of_kind(odd, QUIRKS["queue-overflow"].alerts[0])
    assert [(s.name, s.labels) for s in usual.series] == [(s.name, s.labels) for s in odd.series]
    minutes = standard.incident(task.rng("overflow"), "just-under").minutes
    pairs = list(zip(usual.series, odd.series, strict=True))
    differs = [any(a.read(minute) != b.read(minute) for a, b in pairs) for minute in minutes]
    assert any(differs)
    assert not differs[0]


def test_the_files_do_not_give_a_ticketed_quirk_away():
    for index in range(10):
        resolved = registry.resolve(f"alerts/missed-page/expert/train/{index}")
        task = draw_task(resolved.id, resolved.family)
        text, names = "".join(task.files.values()), task.company.metrics
        tells = {
            "status": names.new_status + "=",
            "probes": names.probe,
            "twice": names.scraper + "=",
        }
        causes = {QUIRKS[fault.defect].cause for fault in task.faults if fault.defect in QUIRKS}
        assert len(causes) >= 4
        assert len(causes & {quirk.cause for quirk in QUIRKS.values() if quirk.lookalikes}) >= 2
        assert causes & {"lazy", "overflow"}
        reports = " ".join(ticket.text + ticket.postmortem for ticket in task.tickets)
        assert not re.search(r"well above|far (longer|beyond)", reports)
        assert not [tells[cause] for cause in causes & tells.keys() if tells[cause] in text]


def test_every_queue_has_mistaken_tickets_and_is_mostly_about_the_data():
    for index, family in enumerate(list(registry.families("alerts")) * 8):
        resolved = registry.resolve(f"alerts/{family}/expert/train/{index}")
        task = draw_task(resolved.id, resolved.family)
        assert any(ticket.standard and not ticket.fault for ticket in task.tickets)
        blind = sum(fault.weight for fault in task.faults if not fault.needs_data)
        assert REWARDS["progress"] * blind / sum(f.weight for f in task.faults) <= BLIND_CEILING


@pytest.mark.parametrize(
    ("policy", "low", "high"),
    [("oracle", 1, 1), ("copy-siblings", 0, 0.2), ("never-query", 0.05, 0.3)],
)
def test_only_a_policy_that_knows_the_data_scores(policy, low, high):
    with pagergym.make("alerts/alert-storm/expert/train/0") as episode:
        chosen = named(registry.environment("alerts").policies(episode.task), policy)
        played = rollout(episode, lambda role: ScriptedAgent(chosen, episode.world))
    assert not played.error
    assert low <= played.grade.reward <= high
