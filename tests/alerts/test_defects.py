"""Every defect is caught where it is, breaks nothing else, and shows in its ticket's data."""

from dataclasses import replace

import pytest

from pagergym.envs.alerts.defects import DEFECTS
from pagergym.envs.alerts.defects.rules import RULE_DEFECTS
from pagergym.envs.alerts.grading import behaviour, plain
from pagergym.envs.alerts.standards.expectation import expect
from pagergym.systems.monitoring import rulebook

WHAT_IS_SEEN = {
    "missed": "it is quiet during {phase}",
    "noise": "it fires during {phase}",
    "lingers": "it fires during {phase}",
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
def test_both_forms_of_every_standard_agree_with_the_arithmetic(grader, task, recast):
    rules = tuple(rule for standard in task.standards for rule in standard.rules(recast))
    seen = grader.replayer.observe(
        task.standards, rulebook.Rulebook({"": rulebook.RuleFile(rules)})
    )
    for standard in task.standards:
        test = task.hidden_test(standard)
        assert test.last_certain("outage")
        assert behaviour.assess(standard, test, seen[standard.name], True).problems == ()


@pytest.mark.parametrize("name", DEFECTS)
def test_a_defect_put_back_into_the_answer_is_caught(grader, task, files_of, name):
    faults = list(DEFECTS[name].faults(task.company, task.standards))
    assert faults
    for fault in faults[:1] if faults[0].subjects[0].startswith("route:") else faults:
        report = grader.report(files_of(task.draft([fault])))
        wrong = [subject for subject, found in report.findings.items() if found.problems]
        assert names(wrong) == names(fault.subjects)
        assert not report.solved
        assert not report.violations


@pytest.mark.parametrize("defect", RULE_DEFECTS, ids=lambda defect: defect.name)
def test_the_incident_data_shows_what_the_ticket_says(grader, task, defect):
    faults = list(defect.faults(task.company, task.standards))
    incidents = [fault.standard.incident(task.rng(defect.name), fault.phase) for fault in faults]
    replays, tests = [], []
    for fault, incident in zip(faults, incidents, strict=True):
        tests.append(expect(fault.standard, incident))
        rules = tuple(task.draft([fault]).rules[fault.standard.name])
        replays.append(
            behaviour.questions(fault.standard, tests[-1], task.recording(incident), rules)
        )
    answers = grader.replayer.answers(replays)
    for fault, test, answered in zip(faults, tests, answers, strict=True):
        seen = behaviour.observe(fault.standard, test, task.recording(test.timeline), answered)
        problems = behaviour.assess(fault.standard, test, seen, True).problems
        assert WHAT_IS_SEEN[fault.symptom].format(phase=fault.phase) in problems, fault.subjects


def test_verdicts_agree_with_plain_promtool(grader, task, answer):
    verdicts = []
    for files in (task.files, answer):
        seen = grader.replayer.observe(task.standards, grader.replayer.load(files))
        for standard in task.standards:
            test = task.hidden_test(standard)
            problems = behaviour.assess(standard, test, seen[standard.name], True).problems
            on_time = not any("during" in problem or "once" in problem for problem in problems)
            assert on_time == plain.fires_on_time(task, files, standard), standard.name
            verdicts.append(on_time)
    assert set(verdicts) == {True, False}


@pytest.mark.parametrize("suffix", ["Outage", "QueueBacklog", "ErrorBudgetFastBurn"])
def test_a_for_that_is_three_evaluations_too_long_is_caught(grader, task, standard, suffix):
    draft, wanted = task.draft(), standard(suffix)
    rules = draft.rules[wanted.name]
    rules[-1] = replace(rules[-1], hold=f"{wanted.hold + 3 * wanted.step}m")
    report = grader.report(task.files | task.written(draft))
    assert "it is quiet during outage" in report.findings[f"alert:{wanted.name}"].problems


@pytest.mark.parametrize("defect", RULE_DEFECTS, ids=lambda defect: defect.name)
def test_only_lengthening_for_improves_no_defect(grader, task, defect):
    assessed = []
    faults = list(defect.faults(task.company, task.standards))
    for fault in faults:
        standard, test = fault.standard, task.hidden_test(fault.standard)
        rules = task.draft([fault]).rules[standard.name]
        recording = task.recording(test.timeline)
        waiting = [replace(rule, hold="45m") if rule.is_alert else rule for rule in rules]
        replays = [
            behaviour.questions(standard, test, recording, tuple(r)) for r in (rules, waiting)
        ]
        seen = [
            behaviour.observe(standard, test, recording, a)
            for a in grader.replayer.answers(replays)
        ]
        assessed.append([behaviour.assess(standard, test, one, True) for one in seen])
    assert max(behaviour.improvement(start, now) for start, now in assessed) <= 0
