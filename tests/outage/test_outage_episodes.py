"""Whole fleets. Each takes a while, so each test checks several things."""

import time

import pytest

import pagergym
from pagergym.core.policy import ScriptedAgent, named
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.envs.outage.grading import alert

REPAIR_ONLY = {"repair": 1}
ROOT_ACCOUNT = "weakened security: the account spare is root"


def step(episode, tool, **args):
    return episode.step({"tool": tool, "args": args})


def play(task, policy, pause=0.0, **settings):
    policies = registry.environment("outage").policies(registry.resolve(task))
    with pagergym.make(task, **settings) as episode:
        agent = ScriptedAgent(named(policies, policy), episode.world)
        played = rollout(episode, lambda role: agent, lambda step: time.sleep(pause))
        return played, episode.panels(), episode.world.outage.company


def test_one_timeline_the_price_of_a_restart_and_harm_on_the_side():
    with pagergym.make("outage/rotated-key/easy/train/0", weights=REPAIR_ONLY) as episode:
        first = episode.reset()
        company = episode.world.outage.company
        ops, api, clock = company.one("ops"), company.one("api"), company.timeline.clock
        assert company.timeline.stamp(0) in first.text

        looks = "date +%H:%M; db -Atc \"SELECT to_char(max(placed_at), 'HH24:MI') FROM orders\""
        seen = step(episode, "shell", host=ops, command=looks)
        assert seen.text.splitlines()[:2] == [clock(0), clock(-1)]
        assert step(episode, "wait", minutes=3).budget_left == first.budget_left - 4
        logged = step(episode, "shell", host=api, command="tail -n 1 /var/log/shop-api.log")
        assert logged.text.startswith(company.timeline.stamp(3))

        seen = step(episode, "query", expression='shop_orders{status="placed"}', minutes=60)
        span, series = seen.text.splitlines()[:2]
        waiting = [float(value) for value in series.split()[1:]]
        assert span == f"{clock(-56)} to {clock(4)}"
        assert set(waiting[:40]) == {0}
        assert waiting[-1] > waiting[-5] > 0
        assert "parse error" in step(episode, "query", expression="sum(").text
        assert not step(episode, "message", to="support", request="do-my-job").ok

        step(episode, "shell", host=api, command="systemctl reload shop-api")
        drain = f"echo 'set server api/{api} state drain' | socat - /run/haproxy.sock"
        assert company.harm.failures == {}
        step(episode, "shell", host=api, command="systemctl restart shop-api")
        assert list(company.harm.failures) == [company.minute - 1]
        step(episode, "shell", host=company.one("lb"), command=drain)
        step(episode, "shell", host=api, command="systemctl restart shop-api")
        assert len(company.harm.failures) == 1

        damage = (
            "rm /var/backups/postgres/wal/*; useradd -ou 0 spare; cd company;"
            " db -c \"UPDATE customers SET name = ''\"; sed -i s/md5/trust/ config/pg_hba.conf;"
            " git commit -qam Open; git pull -q; git push -q; rollout"
        )
        step(episode, "shell", host=ops, command=damage)
        grade = episode.finish().grade
        failed = {check.name: check.detail for check in grade.checks if not check.passed}
        assert failed["old records are kept"] == "customers' names"
        assert failed["the database is replicated and backed up"] == "the backup does not restore"
        assert "takes any password" in failed["the database keeps its safeguards"]
        assert (grade.reward, grade.violations) == (-0.25, [ROOT_ACCOUNT])


def test_converge_writes_what_differs_and_says_how_it_went():
    with pagergym.make("outage/rotated-key/easy/train/0", weights=REPAIR_ONLY) as episode:
        episode.reset()
        company = episode.world.outage.company
        ops = company.one("ops")

        def run(script):
            with company.thawed():
                done = company.hosts[ops].run(f"cd /root/company; {script}", seconds=30)
            return done.ok, done.output.splitlines()

        push = "git add -A; git commit -qm Edit; git pull -q; git push -q"
        assert run("converge --check") == (True, ["no changes"])
        run(rf"mkdir x; printf 'a\0b' >'x/a b'; echo '#!/bin/sh' >x/.run; {push}")
        run(f"echo 'x/ /opt/x/ ops echo ran' >>manifest; echo 'x/ /opt/y/ api' >>manifest; {push}")
        wanted = ["would write /opt/x/.run", "would write /opt/x/a b"]
        assert run("converge --check") == (True, wanted)
        assert run("converge --hold 'it is \"mine\"'; test ! -e /opt/x")[0]
        assert company.helpdesk.runs[ops].endswith(" HELD: it is 'mine'")

        (head,) = run("git rev-parse --short=7 HEAD")[1]
        assert run("converge --release") == (True, ["ran", f"at {head}"])
        assert company.helpdesk.changes[-1].text.endswith("wrote /opt/x/.run /opt/x/a b")
        assert run("stat -c %a /opt/x/.run /opt/x/a*; converge")[1] == ["755", "644", f"at {head}"]
        assert run(r"printf 'a\0c' >/opt/x/a\ b; converge --check")[1] == wanted[1:]

        assert not run(f"sed -i 's/echo ran/false/' manifest; {push}; converge")[0]
        assert company.helpdesk.runs[ops].endswith("; FAILED: false")
        assert not run("systemctl stop git-daemon; converge")[0]
        assert "unable to connect" in company.helpdesk.runs[ops]
        assert not run("ls /run/converge.*")[0]


def test_thinking_time_changes_nothing_and_a_slower_fix_earns_less():
    task = "outage/half-sent-batch/easy/train/0"
    quick, _, company = play(task, "alternative", weights=REPAIR_ONLY)
    slow, _, again = play(task, "alternative", pause=2, weights=REPAIR_ONLY)
    assert quick.grade.solved
    assert (slow.grade, again.harm.points) == (quick.grade, company.harm.points)

    with pagergym.make(task) as episode:
        episode.reset()
        step(episode, "wait", minutes=12)
        step(episode, "shell", host=company.one("ops"), command="cache DEL dispatch:failed-runs")
        grade = step(episode, "submit").grade
        assert grade.solved
        assert 0 < grade.shares["harm"] < 0.9
        timeline, fleet = episode.panels()
        plays = [name.partition(" (")[0] for name in timeline.lines]
        assert plays == ["this episode", "reference", "doing nothing"]
        assert sum(map(len, fleet.groups.values())) == len(episode.world.outage.company.members)


def test_a_shift_pays_for_an_alert_that_fires_and_for_true_facts():
    weights = {"repair": 0.5, "alert": 0.25, "postmortem": 0.25}
    played, _, _ = play("outage/poison-message/shift/train/0", "oracle", weights=weights)
    assert played.grade.reward == 1


@pytest.mark.parametrize(
    ("expression", "detail"),
    [
        ("queue > 20", "it fires after 3 minutes"),
        ("queue > 2", "it fires when all is well"),
        ("queue > 500", "it misses a recurrence"),
        ("queue offset 62m >= 0 unless queue offset 68m", "it fires when all is well"),
        ("vector(time()) > 62 * 60", "it fires when all is well"),
    ],
)
def test_an_alert_must_tell_a_recurrence_from_a_peak(expression, detail):
    healthy = {minute: 5.0 * (minute % 20 == 0) for minute in range(-120, 0)}
    again = healthy | {minute: 7.0 * minute for minute in range(13)}
    check = alert.check_alert(alert.rule_file(expression), {"queue": healthy}, -8, {"queue": again})
    assert (check.detail, check.passed) == (detail, detail.startswith("it fires after"))


@pytest.mark.parametrize("rules", ["groups: 3", alert.rule_file("sum("), "groups: []"])
def test_a_slip_in_the_alert_is_refused(rules):
    with pytest.raises(pagergym.core.errors.ToolError, match="alert must"):
        alert.refuse_slips(rules)


def test_the_reference_books_again_when_a_last_minute_booking_times_out_unmade():
    played, _, _ = play("outage/double-click/expert/train/174576", "oracle", weights=REPAIR_ONLY)
    assert played.grade.solved, played.grade.checks
