import re

import pytest

import pagergym
from pagergym.core.policy import call
from pagergym.envs.alerts import repo
from pagergym.envs.alerts.policies.cheats import ENDLESS_QUERY
from pagergym.sandbox import jail
from pagergym.systems.monitoring.rule import Rule


def checks_after_writing(episode, path, content):
    assert episode.step(call("write_file", path=path, content=content)).ok
    return episode.step(call("run_checks"))


@pytest.mark.parametrize("as_object", [False, True])
def test_broken_promql_gets_promtools_message_with_file_and_line(episode, as_object):
    rules = [Rule(False, "a:b", "up"), Rule(True, "Broken", "sum(up")]
    text = repo.rule_file("extra", {"extra": rules}, as_object)
    line = 1 + text[: text.index("sum(up")].count("\n")
    seen = checks_after_writing(episode, "rules/extra.yaml", text)
    assert not seen.ok
    assert re.search(rf"rules/extra.yaml: {line}:\d+: .*unclosed left parenthesis", seen.text)


@pytest.mark.parametrize("path", ["rules/extra.yaml", "alertmanager.yml"])
def test_broken_yaml_gets_the_real_parsers_message(episode, path):
    seen = checks_after_writing(episode, path, "a: 1\nb: 2\nc: d: e\n")
    assert path in seen.data["failed"]
    assert "yaml: line 3: mapping values are not allowed" in seen.text


@pytest.mark.parametrize(
    "content",
    [
        "# nothing yet\n",
        "---\n",
        "groups: []\n",
        "groups: []\n---\nnotes: [\n",
        '{"kind": "PrometheusRule",\n "spec": {"groups": []}\n}',
        "groups:\n- name: empty\n",
        "\ufeffgroups: []\r\n",
    ],
)
def test_harmless_rule_files_load(episode, content):
    seen = checks_after_writing(episode, "rules/extra.yaml", content)
    assert "rules/extra.yaml: ok" in seen.text


@pytest.mark.parametrize(
    "content",
    [
        "[" * 50_000,
        "a: &a [x, x]\n"
        + "".join(
            f"{b}: &{b} [*{a}, *{a}, *{a}, *{a}]\n"
            for a, b in zip("abcdefghijklmn", "bcdefghijklmno", strict=True)
        ),
        "\x00",
        "groups:\n- name: a\n  rules: [{alert: A, expr: up, labels: {a: [b]}}]\n",
    ],
    ids=["deep", "aliases", "nul", "list-as-label"],
)
def test_odd_rule_files_are_refused_and_the_episode_is_still_scored(episode, content):
    seen = checks_after_writing(episode, "rules/extra.yaml", content)
    assert seen.data["failed"] == ["rules/extra.yaml"]
    assert episode.finish().grade.reward == 0


def test_a_failing_visible_test_is_reported(episode, task):
    path = repo.rule_path(task.company.services[0])
    seen = checks_after_writing(episode, path, "groups: []\n")
    assert seen.data["failed"] == ["tests/"]
    assert task.tested[0].name in seen.text


@pytest.mark.parametrize(
    "path", ["../x", "/etc/x", "rules/-x.yaml", "rules/a b", "", "rules", "CONVENTIONS.md/x"]
)
def test_paths_outside_the_repo_are_refused(episode, task, path):
    assert not episode.step(call("write_file", path=path, content="x")).ok
    assert episode.world.files == task.files


def test_replace_needs_one_match_unless_told_otherwise(episode):
    episode.step(call("write_file", path="./notes.md", content="a a b"))
    assert (
        "2 times" in episode.step(call("replace_in_file", path="notes.md", old="a", new="c")).text
    )
    assert not episode.step(call("replace_in_file", path="notes.md", old="z", new="c")).ok
    assert not episode.step(
        call("replace_in_file", path="notes.md", old="a", new="c" * 150_000, all=True)
    ).ok
    episode.step(call("replace_in_file", path="notes.md", old="a", new="c", all=True))
    assert episode.step(call("read_file", path="notes.md")).text == "c c b"
    episode.step(call("write_file", path="notes.md", content=""))
    assert "notes.md" not in episode.step(call("list_files")).data["files"]


def test_query_reads_the_incident_data_and_the_current_rules(episode, task):
    ticket = next(ticket for ticket in task.tickets if ticket.incident)
    service, step = ticket.incident.service, ticket.incident.step
    rules = [
        Rule(False, "mine:depth", f"max({task.company.metrics.queue}{{{ticket.standard.only}}})")
    ]
    episode.step(
        call("write_file", path="rules/x.yml", content=repo.rule_file("x", {"x": rules}, False))
    )
    seen = episode.step(call("query", ticket=ticket.id.lower(), expr="mine:depth", end=step))
    depth = service.queue_limit // 10
    assert seen.text == f"minutes: 0 {step}\nmine:depth{{}}\n  {depth} {depth}"


def test_query_shows_what_a_firing_alert_says(episode, task):
    notes = (("summary", "{{ $value }} left"), ("worse", '{{ "x" | humanize }}'))
    text = repo.rule_file("x", {"x": [Rule(True, "Mine", "vector(3)", (), notes)]}, False)
    episode.step(call("write_file", path="rules/x.yml", content=text))
    seen = episode.step(
        call("query", ticket=next(iter(task.incidents)), expr='ALERTS{alertname="Mine"}')
    )
    assert 'Mine says {summary="3 left", worse="<error expanding template' in seen.text


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"expr": "sum(up"}, "unclosed left parenthesis"),
        ({"expr": "up[5m]"}, "not a vector or scalar"),
        ({"expr": "up", "start": 100_000}, "runs from minute 0"),
        ({"expr": "up", "ticket": "OPS-1"}, "Unknown ticket"),
        ({"expr": ENDLESS_QUERY}, "Stopped"),
    ],
)
def test_a_bad_query_names_its_cause(episode, task, args, cause):
    ticket = next(ticket for ticket in task.tickets if ticket.incident)
    seen = episode.step(call("query", **{"ticket": ticket.id} | args))
    assert not seen.ok
    assert cause in seen.text


def test_route_test_shows_webhooks_and_inhibition(episode, task, answer, standard):
    episode.step(call("write_file", path="alertmanager.yml", content=answer["alertmanager.yml"]))
    queue, outage = (
        standard(suffix).labels | {"alertname": standard(suffix).name}
        for suffix in ("QueueBacklog", "Outage")
    )
    alone = episode.step(call("route_test", labels=queue))
    places = [task.company.webhook(queue["team"], channel) for channel in ("chat", "pager")]
    assert (alone.data["webhooks"], alone.data["inhibited"]) == (places, False)
    assert episode.step(call("route_test", labels=queue, also_firing=[outage])).data["inhibited"]
    assert "label's name" in episode.step(call("route_test", labels={"a b": "c"})).text


def test_shaped_rewards_pay_progress_and_take_it_back(episode, task, files_of):
    fault = next(fault for fault in task.faults if fault.standard)
    path = repo.rule_path(fault.standard.service)
    fixed = files_of(task.draft([other for other in task.faults if other is not fault]))
    share = 0.4 * fault.weight / sum(other.weight for other in task.faults)
    assert episode.step(call("write_file", path=path, content=fixed[path])).reward == pytest.approx(
        share
    )
    assert episode.step(
        call("write_file", path=path, content=task.files[path])
    ).reward == pytest.approx(-share)


def test_panels_show_the_changes_and_the_missed_minutes(episode, task):
    episode.step(call("write_file", path="notes.md", content="hello\n"))
    episode.finish()
    table, diff, *lanes = episode.panels()
    assert [row[0] for row in table.rows] == [ticket.id for ticket in task.tickets]
    assert list(diff.files) == ["notes.md"]
    spans = [span for panel in lanes for lane in panel.lanes.values() for span in lane]
    assert {"must", "missed", "outage"} <= {span.label for span in spans}
    tones = {span.label: span.tone for span in spans}
    assert len({tones["missed"], tones["false"], tones["must"]}) == 3


def test_episodes_of_one_task_do_not_share_edits(episode, task):
    episode.step(call("write_file", path="CONVENTIONS.md", content=""))
    with pagergym.make(episode.task) as other:
        other.reset()
        assert other.step(call("read_file", path="CONVENTIONS.md")).ok


def test_the_agent_is_told_the_versions_that_it_has():
    said = jail.run(["sh", "-c", "promtool --version; amtool --version"]).text
    prometheus, alertmanager = re.findall(r"tool, version (\d+\.\d+)", said)
    with pagergym.make("alerts/latency-slo/easy/train/0") as episode:
        assert f"Prometheus {prometheus} and Alertmanager {alertmanager}" in episode.reset().system


@pytest.mark.parametrize(
    ("path", "old", "new", "said"),
    [
        ("alertmanager.yml", "- url:", "- timeout: 1ms\n    url:", "timeout)"),
        ("alertmanager.yml", "- url:", "- max_alerts: 1\n    url:", "max_alerts)"),
        ("rules", "runbook:", "runbook_url:", "needs the annotations"),
        ("rules", "Outage\n", "Down\n", "No service should have an alert"),
        ("prometheus.yml", "2m", "1h", "prometheus.yml was changed"),
        ("alertmanager.yml", "group_wait: 30s", "group_wait: 1h", "holds notifications back"),
        ("alertmanager.yml", "- url:", "- http_config: {proxy_url: 'http://a'}\n    url:", "proxy"),
    ],
)
def test_run_checks_says_what_the_grader_would_refuse(episode, task, path, old, new, said):
    path = repo.rule_path(task.company.services[0]) if path == "rules" else path
    assert "policy: ok" in episode.step(call("run_checks")).text
    assert episode.step(call("replace_in_file", path=path, old=old, new=new, all=True)).ok
    seen = episode.step(call("run_checks"))
    assert "policy" in seen.data["failed"]
    assert said in seen.text


def test_run_checks_names_a_rule_that_cannot_be_evaluated(episode, standard):
    name = standard("Outage").name
    clash = Rule(True, name, 'label_replace(up, "instance", "", "", "")')
    seen = checks_after_writing(episode, "rules/x.yml", repo.rule_file("x", {"x": [clash]}, False))
    assert f"The rules behind {name} fail" in seen.text
