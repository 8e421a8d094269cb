"""Every defect is caught where it is, breaks nothing else, and shows in its ticket's data."""

from dataclasses import replace

import pytest

from pagergym.envs.alerts import behaviour, plain, repo
from pagergym.envs.alerts.defects import DEFECTS
from pagergym.envs.alerts.defects.rules import RULE_DEFECTS
from pagergym.envs.alerts.expectation import expect
from pagergym.envs.alerts.replay import rulebook

WHAT_IS_SEEN = {
    "missed": "it is quiet during {scene}",
    "noise": "it fires during {scene}",
    "lingers": "it fires during {scene}",
    "duplicates": "it fires more than once for the same thing",
    "severity": "its labels are wrong",
    "team": "its labels are wrong",
    "summary": "its annotations are wrong",
}


def names(subjects):
    return {subject.partition(":")[2] for subject in subjects}


def test_the_answer_has_no_problems(grader, answer):
    report = grader.report(answer)
    assert (report.solved, report.progress) == (True, 1)


@pytest.mark.parametrize("recast", [False, True])
def test_both_forms_of_every_standard_agree_with_the_arithmetic(grader, case, recast):
    rules = tuple(rule for standard in case.standards for rule in standard.rules(recast))
    seen = grader.examiner.observe(
        case.standards, rulebook.Rulebook({"": rulebook.RuleFile(rules)})
    )
    for standard in case.standards:
        test = case.hidden_test(standard)
        assert test.last_certain("outage")
        assert behaviour.judge(standard, test, seen[standard.name], True).problems == ()


@pytest.mark.parametrize("name", DEFECTS)
def test_a_defect_put_back_into_the_answer_is_caught(grader, case, files_of, name):
    faults = list(DEFECTS[name].faults(case.company, case.standards))
    assert faults
    for fault in faults[:1] if faults[0].subjects[0].startswith("route:") else faults:
        report = grader.report(files_of(case.draft([fault])))
        wrong = [subject for subject, found in report.judgements.items() if found.problems]
        assert names(wrong) == names(fault.subjects)
        assert not report.solved
        assert not report.violations


@pytest.mark.parametrize("defect", RULE_DEFECTS, ids=lambda defect: defect.name)
def test_the_incident_data_shows_what_the_ticket_says(grader, case, defect):
    faults = list(defect.faults(case.company, case.standards))
    incidents = [fault.standard.incident(case.rng(defect.name), fault.scene) for fault in faults]
    replays, tests = [], []
    for fault, incident in zip(faults, incidents, strict=True):
        tests.append(expect(fault.standard, incident))
        rules = tuple(case.draft([fault]).rules[fault.standard.name])
        replays.append(behaviour.questions(fault.standard, tests[-1], rules))
    answers = grader.examiner.answers(replays)
    for fault, test, answered in zip(faults, tests, answers, strict=True):
        seen = behaviour.observe(fault.standard, test, answered)
        problems = behaviour.judge(fault.standard, test, seen, True).problems
        assert WHAT_IS_SEEN[fault.symptom].format(scene=fault.scene) in problems, fault.subjects


def test_verdicts_agree_with_plain_promtool(grader, case, answer):
    verdicts = []
    for files in (case.files, answer):
        seen = grader.examiner.observe(case.standards, grader.examiner.load(files))
        for standard in case.standards:
            test = case.hidden_test(standard)
            problems = behaviour.judge(standard, test, seen[standard.name], True).problems
            on_time = not any("during" in problem or "once" in problem for problem in problems)
            assert on_time == plain.fires_on_time(case, files, standard), standard.name
            verdicts.append(on_time)
    assert set(verdicts) == {True, False}


@pytest.mark.parametrize("suffix", ["Outage", "QueueBacklog", "ErrorBudgetFastBurn"])
def test_a_for_that_is_three_evaluations_too_long_is_caught(grader, case, standard, suffix):
    draft, wanted = case.draft(), standard(suffix)
    rules = draft.rules[wanted.name]
    rules[-1] = replace(rules[-1], hold=f"{wanted.hold + 3 * wanted.step}m")
    report = grader.report(case.files | repo.graded_files(case, draft))
    assert "it is quiet during outage" in report.judgements[f"alert:{wanted.name}"].problems


@pytest.mark.parametrize("defect", RULE_DEFECTS, ids=lambda defect: defect.name)
def test_only_lengthening_for_improves_no_defect(grader, case, defect):
    judged = []
    faults = list(defect.faults(case.company, case.standards))
    for fault in faults:
        standard, test = fault.standard, case.hidden_test(fault.standard)
        rules = case.draft([fault]).rules[standard.name]
        waiting = [replace(rule, hold="45m") if rule.is_alert else rule for rule in rules]
        replays = [behaviour.questions(standard, test, tuple(r)) for r in (rules, waiting)]
        seen = [behaviour.observe(standard, test, a) for a in grader.examiner.answers(replays)]
        judged.append([behaviour.judge(standard, test, one, True) for one in seen])
    assert max(behaviour.improvement(start, now) for start, now in judged) <= 0
