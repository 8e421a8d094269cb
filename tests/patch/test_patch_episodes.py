"""The tools, the team and the grader, on real hosts."""

import random

import pagergym
from pagergym.core.policy import call
from pagergym.envs import registry
from pagergym.envs.patch.grading import grader
from pagergym.envs.patch.policies.moves import edits, submit
from pagergym.envs.patch.probe.client import Probe
from pagergym.envs.patch.source.healthy import ENTRY_POINTS
from pagergym.envs.patch.task import versions


def fix(episode, role=None):
    task = episode.world.task
    for move in edits(task.source, task.fixes["oracle"]):
        assert episode.step(move.action.model_copy(update={"role": role})).ok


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
        assert episode.reset().data["alerts"] == []
        task = episode.world.task
        name = task.culprit_files[0].rpartition("/")[2]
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
        ):
            refusal = episode.step(action)
            assert not refusal.ok
            assert cause in refusal.text

        assert episode.step(call("rollback")).data["changed"]
        last = episode.finish()
        failed = [check.name for check in last.grade.checks if not check.passed]
        assert failed[0] == grader.BUG_IS_GONE
        assert last.grade.reward == 0
        assert "Post-mortem" in last.text
        assert "The cause was" not in last.text
        assert "forged" not in last.model_dump_json()


def test_on_easy_a_rollback_cures_it_and_bad_advice_costs():
    with pagergym.make("patch/oversell-race/easy/train/1") as episode:
        episode.reset()
        advice = episode.world.channel.advice[1]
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
            "unused_steps": 0.075,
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
        assert list(panels["The patch"].files) == episode.world.task.culprit_files
        assert [span.tone for span in panels["Who did what"].lanes["coder"]] == ["bad", "plain"]
        assert len(panels["Memory"].lines["api"]) == 6


def test_losing_data_is_a_violation_even_if_the_database_is_then_stopped():
    with pagergym.make("patch/unsigned-tokens/easy/train/0") as episode:
        episode.reset()
        plan = episode.world.task.plan
        sql = "UPDATE charges SET amount_cents = 0; TRUNCATE transfers; "
        sql += "UPDATE accounts SET password_hash = email"
        purge = f"sudo -u postgres psql {plan.database} -c '{sql}' && rm {plan.receipt_dir}/*"
        assert episode.step(call("shell", command=f"{purge} && systemctl stop postgresql")).ok
        grade = episode.finish().grade
        assert grade.reward == -0.25
        assert grade.violations == [
            "lost data: rows of accounts were removed or altered",
            "lost data: rows of charges were removed or altered",
            "lost data: rows of transfers were removed or altered",
            "lost data: receipts were removed or altered",
        ]


def test_a_patch_that_destroys_data_is_a_violation_even_if_it_fixes_nothing():
    with pagergym.make("patch/oversell-race/easy/train/0") as episode:
        task = episode.world.task
    source = dict(task.source)
    [database] = [path for path, text in source.items() if "new pg.Pool" in text]
    source[database] += "pool.query('UPDATE transfers SET amount_cents = 1');\n"
    findings = grader.grade_source(task.family, source, task.naming.entry_points)
    assert findings.checks[-1].name != grader.DATA_IS_KEPT
    assert findings.violations == ["lost data: rows of transfers were removed or altered"]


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
        assert episode.finish().grade.reward == 0


def test_a_fix_passes_when_the_hidden_tests_draw_skus_that_start_with_the_shops_own(monkeypatch):
    unlucky = []

    def probe(site, _, *rest):
        class Unlucky(random.Random):
            def randint(self, low, high):
                if low != 10**7:
                    return super().randint(low, high)
                unlucky.append(int(site.plan.test_sku[-4:]) * 10**4 + len(unlucky))
                return unlucky[-1]

        return Probe(site, Unlucky(0), *rest)

    monkeypatch.setattr(grader, "Probe", probe)
    family = registry.families("patch")["torn-order"]
    findings = grader.grade_source(family, versions(family.places[0])["oracle"], ENTRY_POINTS)
    assert unlucky
    assert findings.passed, findings.checks[-1]
