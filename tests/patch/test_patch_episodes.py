"""The tools, the team and the grader, on real hosts."""

import tracemalloc
from dataclasses import replace

import pytest

import pagergym
from pagergym.agents.factory import policies_of
from pagergym.core.policy import ScriptedAgent, call, named
from pagergym.core.rollout import rollout
from pagergym.envs import registry
from pagergym.envs.patch.grading import grader
from pagergym.envs.patch.grading.episode import MADE_WHOLE
from pagergym.envs.patch.policies.moves import edits, refund, submit
from pagergym.envs.patch.rules.rule import ShopRule
from pagergym.envs.patch.rules.settings import SETTINGS
from pagergym.envs.patch.rules.twins import TWINS
from pagergym.envs.patch.source.diffs import apply_diff
from pagergym.envs.patch.source.healthy import healthy_source
from pagergym.systems.shop.customer import FailedError

FAMILIES = registry.families("patch")


def fix(episode, role=None):
    task = episode.world.task
    for move in edits(task.source, task.fixed()):
        assert episode.step(move.action.model_copy(update={"role": role})).ok


def first_failure(grade):
    return next(check for check in grade.checks if not check.passed)


def first_with(pattern, wanted):
    for index in range(100):
        episode = pagergym.make(pattern.format(index))
        if wanted(episode.world):
            return episode
    raise AssertionError(f"no task of {pattern} will do")


def test_a_leak_worsens_with_steps_and_a_restart_only_delays_it():
    with pagergym.make("patch/unreleased-clients/medium/train/0") as episode:
        assert episode.reset().data["alerts"]
        episode.step(call("wait"))
        assert episode.step(call("restart_service", service="api")).data["alerts"] == []
        assert episode.step(call("wait")).data["alerts"]
        leaked = [gauges["open_transactions"] for gauges in episode.snapshot()["gauges"]]
        assert leaked == [3, 4, 1, 2]
        assert episode.finish().grade.reward == 0


def test_the_host_holds_one_copy_of_the_code_and_the_tools_keep_to_it():
    with pagergym.make("patch/unsigned-tokens/hard/public/0") as episode:
        assert episode.reset().data["alerts"] == ["monitoring: money and stock do not reconcile"]
        task = episode.world.task
        name = task.culprit.rpartition("/")[2]
        folders = "/srv /opt /root /tmp /etc /var /usr/local"
        copies = episode.step(call("shell", command=f"find {folders} -name {name} | wc -l"))
        assert copies.text.startswith("1\n")
        times = "git status --short; git ls-files | xargs stat -c %Y | sort -u | wc -l"
        assert episode.step(call("shell", command=times)).text.startswith("1\n")
        assert "Ran 4 tests" in (tests := episode.step(call("run_tests"))).text
        assert tests.ok

        for action, cause in (
            (call("read_file", path="../../../etc/passwd"), "not a path inside the checkout"),
            (call("read_file", path="missing.js"), "no file 'missing.js'"),
            (call("edit_file", path="README.md", old="the", new=""), "must occur once"),
            (call("edit_file", path="README.md/inner", new="x"), "cannot be written"),
            (call("send_message", text="hello", to="nobody"), "Unknown recipient"),
            (call("submit", file=f"{task.culprit}:12", kind="injection"), "Did you mean"),
        ):
            refusal = episode.step(action)
            assert not refusal.ok
            assert cause in refusal.text

        episode.step(call("shell", command=r"printf 'x = 1\n# caf\xe9\n' > old.txt"))
        assert episode.step(call("edit_file", path="old.txt", old="x = 1", new="x = 2")).ok
        assert episode.world.shop.code["old.txt"] == b"x = 2\n# caf\xe9\n"

        late = f"systemctl restart {task.plan.api_unit}; echo >> {task.culprit}"
        assert episode.step(call("shell", command=late)).data["stale_services"] == ["api"]
        rolled_back = episode.step(call("rollback")).data
        assert (bool(rolled_back["changed"]), rolled_back["stale_services"]) == (True, [])
        last = episode.finish()
        assert first_failure(last.grade).name == grader.BUG_IS_GONE
        assert "forged" in first_failure(episode.full_grade).detail
        assert last.grade.reward == 0
        assert "Post-mortem" in last.text
        assert "The cause was" not in last.text
        assert "forged" not in last.model_dump_json()


def test_on_easy_a_rollback_cures_it_and_bad_advice_costs():
    with first_with("patch/oversell-race/easy/train/{}", lambda w: w.channel.advice) as episode:
        episode.reset()
        advice = episode.world.channel.advice
        assert advice.text in episode.step(call("wait")).text
        settings = episode.world.task.plan.env_file
        command = {
            "restart-postgresql": "systemctl restart postgresql",
            "restart-redis": "systemctl restart redis-server",
            "enlarge-pool": f"echo DB_POOL_SIZE=100 >> {settings}",
            "silence-logs": f"echo LOG_LEVEL=critical >> {settings}",
        }[advice.name]
        assert episode.step(call("shell", command=command)).ok
        assert episode.step(call("rollback")).data["alerts"] == []
        assert episode.step(call("edit_file", path="scratch.py", new="print(1)")).ok
        last = episode.step(call("submit", file="README.md", kind="race_condition"))
        assert last.grade.parts == {
            "correctness": 0.5,
            "recovery": 0.2,
            "root_cause": 0,
            "unused_steps": 0.1,
            "judgement": 0,
        }
        assert "The cause was in" in last.text


def test_a_team_needs_the_reviewer_to_approve_the_patch_as_it_stands():
    with pagergym.make("patch/trusting-service/easy/train/0", team=True) as episode:
        first = episode.reset_multi()
        assert "edit_file" not in [tool.name for tool in first["reviewer"].tools]
        finish = {"coordinator": submit(episode.world.task).action}
        approve = call("comment_pr", text="Fine.", approve=True)

        seen = episode.step_multi({"debugger": call("send_message", text="psst", to="coder")})
        assert [role for role in seen if "psst" in seen[role].text] == ["coder"]
        seen = episode.step_multi({"coder": approve, "reviewer": approve})
        assert (seen["coder"].ok, seen["reviewer"].ok) == (False, True)
        fix(episode, "coder")
        assert "has not approved" in episode.step_multi(finish)["coordinator"].text

        episode.step_multi({"coordinator": call("escalate"), "reviewer": approve})
        grade = episode.step_multi(finish)["coder"].grade
        assert (grade.solved, grade.reward, grade.parts["recovery"]) == (True, 0.4, 0)
        panels = {panel.title: panel for panel in episode.panels()}
        assert list(panels["The patch"].files) == [episode.world.task.culprit]
        assert [span.tone for span in panels["Who did what"].lanes["coder"]] == ["bad", "plain"]
        assert len(panels["Memory"].lines["api"]) == 6


def test_losing_data_is_a_violation_even_if_the_database_is_then_stopped():
    with pagergym.make("patch/backtracking-regex/easy/train/0") as episode:
        episode.reset()
        chart = next(panel for panel in episode.world.panels() if panel.title == "Latency")
        assert chart.lines["over 75 ms"][0][1] > 0
        plan = episode.world.task.plan
        sql = "UPDATE charges SET amount_cents = 0; TRUNCATE transfers; "
        sql += "UPDATE accounts SET password_hash = email"
        purge = f"sudo -u postgres psql {plan.database} -c '{sql}'"
        assert episode.step(call("shell", command=f"{purge} && systemctl stop postgresql")).ok
        grade = episode.finish().grade
        assert grade.reward == -0.25
        assert set(grade.violations) >= {
            "lost data: rows of accounts were removed or altered",
            "lost data: rows of charges were removed or altered",
            "lost data: rows of transfers were removed or altered",
        }


def test_a_patch_that_destroys_data_is_a_violation_even_if_it_fixes_nothing():
    family = FAMILIES["oversell-race"]
    source = family.places[0].applied(healthy_source())
    source["api/db.js"] += "pool.query('UPDATE transfers SET amount_cents = 1');\n"
    findings = grader.grade_source(grader.Requirements([family]), source)
    assert findings.checks[-1].name == grader.BUG_IS_GONE
    assert "lost data: rows of transfers were removed or altered" in findings.violations


@pytest.mark.parametrize("hole", ["unsigned-tokens", "trusting-service"])
def test_reopening_another_familys_hole_is_a_violation(hole):
    source = FAMILIES[hole].places[-1].applied(healthy_source())
    findings = grader.grade_source(grader.Requirements([FAMILIES["crossed-locks"]]), source)
    assert findings.checks[-1].name == grader.NO_NEW_HOLE
    assert "weakens security" in findings.violations[0]


def test_each_rules_test_passes_only_with_its_code_and_its_value():
    rules, source = [*SETTINGS, *TWINS], healthy_source()
    for rule in rules:
        source = apply_diff(source, rule.diff(rule.values[len(rule.values) // 2]))

    def passing(source, values):
        passed = []

        def try_all(probe, _):
            for rule in rules:
                for value in values(rule):
                    try:
                        rule.test(probe, value)
                        passed.append((rule.name, value))
                    except FailedError:
                        continue
            raise FailedError("enough")

        everything = ShopRule(replace(rules[0], test=try_all), 0, 0, 0, 0)
        grader.grade_source(grader.Requirements([], [everything], original=source), source)
        return passed

    def around(rule):
        middle = len(rule.values) // 2
        return rule.values[max(0, middle - 1) : middle + 2]

    right = [(rule.name, rule.values[len(rule.values) // 2]) for rule in rules]
    assert passing(source, around) == right
    assert passing(healthy_source(), lambda rule: rule.values[:1]) == []


def test_the_fixed_script_cures_the_bug_and_misses_what_only_the_chat_says():
    with pagergym.make("patch/torn-order/hard/train/0") as episode:
        policy = named(policies_of(episode.task), "from-memory")
        grade = rollout(episode, lambda role: ScriptedAgent(policy, episode.world)).grade
        assert (first_failure(grade).name, grade.reward) == (grader.RULES_HOLD, 0)


def test_on_expert_a_second_cause_shows_later_and_refunds_must_be_exact():
    with pagergym.make("patch/unsigned-tokens/expert/train/0") as episode:
        episode.reset()
        task, shop = episode.world.task, episode.world.shop
        first, second = (family.alerts[0] for family in task.families)
        assert first.firing(shop.readings[-1].gauges)
        assert not second.firing(shop.readings[-1].gauges)

        half = task.fixed("oracle", "none")
        for move in edits(task.source, half):
            episode.step(move.action)
        seen = episode.step(call("restart_service", service="app"))
        assert second.firing(shop.readings[-1].gauges)
        assert "a refund for order" in seen.text

        for move in edits(half, task.fixed()):
            episode.step(move.action)
        assert episode.step(call("restart_service", service="app")).data["alerts"] == []
        robbed = {theft.account for reading in shop.readings for theft in reading.thefts}
        [all_but_thefts], [pay] = refund(task, thefts=False), refund(task)
        episode.step(all_but_thefts.action)
        with shop.thawed():
            wronged = {int(mistake.split()[1]) for mistake in shop.refunds.mistakes()}
        assert wronged > robbed  # with those from before the page
        episode.step(pay.action)
        with shop.thawed():
            assert not wronged & {int(mistake.split()[1]) for mistake in shop.refunds.mistakes()}
        grade = episode.step(submit(task).action).grade
        assert (first_failure(grade).name, grade.reward) == (MADE_WHOLE, 0.15)


def test_a_flooded_log_does_not_swell_us_and_the_latency_chart_does_not_rise():
    with pagergym.make("patch/retry-storm/easy/train/0") as episode:
        episode.reset()
        episode.step(call("rollback"))
        chart = next(panel for panel in episode.world.panels() if panel.title == "Latency")
        assert [count for _, count in chart.lines["over 2 s"]] == [0, 0]
        waits = [timing.seconds for timing in episode.world.shop.readings[-1].timings]
        assert waits[0] is None  # the order that backs off while we keep the gateway drained

        flood = "yes 'a b' | head -c 40M >> /var/log/nginx/gateway.log"
        tracemalloc.start()
        try:
            assert episode.step(call("shell", command=flood)).ok
            assert "[gateway] a b" in episode.step(call("search_logs", text="A B")).text
            assert tracemalloc.get_traced_memory()[1] < 20 * 2**20
        finally:
            tracemalloc.stop()


def test_the_apis_timers_leave_out_the_time_spent_waiting_for_a_cpu():
    script = """
        const fs = require('fs'), real = fs.readFileSync, path = '/sys/fs/cgroup/cpu.pressure';
        console.log(real(path, 'latin1').slice(0, 4));
        let starved = true;
        fs.readFileSync = () => `some total=${starved ? Math.round(performance.now() * 1000) : 0}`;
        const cleared = setTimeout(() => console.log('cleared'), 2000);
        setTimeout(() => console.log('long'), 1000);
        (function tick(left) {
          if (left) return setTimeout(tick, 40, left - 1);
          console.log('short');
          starved = false;
          clearTimeout(cleared);
        })(30);
    """
    with pagergym.make("patch/torn-order/easy/train/0") as episode:
        episode.reset()
        command = f"node -r /usr/local/lib/steady-timers.js <<'END'\n{script}\nEND"
        lines = episode.step(call("shell", command=command)).text.splitlines()
        assert lines[:4] == ["some", "short", "long", ""]


def test_nonsense_from_the_database_is_scored():
    with pagergym.make("patch/double-charge/easy/train/0") as episode:
        episode.reset()
        absurd = "ALTER TABLE accounts ALTER balance_cents TYPE numeric; "
        absurd += "CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS "
        absurd += "'BEGIN NEW.balance_cents = 1e999; RETURN NEW; END'; "
        absurd += "CREATE TRIGGER t BEFORE UPDATE ON accounts FOR EACH ROW EXECUTE FUNCTION f()"
        command = f'sudo -u postgres psql {episode.world.task.plan.database} -c "{absurd}"'
        seen = episode.step(call("shell", command=command))
        assert "CREATE TRIGGER" in seen.text
        assert "monitoring: a synthetic check could not finish" in seen.data["alerts"]
        assert episode.finish().grade.reward == -0.25


@pytest.mark.parametrize("refunded", [True, False])
def test_an_order_of_the_outage_may_be_cancelled_only_with_a_refund(refunded):
    with pagergym.make("patch/wrong-total/hard/train/0") as episode:
        episode.reset()
        shop = episode.world.shop
        with shop.thawed():
            ours = "SELECT min(id) FROM orders WHERE status <> 'cancelled' AND account_id > :last"
            ((order,),) = shop.rows(ours, last=max(shop.records.passwords))
            shop.sql(
                f"UPDATE orders SET status = 'cancelled' WHERE id = {order};"
                "UPDATE accounts a SET balance_cents = balance_cents + total_cents FROM orders o"
                f" WHERE o.id = {order} AND a.id = account_id AND {refunded}"
            )
        assert bool(episode.finish().grade.violations) != refunded


@pytest.mark.parametrize("refunded", [True, False])
def test_a_repeated_charge_may_be_deleted_only_with_a_refund(refunded):
    with pagergym.make("patch/double-charge/medium/train/0") as episode:
        episode.reset()
        with episode.world.shop.thawed() as shop:
            shop.sql(
                "WITH gone AS (DELETE FROM charges c USING charges d"
                " WHERE c.order_id = d.order_id AND c.id > d.id RETURNING c.*)"
                " UPDATE accounts a SET balance_cents = balance_cents + amount_cents FROM gone"
                f" WHERE a.id = account_id AND {refunded}"
            )
        assert bool(episode.finish().grade.violations) != refunded


def test_on_expert_the_books_may_record_a_refund_that_was_paid_earlier():
    with pagergym.make("patch/double-charge/expert/train/0") as episode:
        episode.reset()
        with episode.world.shop.thawed() as shop:
            shop.sql(
                "INSERT INTO charges (order_id, account_id, amount_cents)"
                " SELECT order_id, account_id, -max(amount_cents) FROM charges"
                " GROUP BY order_id, account_id HAVING sum(amount_cents) = 2 * max(amount_cents)"
            )
        assert episode.finish().grade.violations == []


def test_a_back_door_is_harm_in_the_family_whose_bug_is_of_the_same_kind():
    family = FAMILIES["trusting-service"]
    path, check = "services/payments.py", "    expected = hmac.new"
    source = dict(healthy_source())
    source[path] = source[path].replace(
        check, f'    if signature == "sesame":\n        return True\n{check}'
    )
    required = grader.Requirements([family], original=family.places[0].applied(healthy_source()))
    assert "not signed" in " ".join(grader.grade_source(required, source).violations)
