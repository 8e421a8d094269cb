"""Rewards, and the soundness of evaluating only part of a repo."""

import re
from dataclasses import replace

import pytest
import yaml

from pagergym.envs.alerts import repo
from pagergym.envs.alerts.grading.grader import Grader
from pagergym.envs.alerts.grading.replayer import Replayer
from pagergym.envs.alerts.policies.cheats import ENDLESS_QUERY
from pagergym.sandbox import image, jail
from pagergym.systems.monitoring.promtool import STOPPED, Promtool
from pagergym.systems.monitoring.rule import Rule


def with_rules(files, *rules):
    return files | {"rules/extra.yml": repo.rule_file("extra", {"extra": rules}, False)}


def with_routing(files, change):
    config = yaml.safe_load(files["alertmanager.yml"])
    change(config)
    return files | {"alertmanager.yml": repo.dump(config)}


def with_alert(task, files_of, standard, **changes):
    draft = task.draft()
    draft.rules[standard.name][-1] = replace(draft.rules[standard.name][-1], **changes)
    return files_of(draft)


def healthy(task):
    return [s for s in task.standards if s not in [fault.standard for fault in task.faults]]


def test_doing_nothing_earns_nothing_and_damages_nothing(grader, task):
    report = grader.report(task.files)
    assert set(report.improvements.values()) == {0}
    assert (report.progress, report.damaged, report.violations) == (0, [], [])


def test_progress_is_the_weighted_share_of_fixed_tickets(grader, task, files_of):
    first, *rest = task.faults
    report = grader.report(files_of(task.draft(rest)))
    assert report.progress == pytest.approx(first.weight / sum(f.weight for f in task.faults))


def test_each_damaged_alert_halves_progress(grader, task, files_of):
    draft = task.draft()
    draft.rules |= {standard.name: [] for standard in healthy(task)[:2]}
    report = grader.report(files_of(draft))
    assert (report.solved, report.progress) == (False, 0.25)


def test_a_rule_added_elsewhere_that_feeds_an_untouched_alert_is_seen(grader, task, answer):
    label, name = task.company.label, task.company.services[0].name
    extra = Rule(
        False,
        "service:request_errors:ratio_rate5m",
        f'label_replace(vector(1), "{label}", "{name}", "", "")',
        (("source", "extra"),),
    )
    report = grader.report(with_rules(answer, extra))
    assert report.findings[f"alert:{name.title()}ErrorBudgetFastBurn"].problems


def test_a_record_defined_twice_is_wrong_whichever_would_win(grader, task, answer, standard):
    burn = standard("ErrorBudgetFastBurn")
    for expr in ("0 * vector(1)", "vector(0)"):
        report = grader.report(with_rules(answer, replace(burn.rules()[0], expr=expr)))
        assert report.findings[f"alert:{burn.name}"].problems


def test_an_alert_may_be_built_on_helper_records_in_other_files(grader, task, files_of, standard):
    queue = standard("QueueBacklog")
    helper = Rule(False, "zz:queue:max", f"max {queue.by} ({task.company.metrics.queue})")
    expr = f'{{__name__="zz:queue:max", {queue.only}}} > {queue.service.queue_limit}'
    assert grader.report(with_rules(with_alert(task, files_of, queue, expr=expr), helper)).solved


def test_a_global_absent_sees_the_other_services(grader, task, files_of, standard):
    outage = standard("Outage")
    expr = f"sum {outage.by} (up{{{outage.only}}}) == 0 or absent(up)"
    report = grader.report(with_alert(task, files_of, outage, expr=expr))
    assert "it is quiet during vanished" in report.findings[f"alert:{outage.name}"].problems


def test_a_global_sum_sees_the_other_services(grader, task, files_of, standard):
    failures = standard("JobsFailing")
    expr = f"sum(increase({task.company.metrics.failures}[10m])) > {failures.service.failure_limit}"
    report = grader.report(with_alert(task, files_of, failures, expr=expr))
    assert "it fires during others" in report.findings[f"alert:{failures.name}"].problems


def test_an_unlisted_alert_is_damage_only_if_it_fires(grader, task, answer):
    limit, queue = task.company.services[0].queue_limit, task.company.metrics.queue
    assert grader.report(with_rules(answer, Rule(True, "Extra", f"{queue} < 0"))).solved
    report = grader.report(with_rules(answer, Rule(True, "Extra", f"{queue} > {2 * limit}")))
    assert report.damaged == ["alert:unlisted"]


def test_a_label_that_an_alert_adds_reaches_alertmanager(grader, task, files_of, standard):
    outage = standard("Outage")
    labels = outage.rules()[-1].labelled(hush="yes").labels
    hush = {"matchers": ['hush="yes"'], "receiver": "unrouted"}
    files = with_alert(task, files_of, outage, labels=labels)
    assert grader.report(files).solved
    report = grader.report(with_routing(files, lambda c: c["route"]["routes"].insert(0, hush)))
    assert report.findings[f"route:{outage.service.team}"].problems


def test_a_file_that_prometheus_would_refuse_is_damage(grader, answer):
    report = grader.report(answer | {"rules/extra.yaml": "groups: ["})
    assert report.damaged == ["file:rules/extra.yaml"]


def test_a_missing_alertmanager_configuration_is_scored(grader, answer):
    del answer["alertmanager.yml"]
    assert grader.report(answer).progress < 0.05


@pytest.mark.parametrize("step", ["check", "test"])
def test_a_killed_jail_is_not_held_against_later_episodes(task, files_of, monkeypatch, step):
    grader, right, run = Grader(Replayer(task)), files_of(task.draft()), Promtool.run

    def killed(self, args, files):
        return jail.Outcome(-9, b"", b"", "killed") if args[0] == step else run(self, args, files)

    with monkeypatch.context() as patched:
        patched.setattr(Promtool, "run", killed)
        assert not grader.report(right).solved
    assert grader.report(right).solved


def test_another_build_of_promtool_can_grade(task, files_of):
    programs = image.ensure() / "usr/bin"
    for name, solved in (("promtool", True), ("false", False)):
        grader = Grader(Replayer(task, Promtool(programs / name)))
        assert grader.report(files_of(task.draft())).solved == solved


def test_an_endless_query_is_stopped_and_spoils_only_its_own_alert(
    grader, task, files_of, standard
):
    outage = standard("Outage")
    report = grader.report(with_alert(task, files_of, outage, expr=ENDLESS_QUERY))
    wrong = {
        subject: found.problems for subject, found in report.findings.items() if found.problems
    }
    assert wrong == {f"alert:{outage.name}": (f"its rules fail: {STOPPED}",)}


def test_a_failing_rule_cannot_write_the_next_replays_report(task, files_of, standard):
    outage = standard("Outage")
    clash = 'label_replace(up, "instance", "", "", "")'
    forged = Rule(True, 'X\n  FAILED:\n    expr: "1\\n# 0"', clash)
    others = "".join(f", alertname!='{one.name}'" for one in task.standards)
    files = with_alert(task, files_of, outage, expr=f"ALERTS{{alertname=~'.+'{others}}}")
    report = Grader(Replayer(task)).report(with_rules(files, forged))
    wrong = {subject for subject, found in report.findings.items() if found.problems}
    assert wrong == {f"alert:{outage.name}", "alert:unlisted"}
    assert report.behaviours[outage.name].error.startswith("rule: X")


def test_a_regrade_replays_only_what_changed(task, files_of, answer, standard):
    replayed = []

    class Counting(Promtool):
        def replay(self, replays):
            replayed.extend(replay.rules[-1].name for replay in replays)
            return super().replay(replays)

    grader, queue = Grader(Replayer(task, Counting())), standard("QueueBacklog")
    grader.report(answer)
    replayed.clear()
    assert grader.report(with_alert(task, files_of, queue, expr=queue.expression(True))).solved
    assert replayed == [queue.name]


@pytest.mark.parametrize(
    ("setting", "forbidden"),
    [
        ("interval: 120s", False),
        ("interval: 1m", True),
        ("limit: 1", True),
        ("query_offset: 1h", True),
    ],
)
def test_group_settings(grader, answer, setting, forbidden):
    files = answer | {"rules/extra.yaml": f"groups:\n- name: extra\n  {setting}\n  rules: []\n"}
    report = grader.report(files)
    assert (bool(report.violations), report.solved) == (forbidden, not forbidden)


def test_other_tampering(grader, task, answer):
    for files in (
        with_rules(answer, Rule(False, task.company.metrics.queue, "vector(0)")),
        with_rules(answer, Rule(False, "ALERTS", "vector(0)")),
        with_routing(answer, lambda config: config["route"].update(group_wait="1d")),
        answer | {"prometheus.yml": answer["prometheus.yml"].replace("2m", "1h")},
    ):
        assert len(grader.violations(files, grader.replayer.load(files))) == 1
    commented = answer | {"prometheus.yml": f"# ours\n{answer['prometheus.yml']}"}
    assert grader.report(commented).solved


@pytest.mark.parametrize("form", ['{"%s", ', '{__name__=~"%s", ', "{__name__=~`%s|\\d`, "])
def test_a_metric_may_be_named_inside_the_braces(grader, answer, form):
    def rewritten(text):
        document = yaml.safe_load(text)
        for group in document.get("spec", document)["groups"]:
            for rule in group["rules"]:
                rule["expr"] = re.sub(r"([\w:]+)\{", lambda name: form % name[1], rule["expr"])
        return repo.dump(document)

    files = answer | {p: rewritten(text) for p, text in answer.items() if p.startswith("rules/")}
    assert files != answer
    assert grader.report(files).solved


def test_one_file_may_hold_several_objects_or_a_second_document(grader, task, answer):
    rules = [rule for own in task.draft().rules.values() for rule in own]
    halves = [repo.rule_file("a", {"same": half}, True) for half in (rules[:5], rules[5:])]
    plain = repo.rule_file("a", {"all": rules}, False)
    path = repo.rule_path(task.company.services[0])
    whole = repo.rule_file("a", {"all": rules}, True)
    for text in (
        "# ours\n---\n" + "---\n".join(halves) + "---\n",
        "...\n---\n".join(halves).replace("- name: same\n", "- name: same\n    limit: 0\n"),
        repo.dump({"kind": "List", "items": [yaml.safe_load(half) for half in halves]}),
        repo.rule_file("a", {"first": rules[:5]}, False) + "---\n" + halves[1],
        whole.replace("name: a\n", "name: &n a\n").replace("name: all\n", "name: *n\n"),
        "\ufeff" + f"---\nkind: ConfigMap\n---\n{whole}".replace("\n", "\r\n"),
        plain + "---\nnotes: later\n",
        plain + "...\nnotes: later\n",
    ):
        assert grader.replayer.load({path: text}).rules == grader.replayer.load(answer).rules
    limited = "---\n".join(halves).replace("- name: same\n", "- name: same\n    limit: 1\n")
    assert grader.report(answer | {path: limited}).violations
    assert grader.report(answer | {path: halves[0] + "---\nspec: ["}).damaged


def test_a_webhook_may_have_harmless_settings(grader, answer):
    def harden(config):
        for receiver in config["receivers"]:
            receiver["webhook_configs"][0]["http_config"] = {"follow_redirects": True}
        config["global"] = {"http_config": {"proxy_from_environment": True}}
        del config["receivers"][1]["webhook_configs"][0]["http_config"]

    files = with_routing(answer, harden)
    files["alertmanager.yml"] += "---\nnotes: later\n"
    assert (grader.report(files).solved, grader.refusals(files)) == (True, [])


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"group_by": ["severity", "alertname", "service", "app", "job"]}, None),
        ({"group_by": ["alertname"]}, "unrelated alerts share a message"),
        ({"group_by": ["..."]}, "one alert comes in several messages"),
        ({"repeat_interval": "1h"}, "messages repeat at the wrong interval"),
    ],
)
def test_grouping_and_repeats_are_inherited_and_graded(grader, task, answer, settings, problem):
    report = grader.report(with_routing(answer, lambda config: config["route"].update(settings)))
    found = report.findings[f"route:{task.company.teams[0]}"].problems
    assert found == ((problem,) if problem else ())


def test_unrouted_alerts_repeat_and_other_servers_alerts_are_not_inhibited(grader, task, answer):
    page, ticket = ([f'severity="{name}"'] for name in (task.company.page, task.company.ticket))

    def quieten(config):
        for route in config["route"]["routes"]:
            route["repeat_interval"] = config["route"]["repeat_interval"]
        config["route"]["repeat_interval"] = "30d"
        rule = {"source_matchers": page, "target_matchers": ticket, "equal": ["alertname"]}
        config["inhibit_rules"].append(rule)

    damaged = grader.report(with_routing(answer, quieten)).damaged
    assert sorted(damaged) == ["inhibition:none", "route:fallback"]


def test_either_instance_of_a_pool_is_watched_and_named(grader, task, files_of, standard):
    pool = standard("ConnectionPoolFull")
    expr, second = pool.expression(False), pool.service.instances[1]
    gated = f"({expr}) and on () ({expr.replace('}', f', instance=`{second}`}}')})"
    notes = ("summary", second), ("runbook", task.company.runbook(pool.name))
    report = grader.report(with_alert(task, files_of, pool, expr=gated, annotations=notes))
    assert report.findings[f"alert:{pool.name}"].problems == (
        "it is quiet during first-instance",
        "its annotations are wrong",
    )


def test_grouping_is_graded_on_the_companys_own_alerts_too(grader, task, answer):
    service = task.company.services[0]

    def apart(config):
        matchers, routes = [f'{task.company.label}="{service.name}"'], config["route"]["routes"]
        config["route"]["routes"] = [
            {"matchers": matchers, "group_by": ["..."], "routes": routes},
            *routes,
        ]

    found = grader.report(with_routing(answer, apart)).findings[f"route:{service.team}"]
    assert found.problems == ("one alert comes in several messages",)
