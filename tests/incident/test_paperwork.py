"""The diagnosis, the postmortem and the runbook, as far as they can be judged without a host."""

from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagergym.core.errors import InputError
from pagergym.envs import registry
from pagergym.envs.incident.grading import diagnosis, report
from pagergym.envs.incident.skills import Runbook, SkillsFolder
from pagergym.envs.incident.task import IncidentTask
from pagergym.envs.incident.tools import Culprit

CASE = IncidentTask.draw(
    registry.resolve("incident/wrong-upstream/easy/train/0"), registry.families("incident")
)
CAUSE = CASE.plan.site_conf
FAILED = ["login", "catalog", "transfers", "checkout", "fulfilment"]
PROSE = "".join(f"## {name.title()}\nSome words on this.\n" for name in report.SECTIONS)
RUNBOOK = "---\nname: mend-nginx\ndescription: When the API is down.\n---\nRun nginx -T.\n"


def postmortem(prose=PROSE, **changes):
    facts = {"host": CASE.plan.hostname, "culprits": [CAUSE], "changed": [CAUSE]}
    facts |= {"affected": FAILED, **changes}
    return "---\n" + "".join(f"{key}: {value}\n" for key, value in facts.items()) + "---\n" + prose


def flaw(text):
    return report.flaw(text, CASE, [CAUSE, "/var/log/nginx/error.log"], lambda: FAILED)


@pytest.mark.parametrize(
    ("name", "category", "severity", "expected"),
    [
        (CAUSE, "config", "P0", 1),
        ("/etc/nginx/sites-enabled/default", "Config", "P0", 1),
        (f"`{CAUSE}:2`", "config", "P0", 1),
        (CAUSE, "lock", "P0", 0.8),
        (CAUSE, "lock", "P3", 0.6),
        ("nginx", "config", "P0", 0),
        (f"{CAUSE} /etc/hosts", "config", "P0", 0),
    ],
)
def test_a_diagnosis_pays_only_with_the_right_name(name, category, severity, expected):
    named = [Culprit(name=name, category=category)]
    assert diagnosis.score(CASE, named, severity) == pytest.approx(expected)


def test_a_true_postmortem_passes_however_it_was_saved():
    assert flaw(postmortem()) is None
    assert flaw("\ufeff" + postmortem().replace("\n", "\r\n")) is None
    assert flaw(postmortem(affected=["Login", "catalogue", "transfers", "checkout"])) is None


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"host": "elsewhere"}, "another host"),
        ({"culprits": [CAUSE, "/etc/hosts"]}, "`culprits`"),
        ({"changed": []}, f"leaves out {CAUSE}"),
        ({"changed": ["/var/log/nginx/error.log"]}, f"leaves out {CAUSE}"),
        ({"changed": [CAUSE, "/etc/hosts"]}, "lists /etc/hosts"),
        ({"affected": ["website", *FAILED]}, "`affected`"),
        ({"affected": FAILED[1:]}, "`affected`"),
        ({"prose": PROSE.replace("Some words on this.", "TODO")}, "shorter than a sentence"),
    ],
)
def test_a_false_postmortem_is_told_why(changes, reason):
    assert reason in flaw(postmortem(**changes))


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.integers(0, 300), st.integers(0, 20), st.text(st.sampled_from("-\n:#[]{}&*!'\" aé\0\t")))
def test_no_edit_to_a_paper_crashes_its_reader(position, length, inserted):
    def edited(text):
        return text[:position] + inserted + text[position + length :]

    assert isinstance(flaw(edited(postmortem())), str | None)
    with suppress(InputError):
        assert "/" not in Runbook.parse(edited(RUNBOOK), "exit 1").name


@pytest.mark.parametrize("name", ["name:\n  same", "name: >-\n  same", "'name': same"])
def test_a_renamed_runbook_can_be_read_again(tmp_path, name):
    folder, text = (
        SkillsFolder(tmp_path),
        f"---\n{name}\ndescription: 'a \"b\": \U0001f525'\n---\nDo it.\n",
    )
    for script in ("true", "false"):
        folder.keep(Runbook.parse(text, script))
    assert [each.description for each in folder.runbooks()] == ['a "b": \U0001f525'] * 2


def test_the_skills_folder_overwrites_nothing_and_keeps_no_copy_twice(tmp_path):
    folder = SkillsFolder(tmp_path / "skills")
    for script in ("exit 1", "exit 0", "exit 1", "exit 0"):
        folder.keep(Runbook.parse(RUNBOOK, script))
    first, second = folder.runbooks()
    assert (first.name, first.script, second.script) == ("mend-nginx", "exit 1", "exit 0")
    assert second.name.startswith("mend-nginx-")
