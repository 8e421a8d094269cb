import random
import uuid

import pytest

from pagergym import Grade, InputError
from pagergym.runs.compare import compare
from pagergym.runs.intervals import Sums, bounded_interval, mean_interval, rate_interval, student_t
from pagergym.runs.ledger import Ledger, LedgerWriter
from pagergym.runs.records import EpisodeRecord

WIDE = (-100, 100)


def sums(*tasks):
    """Each task is a value, or a list of its repeats' values."""
    family = Sums()
    for task in tasks:
        values = task if isinstance(task, list) else [task]
        for position, value in enumerate(values):
            family.add(value, values[:position])
    return family


def episode(family, index, reward, repeat=0, agent="a", grade=None, **fields):
    return EpisodeRecord(
        id=uuid.uuid4().hex,
        task=f"e/{family}/easy/train/{index}",
        **{"env": "e", "family": family, "tier": "easy", "split": "train", **fields},
        agent=agent,
        repeat=repeat,
        grade=Grade(reward=reward, solved=reward == 1, **(grade or {})),
    )


def ledger_of(folder, episodes, version="1"):
    with LedgerWriter(folder) as writer:
        agents = {record.agent: {} for record in episodes}
        writer.declare(agents=agents, versions={"the version of e": version}, overrides={})
        for record in episodes:
            writer.add(record)
    return Ledger(folder)


def test_students_t():
    found = [student_t(freedom) for freedom in (1, 4, 11, 30, 1000)]
    assert found == pytest.approx([12.706, 2.776, 2.201, 2.042, 1.962], abs=1e-3)


def test_one_family_gets_the_textbook_interval():
    found = mean_interval([sums(1, 2, 3, 4, 5)], WIDE)
    assert (found.mean, found.low, found.high) == pytest.approx((3, 1.0368, 4.9632), abs=1e-4)
    assert mean_interval([sums(1)], WIDE).low is None
    assert mean_interval([], WIDE) is None


def test_copies_within_a_cluster_add_no_confidence():
    textbook = mean_interval([sums(1, 2, 3, 4, 5)], WIDE)
    assert mean_interval([sums(*([value] * 9 for value in range(1, 6)))], WIDE) == textbook
    assert mean_interval([sums(*[value] * 9) for value in range(1, 6)], WIDE) == textbook


def test_a_rate_gets_wilsons_interval_even_at_the_edge():
    found = rate_interval([sums(*[1] * 810, *[0] * 190)])
    assert (found.low, found.high) == pytest.approx((0.7845, 0.8331), abs=3e-4)
    assert rate_interval([sums(*[1] * 10)]).low == pytest.approx(10 / (10 + 1.959964**2))


def test_another_solve_never_lowers_the_interval():
    for apart in (False, True):
        samples = [[sums(1)] * n if apart else [sums(*[1] * n)] for n in range(1, 30)]
        lows = [rate_interval(sample).low for sample in samples]
        assert lows == sorted(lows)
        assert lows[:2] == pytest.approx([0.2065, 0.3424], abs=1e-4)


def test_a_few_equal_rewards_prove_little_and_two_different_ones_something():
    assert bounded_interval([sums(1, 1, 1)], (0, 1)).low == pytest.approx(0.05 ** (1 / 3))
    found = bounded_interval([sums(0.9, 1)], (0, 1))
    assert 0.2 < found.low < 0.3


@pytest.mark.parametrize("shape", [(2, 2), (0.5, 0.5), (9, 1)], ids=["even", "split", "easy"])
@pytest.mark.parametrize(
    ("families", "tasks", "repeats"), [(2, 1, 1), (5, 1, 4), (3, 5, 1), (6, 15, 1), (40, 1, 1)]
)
def test_intervals_cover_the_truth(shape, families, tasks, repeats):
    """Each family's solve rate is drawn from a beta distribution. A solve earns 0.9, else 0.1."""
    rng, truth, trials = random.Random(0), shape[0] / sum(shape), 300
    rate_covered = reward_covered = 0
    for _ in range(trials):
        rates = [rng.betavariate(*shape) for _ in range(families)]
        played = [
            [[rng.random() < rate for _ in range(repeats)] for _ in range(tasks)] for rate in rates
        ]
        found = rate_interval([sums(*family) for family in played])
        rate_covered += found.low <= truth <= found.high
        paid = [sums(*([0.1 + 0.8 * won for won in task] for task in f)) for f in played]
        found = bounded_interval(paid, (-0.25, 1))
        reward_covered += found.low <= 0.1 + 0.8 * truth <= found.high
    assert min(rate_covered, reward_covered) / trials >= 0.9


def test_a_worked_example(tmp_path):
    spent = {"step_count": 10, "seconds": 2.0, "prompt_tokens": 90, "completion_tokens": 10}
    episodes = [
        episode("f", 0, 1, 0, severity="P0", **spent),
        episode("f", 0, 1, 1, severity="P0", **spent),
        episode("f", 0, 0, 2, severity="P0", **spent),
        episode("g", 0, 1, 0, reserved=True, **spent),
        episode("g", 0, -0.25, 1, reserved=True, grade={"violations": ["harm"]}, **spent),
        episode("g", 0, None, 2, reserved=True, grade={"unscored": "down"}, **spent),
    ]
    score = ledger_of(tmp_path, episodes).summary()["a"]
    assert (score.episodes, score.unscored, score.prompt_tokens) == (6, 1, 540)
    assert (score.reward.mean, score.solve_rate.mean, score.violation_rate) == (0.55, 0.6, 0.2)
    assert score.reward.low < 0 < 0.9 < score.reward.high <= 1
    assert score.p0_p1_reward == pytest.approx(2 / 3)
    per_solve = score.steps_per_solve, score.seconds_per_solve, score.tokens_per_solve
    assert per_solve == pytest.approx((50 / 3, 10 / 3, 500 / 3))
    assert score.pass_k == pytest.approx({1: (2 / 3 + 1 / 2) / 2, 2: (1 / 3 + 0) / 2, 3: 0})
    assert (score.reserved.reward.mean, score.reserved_families) == (0.375, ["e/g"])
    assert score.unreserved == score.by_family["e/f"] == score.by_family_and_tier["e/f/easy"]
    assert score.brier is None


def test_calibration(tmp_path):
    forecasts = [(0.9, 1), (0.9, 0), (0.2, 0), (1.0, 1)]
    episodes = [
        episode(f"f{index}", 0, passed, grade={"metrics": {"confidence": said, "passed": passed}})
        for index, (said, passed) in enumerate(forecasts)
    ]
    score = ledger_of(tmp_path, episodes).summary()["a"]
    assert score.brier == pytest.approx((0.01 + 0.81 + 0.04 + 0) / 4)
    assert score.calibration_error == pytest.approx((0.8 + 0.2) / 4)


def test_a_few_ties_do_not_prove_two_agents_equal(tmp_path):
    played = [episode("f", index, 1, agent=agent) for index in range(5) for agent in "ab"]
    ledger = ledger_of(tmp_path, played)
    found = compare(ledger, ledger, "a", "b").solve_rate
    assert (found.low, found.mean, found.high) == pytest.approx((-0.4507, 0, 0.4507), abs=1e-4)


def test_pairing_finds_a_small_gain_among_tasks_that_differ(tmp_path):
    rewards = {"f": 0.1, "g": 0.5, "h": 0.8}
    before = [episode(family, 0, reward) for family, reward in rewards.items()]
    gains = {"f": 0.04, "g": 0.05, "h": 0.06}
    after = [episode(name, 0, rewards[name] + gains[name], agent="b") for name in rewards]
    ledger = ledger_of(tmp_path / "one", [*before, *after, episode("f", 1, 1)])
    found = compare(ledger, ledger, "a", "b")
    assert (found.reward.low, found.reward.high) == pytest.approx((0.0252, 0.0748), abs=1e-4)
    assert (found.tasks, found.better, found.worse, found.unpaired) == (3, 3, 0, 1)
    with pytest.raises(InputError, match="Name one of the agents"):
        compare(ledger, ledger)
    with pytest.raises(InputError, match="the version of e was 1, and is now 2"):
        compare(ledger, ledger_of(tmp_path / "two", after, version="2"), "a")


def test_compare_names_the_packages_that_differ(tmp_path):
    old, new = (
        ledger_of(tmp_path / redis, [episode("f", 0, 1, packages={"nginx": "1", "redis": redis})])
        for redis in "78"
    )
    assert compare(old, new).packages == {"redis": ("7", "8")}
    assert compare(old, old).packages == {}


def test_causes_that_differ_only_in_particulars_are_tallied_together(tmp_path):
    harms = ["lost 3 rows of /srv/a.db", "lost 1,200 rows of /var/b"]
    played = [episode("f", n, -0.25, grade={"violations": [harm]}) for n, harm in enumerate(harms)]
    assert ledger_of(tmp_path, played).summary()["a"].failures == {"violation: lost * rows of *": 2}


def test_episodes_without_a_price_do_not_lower_the_cost_of_one(tmp_path):
    played = [episode("f", 0, 1), episode("f", 1, 0, cost=2), episode("f", 2, None, cost=1)]
    score = ledger_of(tmp_path, played).summary()["a"]
    assert (score.cost, score.cost_per_episode, score.cost_per_solve) == (3, 2, 4)
