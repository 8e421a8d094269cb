import csv
import io
import json
import re
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.bench.console import fill_ledger
from pagergym.core.errors import InfrastructureError
from pagergym.runs.ledger import Ledger
from pagergym.runs.runner import evaluate
from pagergym.web import curves, export, reading, report
from pagergym.web.folders import RunFolders


def report_data(path):
    found = re.search(r'<script id="data"[^>]*>(.*?)</script>', path.read_text("utf-8"), re.S)
    return json.loads(found[1])


def rows_of(text):
    return list(csv.DictReader(io.StringIO(text, newline="")))


def test_runs_are_found_below_the_folder_and_ranked(serve, toy_runs):
    runs = serve(toy_runs).get("/api/runs").json()["runs"]
    assert [(run["name"], run["episodes"]) for run in runs] == [
        ("team/later", 25),
        ("baselines", 195),
    ]
    ranking = [(agent["name"], agent["reward"]["mean"]) for agent in runs[1]["agents"]]
    assert ranking == [("oracle", 1.0), ("partial", 0.1), ("wrong-fix", -0.25)]


def test_a_damaged_ledger_and_a_loop_of_links_hide_nothing(serve, tmp_path, toy_runs):
    (tmp_path / "bad").mkdir()
    (tmp_path / "bad" / "ledger.sqlite").write_text("not a database")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "linked").symlink_to(toy_runs / "baselines")
    listing = serve(tmp_path).get("/api/runs").json()
    assert [run["name"] for run in listing["runs"]] == ["linked"]
    assert [run["name"] for run in listing["damaged"]] == ["bad"]


def test_filters_narrow_scores_pages_and_exports(serve, toy_runs):
    console = serve(toy_runs / "baselines")
    hard = {"run": ".", "tier": "hard"}
    assert [s["episodes"] for s in console.get("/api/run", params=hard).json()["scores"]] == [
        20
    ] * 3

    first = console.get("/api/episodes", params=hard).json()
    rest = console.get("/api/episodes", params={**hard, "before": first["before"]}).json()
    assert len({row["id"] for row in first["episodes"] + rest["episodes"]}) == 60
    assert rest["before"] is None

    harmful = {**hard, "outcome": "violation"}
    rows = rows_of(console.get("/api/export/episodes.csv", params=harmful).text)
    assert [(row["agent"], row["reward"]) for row in rows] == [("wrong-fix", "-0.25")] * 20
    whole = console.get("/api/export/run.json", params=hard).json()
    assert len(whole["episodes"]) == 60
    assert whole["summary"]["partial"]["reward"]["mean"] == 0.1
    scores = rows_of(console.get("/api/export/scores.csv", params=hard).text)
    assert [(row["part"], row["episodes"]) for row in scores[:3]] == [
        ("all", "20"),
        ("unreserved", "15"),
        ("reserved", "5"),
    ]


def test_the_work_of_a_page_does_not_grow_with_the_ledger(tmp_path, toy_runs, monkeypatch):
    records = list(Ledger(toy_runs / "baselines").records(family="back-door", tier="easy"))
    for size in (100, 2000):
        fill_ledger(tmp_path / str(size), records, size)
    instructions = []
    connect = sqlite3.connect

    def counting(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_progress_handler(lambda: instructions.append(1), 1)
        return database

    def work(size):
        instructions.clear()
        folders = RunFolders(tmp_path / str(size))
        assert reading.runs(folders)["runs"][0]["episodes"] == size
        assert reading.episode(folders.ledger("."), f"{50:032x}")["steps"]
        return len(instructions)

    monkeypatch.setattr(sqlite3, "connect", counting)
    assert work(100) == work(2000) > 0


def test_hostile_text_stays_text_in_csv(serve, hostile_run):
    console = serve(hostile_run)
    for name in ("episodes.csv", "scores.csv"):
        text = console.get(f"/api/export/{name}", params={"run": "."}).text
        assert rows_of(text)[0]["agent"].startswith("'=cmd|\"/c calc\"!A1;'@SUM(1) </script>")
        assert not re.search("[\x07\x1b\x9b\u202e]", text)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.text(" \t\r\n\x00=+-@\uff1d;,\"'a1", max_size=8))
def test_no_text_starts_a_formula_whichever_the_separator(toy_runs, text):
    score = Ledger(toy_runs / "team" / "later").summary()["alternative"]
    written = b"".join(export.scores_csv({text: score})).decode()
    for delimiter in ",;":
        for row in csv.reader(io.StringIO(written, newline=""), delimiter=delimiter):
            assert not any(cell.strip().startswith(tuple("=+-@\uff1d")) for cell in row)


def test_the_report_holds_hostile_text_only_as_data(hostile_run, hostile):
    path = report.write_report(hostile_run)
    text = path.read_text("utf-8")
    assert path == hostile_run / "report.html"
    assert text.count("<script") == 2
    assert not re.search("<img|<!--|<b>&run|[\x07\x1b\x9b]", text)
    assert str(hostile_run.parent) not in text
    assert report_data(path)["transcripts"][0]["steps"][0]["observation"]["text"] == hostile


def test_a_full_report_keeps_every_score_and_a_transcript_of_each_kind(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "MAX_TRANSCRIPT_BYTES", 20_000)
    monkeypatch.setattr(report, "MAX_LISTED", 30)
    tasks = [f"toy/back-door/easy/train/{index}" for index in range(20)]
    for agent in ("wrong-fix", "oracle"):
        evaluate(tasks, [agent], tmp_path)
    data = report_data(report.write_report(tmp_path))
    assert (data["run"]["episodes"], len(data["episodes"])) == (40, 30)
    assert len(data["transcripts"]) < 10
    assert {each["agent"] for each in data["transcripts"]} == {"oracle", "wrong-fix"}


def test_the_report_shows_no_held_out_transcript(tmp_path, monkeypatch):
    monkeypatch.setenv("PAGERGYM_HELDOUT_SEED", "a long secret")
    evaluate(["toy/back-door/easy/heldout/0", "toy/back-door/easy/public/0"], ["oracle"], tmp_path)
    data = report_data(report.write_report(tmp_path))
    assert len(data["episodes"]) == 2
    assert [each["split"] for each in data["transcripts"]] == ["public"]


def test_a_report_that_cannot_be_written_says_why_and_leaves_no_draft(hostile_run):
    (hostile_run / "report.html").mkdir()
    with pytest.raises(InfrastructureError, match=r"Cannot write .*report\.html"):
        report.write_report(hostile_run)
    assert not list(hostile_run.glob(".report*"))


def test_curves_survive_a_resume_bad_values_and_a_half_written_line(tmp_path):
    path = tmp_path / "metrics.jsonl"
    path.write_bytes(
        b'\xef\xbb\xbf{"step": 1, "loss": 2, "reward_by_family": {"a": 0.5}}\r\n\r\n'
        b'{"step": 2, "loss": 9, "kl": NaN, "reward": null, "note": "hi"}\n'
        b"Traceback\n"
        b'{"step": 2, "loss": 1, "reward_by_family": {"b": 1}}\n'
        b'{"step": 3, "lo'
    )
    assert curves.read_curves(path) == {
        "updates": 2,
        "unreadable": 1,
        "curves": {"loss": [(1, 2), (2, 1)]},
        "groups": {"reward_by_family": {"a": [(1, 0.5)], "b": [(2, 1)]}},
    }


def test_a_long_curve_is_averaged_down(tmp_path):
    path = tmp_path / "metrics.jsonl"
    steps = range(1, 2 * curves.MAX_POINTS + 1)
    path.write_text("".join(f'{{"step": {n}, "loss": {n % 2}}}\n' for n in steps))
    assert curves.read_curves(path)["curves"]["loss"] == [(n, 0.5) for n in steps[1::2]]


scalars = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
names = st.sampled_from(["step", "loss", "", "\ud800"])
updates = st.dictionaries(names, scalars | st.dictionaries(names, scalars))


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(updates.map(lambda update: json.dumps(update).encode()) | st.binary(max_size=8)))
def test_any_metrics_file_gives_curves_that_a_page_can_read(tmp_path_factory, lines):
    path = tmp_path_factory.getbasetemp() / "any-metrics.jsonl"
    path.write_bytes(b"\n".join(lines))
    read = curves.read_curves(path)
    json.dumps(read, allow_nan=False, ensure_ascii=False).encode()
    assert all(points == sorted(points) for points in read["curves"].values())
