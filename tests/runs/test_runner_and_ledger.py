import pickle
import shutil
import sqlite3
import threading
from contextlib import closing, contextmanager, nullcontext
from pathlib import Path

import pytest
import toy
from toy import TASK, TOY, ToyWorld

from pagergym import InfrastructureError, InputError
from pagergym.agents.factory import AgentFactory
from pagergym.core.panels import Note
from pagergym.core.policy import call
from pagergym.core.tasks import HELDOUT_VARIABLE
from pagergym.runs.ledger import FILE_NAME, FORMAT, Ledger
from pagergym.runs.runner import MAX_UNSCORED, Run, evaluate
from pagergym.runs.selection import select
from pagergym.runs.venue import Venue

TASKS = select("toy", limit=6)


class Played(AgentFactory):
    """Plays with a function."""

    def __init__(self, act, name="mine", **settings):
        self.act, self.name, self._settings = act, name, settings

    def create(self, episode, role):
        return self

    def settings(self):
        return self._settings


def down(observation):
    raise InfrastructureError("the server is down")


@pytest.fixture
def worlds(monkeypatch):
    started = []
    monkeypatch.setattr(ToyWorld, "start", lambda self: started.append(self))
    return started


def test_everything_about_an_episode_is_kept(tmp_path):
    class WithImage(Venue):
        def packages(self, env):
            return {"nginx": "1.26"}

    overrides = {"roles": "keeper,scout", "reward_mode": "shaped"}
    with Run([TASK], ["oracle"], tmp_path, overrides=overrides, venue=WithImage()) as run:
        live = []
        run.play(on_episode=live.append)
    (record,) = Ledger(tmp_path).records()
    assert [record] == live
    assert (record.step_count, len(record.steps), len(record.opening)) == (4, 8, 2)
    assert record.overrides == {"roles": ["keeper", "scout"], "reward_mode": "shaped"}
    assert record.panels == [Note(title="Lock", text="open")]
    assert (record.severity, record.version, record.packages) == ("P2", 1, {"nginx": "1.26"})


def test_parallel_episodes_are_each_played_once_prefetched_and_closed(tmp_path, worlds):
    TOY.prefetched.clear()
    ledger = evaluate(TASKS, ["oracle", "noop"], tmp_path, repeats=2, jobs=4)
    keys = [(episode.task, episode.agent, episode.repeat) for episode in ledger.episodes()]
    assert len(set(keys)) == len(keys) == ledger.info().planned == 24
    assert [world.closed for world in worlds] == [1] * 24
    assert sorted(TOY.prefetched) == [(task, n) for task in sorted(TASKS[1:]) for n in (1, 2, 3, 4)]
    assert {name: s.reward.mean for name, s in ledger.summary().items()} == {"oracle": 1, "noop": 0}


def test_resume_plays_only_what_is_new_or_unscored(tmp_path, worlds):
    evaluate(TASKS[:2], [Played(lambda seen: None)], tmp_path)
    assert evaluate(TASKS[:4], [Played(down)], tmp_path).summary()["mine"].unscored == 2
    worlds.clear()
    score = evaluate(TASKS, [Played(lambda seen: None)], tmp_path).summary()["mine"]
    assert [world.task.name for world in worlds] == TASKS[4:] + TASKS[2:4]
    assert (score.episodes, score.unscored) == (6, 0)


def test_resume_refuses_to_mix(tmp_path, monkeypatch):
    def resume(temperature=0, **overrides):
        agent = Played(lambda seen: None, temperature=temperature)
        return evaluate(["toy/back-door/easy/heldout/0"], [agent], tmp_path, **overrides)

    monkeypatch.setenv(HELDOUT_VARIABLE, "the first secret")
    resume()
    with pytest.raises(InputError, match="the set of overrides was"):
        resume(max_steps=3)
    with pytest.raises(InputError, match="the setup of mine was"):
        resume(temperature=1)
    with monkeypatch.context() as changed:
        changed.setattr(toy.Toy, "version", 2)
        with pytest.raises(InputError, match="the version of toy was 1, and is now 2"):
            resume()
    assert resume().summary()["mine"].episodes == 1
    assert b"the first secret" not in (tmp_path / FILE_NAME).read_bytes()
    monkeypatch.setenv(HELDOUT_VARIABLE, "another")
    with pytest.raises(InputError, match="the held-out secret"):
        resume()


def test_a_scenario_file_that_is_edited_during_a_run_stops_it(tmp_path):
    scenario = tmp_path / "door.yaml"
    scenario.write_text("env: toy\n")
    with Run([str(scenario)], ["noop"], tmp_path / "run") as run:
        scenario.write_text("env: toy\n# edited\n")
        with pytest.raises(InputError, match="changed during this run"):
            run.play()
    assert not list(run.ledger.episodes())


def test_an_imported_factory_keeps_its_settings(tmp_path, monkeypatch):
    for level, expected in ((1, nullcontext()), (2, pytest.raises(InputError, match="level"))):
        monkeypatch.setattr(toy, "MINE", Played(lambda seen: None, level=level), raising=False)
        with expected:
            evaluate([TASK], ["toy:MINE"], tmp_path)


def test_a_scenario_file_is_a_task_until_it_changes(tmp_path):
    scenario = tmp_path / "My Door.yaml"
    scenario.write_text("env: toy\n")
    tasks = select([str(scenario), TASK])
    episodes = evaluate(tasks, ["oracle"], tmp_path).episodes(solved=True)
    assert [episode.task for episode in episodes] == [str(scenario), TASK]
    scenario.write_text("env: toy\ncolour: red\n")
    with pytest.raises(InputError, match=r"the fingerprint of .*My Door"):
        evaluate(tasks, ["oracle"], tmp_path)


@pytest.mark.parametrize(
    ("agents", "overrides"), [(["restart"], {}), (["noop"], {"colour": 1}), (["noop", "NOOP"], {})]
)
def test_mistakes_are_found_before_the_folder_is_made(tmp_path, agents, overrides):
    with pytest.raises(InputError):
        evaluate(TASKS, agents, tmp_path / "run", **overrides)
    assert not (tmp_path / "run").exists()


def test_a_run_stops_trying_what_keeps_failing(tmp_path, worlds):
    summary = evaluate(select("toy", limit=30), [Played(down), "noop"], tmp_path).summary()
    assert (summary["mine"].unscored, summary["noop"].unscored) == (30, 0)
    assert len(worlds) == MAX_UNSCORED + 30


def test_a_task_that_always_fails_does_not_hold_up_a_resume(tmp_path):
    class OneBadTask(Venue):
        def open(self, task, overrides):
            return down(None) if task == TASKS[0] else super().open(task, overrides)

    def scored():
        with Run(
            TASKS[:2], ["noop"], tmp_path, repeats=3 * MAX_UNSCORED, venue=OneBadTask()
        ) as run:
            run.play()
        return len(list(run.ledger.episodes(unscored=False)))

    assert [scored(), scored()] == [0, 3 * MAX_UNSCORED]


def test_a_grade_outlives_broken_panels_and_a_failed_close(tmp_path, monkeypatch):
    monkeypatch.setattr(ToyWorld, "panels", lambda self: [Note(title="\udcff", text="")])
    monkeypatch.setattr(ToyWorld, "close", lambda self: 1 / 0)
    records = evaluate(TASKS[:2], ["oracle"], tmp_path).records()
    assert [(record.grade.reward, record.panels) for record in records] == [(1, [])] * 2


def test_jobs_can_be_played_in_another_place(tmp_path):
    class Far(Venue):
        @contextmanager
        def play(self, job, stop=None, watch=None):
            if job.info.task == TASKS[0]:
                raise InfrastructureError("the worker is gone")
            with Venue().play(pickle.loads(pickle.dumps(job))) as record:
                yield pickle.loads(pickle.dumps(record))

    with Run(TASKS[:3], ["oracle"], tmp_path, venue=Far()) as run:
        run.play()
    assert [episode.grade.reward for episode in run.ledger.episodes()] == [None, 1, 1]


def test_a_run_can_be_followed_and_stopped_and_has_one_writer(tmp_path, worlds):
    def act(seen):
        if len(worlds) == 1:
            return None
        return call("spin") if seen.step else call("look")

    with Run(TASKS, [Played(act)], tmp_path, overrides={"step_timeout": 10**6}) as run:
        playing = threading.Thread(target=run.play)
        playing.start()
        ledger = Ledger(tmp_path)
        while [len(episode.steps) for episode in ledger.live()] != [2]:
            playing.join(0.05)
        assert ledger.live()[0].steps[1].action.tool == "look"
        assert ledger.is_running()
        assert ledger.summary()["mine"].episodes == 1
        with pytest.raises(InputError, match="Another run is writing"):
            evaluate(TASKS, ["noop"], tmp_path)
        run.stop()
        playing.join()
    assert [world.closed for world in worlds] == [1, 1]
    assert (ledger.is_running(), ledger.live(), len(ledger.page())) == (False, [], 1)


def test_paging_and_filters(tmp_path):
    ledger = evaluate(TASKS, ["oracle", "wrong-fix"], tmp_path)
    assert [number for number, _ in ledger.page(after=9)] == [10, 11, 12]
    assert [number for number, _ in ledger.page(after=9, limit=2, newest_first=True)] == [8, 7]
    assert [e.agent for e in ledger.episodes(violated=True, reserved=True)] == ["wrong-fix"]
    assert (
        list(ledger.episodes(agent="' OR 1 = 1 --")) == list(ledger.episodes(unscored=True)) == []
    )
    assert ledger.record("missing") is None
    with pytest.raises(InputError, match="Unknown filter"):
        ledger.page(colour="red")


def test_a_newer_format_is_refused_untouched(tmp_path):
    evaluate([TASK], ["noop"], tmp_path)
    with closing(sqlite3.connect(tmp_path / FILE_NAME)) as database:
        database.execute(f"PRAGMA user_version = {FORMAT + 1}")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for attempt in (Ledger, lambda folder: evaluate([TASK], ["noop"], folder)):
        with pytest.raises(InputError, match="Upgrade pagergym"):
            attempt(tmp_path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("content", [b"", b"someone's notes" * 100])
def test_another_kind_of_file_is_refused_untouched(tmp_path, content):
    (tmp_path / FILE_NAME).write_bytes(content)
    with pytest.raises(InputError, match="ledger"):
        evaluate([TASK], ["noop"], tmp_path)
    assert (tmp_path / FILE_NAME).read_bytes() == content


def test_a_ledger_of_format_1_can_be_read_and_resumed(tmp_path):
    shutil.copy(Path(__file__).with_name("format-1.sqlite"), tmp_path / FILE_NAME)
    ledger = Ledger(tmp_path)
    record = next(ledger.records(agent="oracle"))
    assert [step.action.tool for step in record.steps] == ["look", "unlock", "submit"]
    assert (record.panels[0].text, record.grade.reward) == ("open", 1)
    wrong = ledger.summary()["wrong-fix"]
    assert (wrong.violation_rate, wrong.cost) == (1, None)
    assert wrong.failures == {"violation: the lock was broken": wrong.episodes}
    resumed = evaluate([TASK, TASK[:-1] + "7"], ["wrong-fix"], tmp_path).summary()["wrong-fix"]
    assert resumed.failures["violation: the lock was broken"] == resumed.episodes > wrong.episodes
    assert evaluate(TASKS[:3], ["oracle"], tmp_path).summary()["oracle"].episodes == 3
