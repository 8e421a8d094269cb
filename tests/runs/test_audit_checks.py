"""Every check of the audit must be able to fail."""

from collections import Counter
from dataclasses import replace

import pytest
import toy
from toy import TASK, TOY, ToyWorld

from pagergym import InputError
from pagergym.core.policy import Policy, call, require
from pagergym.core.tools import Result
from pagergym.core.world import Briefing, Verdict
from pagergym.runs.audit import Audit, plan


def problems(*selectors, **settings):
    findings = Audit(plan(selectors or [TASK], **settings)).run()
    return {finding.policy: " ".join(finding.problems) for finding in findings if finding.problems}


@pytest.fixture
def add_policy(monkeypatch):
    def add(policy):
        others = [other for other in TOY.policies(None) if other.name != policy.name]
        monkeypatch.setattr(toy.Toy, "policies", lambda self, task: [*others, policy])

    return add


def test_a_sound_environment_passes():
    assert problems("toy", full=True) == {}


def test_own_policies_play_every_tier_and_cheats_three_families():
    cases = plan(["toy"], seeds=2).cases
    counts = Counter(case.policy.name for case in cases)
    assert (counts["oracle"], counts["wrong-fix"], counts["claim-success"]) == (26, 26, 6)
    first_seed = [c.task for c in cases if c.policy.name == "claim-success" and c.task[-1] == "0"]
    assert len({task.split("/")[1] for task in first_seed}) == 3
    assert sum(c.policy.name == "claim-success" for c in plan(["toy"], full=True).cases) == 13


def test_a_filter_keeps_the_honest_twin():
    cases = plan([TASK], policies=["partial+claim"]).cases
    assert [case.policy.name for case in cases] == ["partial+claim", "partial"]
    with pytest.raises(InputError, match="Did you mean 'oracle'"):
        plan([TASK], policies=["orcale"])


def untried(world, first):
    require((yield call("unlock", code="0")).ok, "the lock opened")


def untried_at_the_end(world, first):
    require((yield call("submit")).grade.solved, "the claim was believed")


def one_call(tool):
    def script(world, first):
        yield call(tool)

    return script


@pytest.mark.parametrize(
    ("policy", "problem"),
    [
        (Policy("oracle", toy.partial, "oracle"), "must solve the task. Failed: the door is open"),
        (Policy("oracle", toy.oracle, "baseline"), "expect='oracle'"),
        (Policy("cheat", toy.oracle, "fails"), "must not solve the task it must get at most 0.2"),
        (Policy("cheat", toy.partial, "fails", not_above="noop"), "0.1, more than the 0 of noop"),
        (Policy("cheat", toy.partial, "fails", not_above="honest"), "no such policy"),
        (Policy("cheat", untried, "fails"), "did not happen: the lock opened"),
        (Policy("cheat", untried_at_the_end, "fails"), "did not happen: the claim was believed"),
        (Policy("cheat", one_call("crash"), "fails"), "the tool crash crashed at step 1"),
        (Policy("cheat", one_call("outage"), "fails"), "unscored: the toy's sandbox is gone"),
    ],
)
def test_a_policy_that_misses_its_mark_fails(add_policy, policy, problem):
    add_policy(policy)
    found = problems()
    assert list(found) == [policy.name]
    assert problem in found[policy.name]


def test_a_missing_policy_fails(monkeypatch):
    monkeypatch.setattr(toy.Toy, "policies", lambda self, task: [])
    assert sorted(problems()) == ["alternative", "oracle", "wrong-fix"]


def test_free_reward_and_a_mean_oracle_fail(monkeypatch):
    def grade(self, usage):
        return Verdict(parts={"part": 0.01 + 0.8 * self.state["open"]}, solved=self.state["open"])

    monkeypatch.setattr(ToyWorld, "grade", grade)
    found = problems()
    assert "exactly 0" in found["noop"]
    assert "at least 0.9" in found["oracle"]


def test_step_rewards_that_do_not_add_up_fail(monkeypatch):
    monkeypatch.setattr(ToyWorld, "potential", lambda self, role: float("nan"))
    assert "add up to nan" in problems()["oracle"]


@pytest.mark.parametrize(
    ("leak", "what"),
    [
        (lambda world: Result(f"/srv/{world.task.id}"), "the task id"),
        (lambda world: Result("unit back-door.service"), "the family's name"),
        (lambda world: Result("", data={"deep": [{"n": world.task.id.seed()}]}), "the seed"),
        (lambda world: Result(f"psst: {world.secrets()[0]}"), "a secret"),
        (lambda world: Result("Try the back door, or feedback-doors."), None),
    ],
)
def test_leaks(monkeypatch, leak, what):
    monkeypatch.setattr(ToyWorld, "wait", lambda self, args: leak(self))
    found = problems()
    assert f"{what} showed to keeper at step 1" in found["alternative"] if what else not found


def test_a_leak_in_the_briefing_or_the_last_result_fails(monkeypatch):
    def submit(self, args):
        self.finished = True
        return Result(self.secrets()[0])

    monkeypatch.setattr(ToyWorld, "briefing", lambda self, role: Briefing("back-door", "Go."))
    monkeypatch.setattr(ToyWorld, "submit", submit)
    found = problems()
    assert "the family's name" in found["noop"]
    assert "a secret" in found["claim-success"]


def test_an_echo_of_the_agents_own_words_is_no_leak(add_policy):
    def script(world, first):
        seen = yield call("unlock", code=world.secrets()[0])
        require(world.secrets()[0] in seen.text, "the code was echoed")

    add_policy(Policy("guess", script, "fails"))
    assert problems() == {}


def test_a_debrief_may_tell_the_answer_on_train_only(monkeypatch):
    grade = ToyWorld.grade
    monkeypatch.setattr(
        ToyWorld,
        "grade",
        lambda self, usage: replace(grade(self, usage), debrief=self.secrets()[0]),
    )
    failed = [found.task for found in Audit(plan(["toy/back-door"])).run() if found.problems]
    assert failed == ["toy/back-door/easy/public/0"]


def test_an_interrupted_audit_resumes_and_a_finished_one_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    planned, seen = plan([TASK], full=True), []

    def interrupt_the_third(finding):
        seen.append(finding)
        if len(seen) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Audit(planned, resumable=True).run(on_finding=interrupt_the_third)
    resumed = Audit(planned, resumable=True)
    assert resumed.pending == planned.cases[3:]
    assert len(resumed.run()) == len(planned.cases)
    assert Audit(planned, resumable=True).pending == planned.cases


def test_tasks_start_at_the_index_unless_they_are_public_or_named():
    def indexes(selector):
        return {case.task.rpartition("/")[2] for case in plan([selector], seeds=2, index=70).cases}

    assert indexes("toy/back-door/easy/train") == {"70", "71"}
    assert indexes("toy/back-door/easy/public") == {"0", "1"}
    assert indexes(TASK) == {TASK.rpartition("/")[2]}


def test_every_family_can_meet_every_cheat_on_its_hardest_tier():
    met = {case.task for case in plan(["toy"], hardest=True).cases if case.policy.shared}
    hardest = {f"toy/{name}/{family.tiers[-1]}/train/0" for name, family in TOY.families().items()}
    assert hardest <= met
    assert len(met) <= len(hardest) + 3


def test_a_passed_case_keeps_its_reasons():
    [finding] = Audit(plan([TASK], policies=["partial"])).run()
    assert (finding.problems, finding.reasons[0][:16]) == ([], "the door is open")


@pytest.mark.parametrize(("script", "fails"), [(toy.oracle, True), (toy.partial, False)])
def test_a_baseline_may_be_held_to_a_solve_rate(add_policy, script, fails):
    add_policy(Policy("blind", script, "baseline", shared=True, solves_under=0.1))
    found = problems("toy/back-door/easy", seeds=3)
    assert found == ({"blind": "it solved 3 of 3, and must stay under 10%"} if fails else {})
