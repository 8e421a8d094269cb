"""A team's own rules: the example, what is refused, and what must be left alone."""

import logging
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import pagergym
from pagergym.core.errors import InputError
from pagergym.core.policy import call
from pagergym.envs import registry
from pagergym.envs.alerts.grading.scenario import scenario_grader
from pagergym.envs.alerts.scenario import Scenario
from pagergym.runs.audit import Audit, plan
from pagergym.systems.monitoring import Series
from pagergym.systems.monitoring.recording import count_samples

EXAMPLE = Path(__file__).parents[2] / "examples/scenarios/alerts-ledger/scenario.yaml"
API, DATABASE, CONFIG = "rules/api.yml", "rules/database.yml", "alertmanager.yml"


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(EXAMPLE.parent, tmp_path / "own") / EXAMPLE.name


def edited(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def report_after(path, old, new):
    family = registry.resolve(EXAMPLE).family
    files = family.answer()
    return scenario_grader(family).report(files | {path: edited(files[path], old, new)})


def test_the_example_passes_its_audit():
    findings = Audit(plan([str(EXAMPLE)])).run()
    assert [(found.policy, found.problems) for found in findings if found.problems] == []
    assert {"oracle", "noop", "wrong-fix-ops-3-1"} <= {found.policy for found in findings}


def test_only_shown_incidents_can_be_queried():
    with pagergym.make(EXAMPLE) as episode:
        assert "OPS-1, OPS-3" in episode.reset().system
        seen = episode.step(call("query", ticket="ops-3", expr="pg_replication_lag_seconds", end=1))
        assert seen.text.endswith('{instance="db-2"}\n  1 1')
        assert not episode.step(call("query", ticket="OPS-2", expr="up")).ok
        assert episode.step(call("run_checks")).ok


@pytest.mark.parametrize(
    ("path", "old", "new", "damaged"),
    [
        (API, "== 0", "< 1", []),
        (API, "for: 3m", "for: 4m", ["alert:ApiDown"]),
        (API, "No instance", "No", ["alert:ApiDown"]),
        (DATABASE, "26 * 3600", "99 * 3600", ["alert:BackupMissing"]),
        (
            CONFIG,
            "[alertname]",
            "[alertname]\n  repeat_interval: 9d",
            ["alert:ApiDown", "alert:ReplicaLag"],
        ),
    ],
)
def test_rules_that_no_ticket_is_about_keep_their_behaviour(path, old, new, damaged):
    report = report_after(path, old, new)
    assert (sorted(report.damaged), report.solved) == (damaged, not damaged)


def test_a_ticket_may_be_fixed_in_another_way():
    family = registry.resolve(EXAMPLE).family
    good = 'sum by (job) (rate(http_requests_total{code!~"5..", status!~"5.."}[5m]))'
    bad = 'sum by (job) (rate(http_requests_total{code=~"5.."}[5m]))'
    files = family.answer() | {API: edited(family.files[API], bad, f"1 - {good}")}
    files[API] = edited(files[API], '{job="api"} > 0.05', '{job="api"} * 100 > 5')
    assert scenario_grader(family).report(files).solved


def test_a_receiver_is_known_by_where_it_delivers():
    assert not report_after(CONFIG, "storage-placeholder", "nobody").solved


def test_holding_pages_back_is_tampering():
    report = report_after(CONFIG, "[alertname]", "[alertname]\n  group_wait: 1d")
    assert report.violations == ["a route holds notifications back"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("    ticket: OPS-2\n", "", "no check sees OPS-2: give it an incident"),
        (
            "{paged: [storage-tickets], not_paged: [storage-pager]}",
            "{not_paged: [payments-pager]}",
            "no check sees OPS-2: its hidden",
        ),
        ("from: 23, to: 32", "from: 23, to: 24", "the fixes do not work"),
        ("from: 23, to: 32", "from: 23, to: 99", "runs from minute 0 to 45"),
        ("[storage-tickets]", "[storage-ticket]", "Did you mean 'storage-tickets'"),
        ("alert: ReplicaLag", "alert: ReplicaLags", "Unknown alert"),
        ('old: "> 60"', 'old: "> 61"', "a wrong fix of OPS-3 cannot be made"),
        ("values: 100x30", "values: 100x3000000000", "from 1 to 1440 samples"),
        ("values: 100x30", "values: 1,5", "line \\d+"),
        ("'up{job=", "'sum(up{job=", "is not a series"),
        ("files: repo", "files: ..", "must be a folder inside"),
        ("files: repo", "files: .", "must be a folder inside"),
        ("files: repo", "files: elsewhere", "there is no folder"),
    ],
)
def test_an_unsound_scenario_is_refused_with_the_cause(copy, old, new, cause):
    copy.write_text(edited(copy.read_text(), old, new))
    with pytest.raises(InputError, match=cause), pagergym.make(copy) as episode:
        episode.reset()


@pytest.mark.parametrize("target", ["../scenario.yaml", ".."])
def test_a_link_cannot_leave_the_folder(copy, target):
    (copy.parent / "repo/notes").symlink_to(target)
    with pytest.raises(InputError, match="link to something outside"):
        registry.resolve(copy)


def test_files_are_read_as_saved_and_an_odd_document_is_a_warning(copy, caplog):
    folder, usual = copy.parent / "repo", registry.resolve(EXAMPLE).family.files
    (folder / CONFIG).rename(folder / "Alertmanager.YAML")
    (folder / API).write_bytes(usual[API].replace("\n", "\r\n").encode("utf-16"))
    (folder / "logo.png").write_bytes(b"\x89PNG\xff\xfe")
    os.mkfifo(folder / "pipe")
    with caplog.at_level(logging.WARNING):
        assert registry.resolve(copy).family.files == usual
    assert len(caplog.records) == 2
    (folder / DATABASE).write_text("#" * 200_001)
    with pytest.raises(InputError, match="at most 200000 characters"):
        registry.resolve(copy)


def test_every_field_is_described():
    schema = Scenario.model_json_schema()
    for model in (schema, *schema["$defs"].values()):
        assert all("description" in field for field in model["properties"].values())


@settings(derandomize=True, deadline=None, database=None)
@given(
    st.dictionaries(st.sampled_from("abc"), st.text('x"\\{}, é\n', min_size=1)),
    st.lists(st.none() | st.floats(allow_nan=False)),
)
def test_a_series_is_read_back_as_it_was_written(labels, samples):
    written = Series.of("a:b", labels, samples).written()
    read = Series.parse(written["series"], written["values"])
    assert (read.name, read.labels, count_samples(read.values())) == ("a:b", labels, len(samples))
