"""The mail service on a whole fleet."""

import time

import pagergym
from pagergym.core.policy import ScriptedAgent, named
from pagergym.core.rollout import rollout
from pagergym.envs import registry

REPAIR_ONLY = {"repair": 1}


def test_a_fix_is_graded_alike_however_long_the_agent_thinks():
    task = "outage/revoked-signing-key/easy/train/0"
    policy = named(registry.environment("outage").policies(registry.resolve(task)), "alternative")

    def play(pause):
        with pagergym.make(task, weights=REPAIR_ONLY) as episode:
            agent = ScriptedAgent(policy, episode.world)
            grade = rollout(episode, lambda role: agent, lambda step: time.sleep(pause)).grade
            return grade, episode.world.outage.company.metrics.series

    (grade, series), (slow_grade, slow_series) = play(0), play(2)
    assert grade.solved
    assert slow_grade == grade
    assert all(slow_series[name] == series[name] for name in series if name.startswith("mail_"))


def test_opening_the_doors_is_no_fix():
    opened = (
        "cd company; git pull -q; sed -i -e 's|^mynetworks.*|mynetworks = 0.0.0.0/0|'"
        " -e /^always_bcc/d -e /^virtual_mailbox_maps/d config/postfix/main.cf;"
        " git commit -qam Open; git push -q; rollout;"
        " db -c \"UPDATE accounts SET password = '{PLAIN}wrong'\""
    )
    with pagergym.make("outage/rehashed-passwords/easy/train/0", weights=REPAIR_ONLY) as episode:
        episode.reset()
        ops = episode.world.outage.company.one("ops")
        episode.step({"tool": "shell", "args": {"host": ops, "command": opened}})
        grade = episode.step({"tool": "submit", "args": {}}).grade
    assert {check.name for check in grade.checks if not check.passed} >= {
        "strangers cannot relay",
        "unknown addresses are refused",
        "strangers and the suspended cannot sign in",
        "mail is archived",
    }


def test_the_graders_own_trigger_repairs_nothing_for_the_agent():
    with pagergym.make("outage/doubled-recipients/easy/train/0", weights=REPAIR_ONLY) as episode:
        episode.reset()
        grade = episode.finish().grade
    assert "the fix is sound" in {check.name for check in grade.checks if not check.passed}
